"""The help dialog, built from the action table and the current key bindings."""

from itertools import groupby

from rich.console import Group
from rich.text import Text
from textual.dom import DOMNode

from engine.files import get_settings_path
from tui.action_screen import format_action_key, format_key_name, get_action_keys
from tui.actions import GROUPS, Action
from tui.dialogs.popup import InfoDialog, make_label_table
from tui.widgets.text import to_plain_content

_TERMS = {
    "LSTM": (
        "Long short-term memory: a neural network that reads one token (a character, a word or "
        "part of one) at a time and guesses the next. Its cells carry along what it has read, and "
        "their gates learn what to let in, keep and pass on."
    ),
    "Perplexity": (
        "Among how many equally likely tokens it hesitates. At 1 it is always sure and right, so "
        "lower is better."
    ),
    "Validation": (
        "Text that is held back from training, as an exam. If only the training text gets "
        "easier, the model is overfitting: it learns by heart."
    ),
    "Baseline": (
        "The n-gram line on the chart: a model that only counts what followed the last few "
        "tokens. Below it, the network has learnt more than counting can."
    ),
    "Temperature": "At 0 it always takes the likeliest token. Higher, it dares more.",
}


def build_help_dialog(node: DOMNode) -> InfoDialog:
    colour = node.app.current_theme.primary.removeprefix("ansi_")
    sections = []
    for title, groups in groupby(GROUPS, key=lambda group: group.title):
        rows = [_format_action_row(node, action) for group in groups for action in group.actions]
        sections.append(Group(Text(title, f"bold {colour}"), make_label_table(rows, label_width=8)))
    introduction = (
        f"Tick some text, press {format_action_key(node, 'train')}, and watch the model learn it. "
        "Type a seed text, and it writes on from there. "
        f"{format_action_key(node, 'tour')} starts a guided tour."
    )
    keys = (
        "^ means Ctrl. Tab moves on, and ← → change a value. Actions with no key (·) are among "
        f"the commands, under {format_action_key(node, 'command_palette')}."
    )
    footer_text = f"Keys can be changed in {get_settings_path()}."
    return InfoDialog(
        "Help",
        to_plain_content(introduction),
        make_label_table(_TERMS.items()),
        to_plain_content(keys),
        *sections,
        to_plain_content(footer_text),
    )


def _format_action_row(node: DOMNode, action: Action) -> tuple[str, str]:
    if keys := get_action_keys(node, action.name):
        return " ".join(map(format_key_name, keys)), action.description
    return "·", f"{action.label}: {action.description[0].lower()}{action.description[1:]}"
