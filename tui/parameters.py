"""Translating the Python parameters in the engine's messages into flags or field labels."""

from engine.errors import replace_parameters

_PARAMETERS_NAMED_LIKE_FLAGS = (
    *("column", "encoding", "group_by", "raw", "separator", "split", "voice_by"),
    *("epochs", "half", "level"),
    *("contains", "ends_with", "finish_sentence", "length", "max_length", "min_length", "speaker"),
    *("exclude", "plain", "rhyme", "syllables", "title"),
    *("min_p", "prompt", "repetition_penalty", "temperature", "top_k", "top_p"),
)
_LAYOUT_LABELS = {
    "prose": "prose",
    "lines": "lines",
    "list": "a list",
    "items": "whole items",
    "conversation": "a chat",
}
_FLAGS = {
    **{name: f"--{name.replace('_', '-')}" for name in _PARAMETERS_NAMED_LIKE_FLAGS},
    **{f"layout='{layout}'": f"--{layout}" for layout in _LAYOUT_LABELS},
    "replace_file": "--force",
    "start_from": "--from",
    "Settings.start_from": "train --from",
    "list_models": "`textgen-tui models`",
    "LoadResult.removals": "corpus --removed",
    "resume_run": "`textgen-tui resume MODEL SOURCE... --time 1s`",
    "score_segments": "--each",
}
# A parameter that has no field in the app is shown as its flag.
_FIELD_LABELS = {
    **_FLAGS,
    **{f"layout='{layout}'": f"“Read as {label}”" for layout, label in _LAYOUT_LABELS.items()},
    **{name: f"“{name}” (under More)" for name in ("encoding", "epochs", "split")},
    "column": "“Column”",
    "contains": "“Contains”",
    "ends_with": "“Ends with”",
    "exclude": "“Without”",
    "group_by": "“Group by”",
    "max_length": "“At most”",
    "min_length": "“At least”",
    "prompt": "the seed text",
    "rhyme": "“Rhyme”",
    "separator": "“Separator”",
    "syllables": "“Syllables”",
    "title": "“Title”",
    "voice_by": "“Voice by”",
    "level='char'": "under “Level”",
    "raw": "`textgen-tui train --raw`",
    "Settings.start_from": "“Fine-tune” in the library",
    "LoadResult.removals": "“Report”",
    "resume_run": "“Resume” in the library",
}


def replace_parameters_with_flags(message: str) -> str:
    """Replace the parameters in an engine's `message` with command-line flags."""
    return replace_parameters(message, _FLAGS)


def insert_field_labels(message: str) -> str:
    """Replace the parameters in an engine's `message` with the labels of the app's fields."""
    return replace_parameters(message, _FIELD_LABELS)
