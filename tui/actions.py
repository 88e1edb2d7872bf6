"""The table of actions, from which key bindings, the footer, the palette and help are built."""

from dataclasses import dataclass
from typing import Literal

from textual.binding import Binding, BindingType

# Where a key is active: on every screen, in the three panes, or while its provider has the focus.
Scope = Literal["app", "panes", "focus"]


@dataclass(frozen=True)
class Action:
    name: str  # the key in the settings file; its provider defines `action_<name>`
    key: str  # comma-separated; if empty, the action is only in the palette
    label: str
    description: str
    hint: Literal["footer", "border", ""] = ""  # where its key is shown while it applies
    low_priority: bool = False  # the focused widget's own binding takes precedence
    replaces: str = ""  # a pane action that is disabled while this one's provider has the focus


@dataclass(frozen=True)
class ActionGroup:
    title: str
    provider_id: str  # the id of the widget that implements these actions
    scope: Scope
    actions: tuple[Action, ...]


def _make_group(title: str, provider_id: str, scope: Scope, *actions: Action) -> ActionGroup:
    return ActionGroup(title, provider_id, scope, actions)


# A footer that is too narrow for all of its hints keeps the earlier ones.
# fmt: off
GROUPS = (
    _make_group(
        "Corpus", "corpus", "panes",
        Action("train", "ctrl+t", "Train", "Train a model on the ticked texts", "footer"),
        Action("report", "", "Corpus report", "Sizes, what was removed, advice and a preview"),
        Action("advanced", "", "Advanced settings", "Set any value of the next run by hand"),
    ),
    _make_group(
        "Corpus", "sources", "panes",
        Action("add_file", "ctrl+o", "Add file", "Add a file; dragging it in works too", "border"),
        Action("add_folder", "", "Add folder", "Add every text in a folder"),
        Action("add_book", "", "Add book", "Add any Project Gutenberg book by its number"),
    ),
    _make_group(
        "Corpus tree", "sources", "focus",
        Action("tick", "space", "Tick", "Tick a text or a shelf; text can be pasted too", "footer"),
        Action("unfold", "right", "Open", "Show what is on a shelf; ↓ marks a download", "footer"),
        Action("fold", "left", "Close", "Close the shelf"),
    ),
    _make_group(
        "Training", "runner", "panes",
        Action("pause", "f7", "Pause", "Pause the run and save it, or resume it", "border"),
        Action("stop", "f8", "Stop", "End the run now, score it and save it", "border"),
    ),
    _make_group(
        "Training", "training", "panes",
        Action("details", "", "Model details", "The figures and settings of the open model"),
        Action("export_shown", "", "Export this model", "A report, a chart or a copy to share"),
        Action("clear_overlays", "", "Clear overlays", "Take other runs off the chart"),
    ),
    _make_group(
        "Training", "panes", "panes",
        Action("chart", "ctrl+b,f10", "Big chart", "Fill the screen with the chart", "border"),
    ),
    _make_group(
        "Chart", "training", "focus",
        Action("axis", "x", "Axis", "Run the chart by time, steps or epochs", "footer"),
        Action("zoom", "z", "Zoom in", "Zoom in on the end of the run, or out again", "footer"),
    ),
    _make_group(
        "Generator", "generator", "panes",
        Action("hotter", "up,ctrl+up", "Temperature", "Raise the temperature", "footer", True),
        Action("cooler", "down,ctrl+down", "Temperature", "Lower the temperature", "footer", True),
        Action("again", "ctrl+g", "Again", "Write again with new random numbers", "footer"),
        Action("tune", "f6", "Filters", "Voices, rhyme, endings, top-k and more", "footer"),
        Action("freeze", "ctrl+f", "Freeze", "Keep this text whatever changes, or thaw", "footer"),
    ),
    _make_group(
        "Generator", "seed", "panes",
        Action("seed_texts", "ctrl+r", "Seed texts", "Pick an earlier seed text", "", True),
    ),
    _make_group(
        "Generator", "text", "panes",
        Action("back", "ctrl+z", "Back", "Go back to the text before", "footer", True),
        Action("forward", "ctrl+y", "Forward", "Go forward to the text after", "footer", True),
        Action("go_on", "ctrl+n", "Go on", "Write more from where the text ends", "footer"),
        Action("endless", "f12", "Endless", "Write on and on, or stop"),
    ),
    _make_group(
        "Keeping a text", "saving", "panes",
        Action("save", "ctrl+s", "Save", "Save the text to a file", "footer"),
        Action("copy", "ctrl+c", "Copy", "Copy the text to the clipboard", low_priority=True),
        Action("command", "", "Command", "Show and copy the command that writes this text again"),
        Action("keep", "ctrl+k", "Favourite", "Keep the text as a favourite"),
        Action("favourites", "", "Favourites", "Read the texts that you kept"),
    ),
    _make_group(
        "Views", "views", "panes",
        Action("compare", "f2", "Compare", "Three temperatures side by side", "border"),
        Action("time_lapse", "f3", "Time-lapse", "The text at every stage of the run", "border"),
        Action("surprise", "f4", "Surprise", "How likely each token was; pick others", "border"),
        Action("together", "f5", "Write", "Write or chat together with the model", "border"),
        Action("inside", "ctrl+x", "Inside", "The cells, gates and pointer", "border", True),
        Action("poem", "", "Line by line", "Write a poem with the model, line by line"),
        Action("editor", "", "Editor", "Write freely, with suggestions at the cursor"),
        Action("samples", "", "Preset's samples", "What a preset wrote after each epoch"),
        Action("page_down", "pagedown", "Scroll down", "Scroll the text down", low_priority=True),
        Action("page_up", "pageup", "Scroll up", "Scroll the text up", low_priority=True),
    ),
    _make_group(
        "Tour", "tour", "focus",
        Action("next_stop", "enter", "Next", "Go on to the next stop of the tour", "footer"),
        Action("previous_stop", "backspace", "Back", "Go back to the stop before", "footer"),
        Action("handout", "h", "Hand-out", "Save the tour as one page to print", "footer"),
    ),
    _make_group(
        "Items", "items", "focus",
        Action("keep_item", "space", "Keep", "Keep this item when the rest change", "footer"),
        Action("redo_item", "enter", "Redo", "Write another in place of this item", "footer"),
        Action("only_kept", "k", "Only kept", "Drop the items that are not kept", "footer"),
        Action("previous_item", "left", "Item", "Move to the item before"),
        Action("next_item", "right", "Item", "Move to the next item"),
        Action("item_above", "up", "Item", "Move to the item above"),
        Action("item_below", "down", "Item", "Move to the item below"),
    ),
    _make_group(
        "Chat", "chat", "focus",
        Action("take_back", "ctrl+z", "Take back", "Take the last exchange back", "footer"),
        Action("new_chat", "ctrl+n", "New chat", "Start another chat", replaces="go_on"),
        Action("earlier_chats", "ctrl+r", "Earlier chats", "Get an earlier chat back"),
    ),
    _make_group(
        "Surprise", "surprise", "focus",
        Action("previous_token", "left", "Token", "Move to the token before", "footer"),
        Action("next_token", "right", "Token", "Move to the next token", "footer"),
        Action("likelier", "up", "Choose", "Choose a likelier alternative", "footer"),
        Action("rarer", "down", "Choose", "Choose a rarer alternative", "footer"),
        Action("regrow", "enter", "Regrow", "Regrow the text from that alternative", "footer"),
    ),
    _make_group(
        "Inside", "inside", "focus",
        Action("previous_finding", "up", "Cell", "Show the cell that was found above", "footer"),
        Action("next_finding", "down", "Cell", "Show the cell that was found below", "footer"),
        Action("cursor_back", "left", "Token", "Read the gates a token earlier", "footer"),
        Action("cursor_on", "right", "Token", "Read the gates a token later", "footer"),
        Action("gate", "g", "Gate", "Colour by the next gate, or by the pointer", "footer"),
        Action("own_text", "t", "Text", "Show a text of your own, or the examples", "footer"),
        Action("pattern", "p", "Pattern", "Find the cell that follows a pattern", "footer"),
        Action("previous_cell", "b", "Any cell", "Show the cell before, by its number", "footer"),
        Action("next_cell", "n", "Any cell", "Show the next cell, by its number", "footer"),
        Action("next_layer", "l", "Layer", "Show a cell of the next layer", "footer"),
    ),
    _make_group(
        "Write together", "together", "focus",
        Action("previous_suggestion", "up", "Choose", "Choose the suggestion above", "footer"),
        Action("next_suggestion", "down", "Choose", "Choose the suggestion below", "footer"),
        Action("accept_all", "tab", "Take all", "Accept all of the suggestion", "footer"),
        Action("accept_word", "right", "Take word", "Accept the next word", "footer"),
        Action("undo", "ctrl+z", "Undo", "Take the last change back", "footer"),
        Action("drafts", "ctrl+r", "Drafts", "Get back an earlier version or another draft"),
        Action("open_manuscript", "ctrl+o", "Open", "Open a text file", replaces="add_file"),
        Action("save_manuscript", "ctrl+s", "Save", "Save it to its file", replaces="save"),
        Action("save_as", "", "Save as", "Save the editor's text to another file"),
        Action("find", "ctrl+f", "Find", "Find the next place with a text", replaces="freeze"),
    ),
    _make_group(
        "Line by line", "poem", "focus",
        Action("rewrite_line", "tab", "Another", "Write the line again from the cursor", "footer"),
        Action("keep_line", "enter", "Keep", "Keep the line, and go to the next", "footer"),
        Action("rewrite_poem", "ctrl+g", "Redo rest", "Write all lines again that are not kept",
               "footer", replaces="again"),
        Action("toggle_line", "ctrl+k", "Keep here", "Keep the line, or let it go",
               "footer", replaces="keep"),
        Action("earlier_line", "shift+tab", "Earlier line", "Get the line's last version back"),
        Action("insert_line", "ctrl+o", "Add line", "Add a line below", replaces="add_file"),
        Action("previous_line", "up", "Line", "Move to the line above"),
        Action("next_line", "down", "Line", "Move to the line below"),
        Action("undo_poem", "ctrl+z", "Undo", "Take the last change back", "footer"),
        Action("redo_poem", "ctrl+y", "Redo", "Make that change again"),
        Action("new_poem", "ctrl+n", "New poem", "Start another poem", replaces="go_on"),
        Action("earlier_poems", "ctrl+r", "Earlier poems", "Get an earlier poem back"),
    ),
    _make_group(
        "Screen", "main", "panes",
        Action("library", "ctrl+l", "Library", "Open, compare, export or delete models", "footer"),
        Action("kept_texts", "", "Kept texts", "See or clear the cached texts that models need"),
        Action("tour", "ctrl+u", "Tour", "Take the guided tour of a few minutes", "", True),
    ),
    _make_group(
        "Screen", "panes", "panes",
        Action("full_screen", "f9", "Full screen", "Fill the screen with this pane", "footer"),
        Action("leave", "escape", "Close", "Close a view, or cancel loading", "footer", True),
    ),
    _make_group(
        "Library", "library", "focus",
        Action("open", "enter", "Open", "Show this model's curve, and write with it", "footer"),
        Action("resume", "t", "Resume", "Finish its run, or train it further", "footer"),
        Action("fine_tune", "f", "Fine-tune", "Train a copy of it on other text", "footer"),
        Action("export", "e", "Export", "A report, a chart or a copy to share", "border"),
        Action("import", "i", "Import", "Add a model file to the library", "border"),
        Action("rename", "r", "Rename", "Give it another name", "border"),
        Action("delete", "d,delete", "Delete", "Delete it, after asking", "border"),
        Action("cache", "k", "Kept texts", "See or clear the cached texts", "border"),
        Action("close", "escape", "Back", "Back to the three panes", "footer"),
    ),
    _make_group(
        "Comparing runs", "library", "focus",
        Action("tick_run", "space", "Tick", "Tick it, to compare or export several", "border"),
        Action("compare_runs", "c", "Compare", "Settings and figures, side by side", "border"),
        Action("vary", "v", "Vary", "Train it again with only one thing changed", "border"),
        Action("overlay", "o", "Overlay", "Draw its curve on the chart, or take it off", "border"),
    ),
    _make_group(
        "Everywhere", "app", "app",
        Action("help", "f1", "Help", "Every key", "footer"),
        # VS Code intercepts Ctrl+P, Ctrl+Q and F-keys, so Ctrl+D opens the palette too.
        Action("command_palette", "ctrl+d,ctrl+p", "Commands", "Find an action by name", "footer"),
        Action("quit", "ctrl+q", "Quit", "Save the run, if there is one, and leave", "footer"),
        Action("light_or_dark", "", "Light or dark", "Switch between the light and dark themes"),
        Action("change_theme", "", "Theme", "Choose among all the themes"),
    ),
)
# fmt: on

ACTIONS = {action.name: action for group in GROUPS for action in group.actions}
REPLACEMENT_ACTIONS = [action for action in ACTIONS.values() if action.replaces]
GROUP_BY_ACTION = {action.name: group for group in GROUPS for action in group.actions}


def get_placeholder_key(name: str) -> str:
    """Return a key that cannot be pressed, so that the action `name` has a binding to remap."""
    return f"no key for {name}"


def build_bindings(scope: Scope, provider_id: str | None = None) -> list[BindingType]:
    """Return the bindings of `scope`, for all providers or only for `provider_id`."""
    return [
        Binding(
            action.key or get_placeholder_key(action.name),
            action.name if scope == "app" else f"screen.do({action.name!r})",
            action.label,
            priority=not action.low_priority,
            id=action.name,
        )
        for group in GROUPS
        if group.scope == scope and provider_id in (None, group.provider_id)
        for action in group.actions
    ]
