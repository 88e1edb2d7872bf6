"""Split prose into words and punctuation, and detokenize them."""

import regex

PARAGRAPH = "\n\n"
SENTENCE_ENDS = frozenset(".!?…。！？؟")
OPENERS = frozenset("“‘«„([{¿¡")
_CLOSERS = frozenset("”’»)]}")
_NO_SPACE_BEFORE = SENTENCE_ENDS | _CLOSERS | {*",;:%-—/،؛、", "’s"}
_NO_SPACE_AFTER = OPENERS | set("-—/$£€#@")
_ABBREVIATIONS = frozenset({"mr", "mrs", "ms", "dr", "st", "messrs", "vs", "etc"})

_LETTERS = r"[\p{L}\p{M}\p{N}]"
_BEFORE_OPENING_QUOTE = r"(?<![^\s(\[—_\"“‘-])"  # lookbehind: start, space or opening punctuation
TOKEN = regex.compile(
    rf"""
      \d+(?:[.,:]\d+)+
    | {_LETTERS}+(?:['’](?![sS]\b){_LETTERS}+)*
    | (?<={_LETTERS})['’][sS]\b
    | \n+ | --+ | \.(?:\ ?\.){{2,}}
    | [^\s_]
    """,
    regex.VERBOSE,
)
_OPENING_DOUBLE = regex.compile(rf'"(?<={_BEFORE_OPENING_QUOTE}")(?=\S)')
_OPENING_SINGLE = regex.compile(rf"'(?<={_BEFORE_OPENING_QUOTE}')(?=\S)")


def convert_to_curly_quotes(text: str) -> str:
    """Replace straight quotes with opening or closing ones, preserving the length of `text`."""
    text = _OPENING_DOUBLE.sub("“", text).replace('"', "”")
    return _OPENING_SINGLE.sub("‘", text).replace("'", "’")


def normalize_token(surface_form: str) -> str:
    """Return the vocabulary key for `surface_form`, which is a match of `TOKEN`."""
    if surface_form.startswith(PARAGRAPH):
        return PARAGRAPH
    if len(surface_form) > 1 and surface_form[0] in "-.":
        return "—" if surface_form[0] == "-" else "…"
    return surface_form.lower()


class Detokenizer:
    """Restores the spaces and the capitalization that word tokens omit."""

    def __init__(self) -> None:
        self._previous = "\n"
        self._capitalize_next = True

    def add(self, word: str) -> str:
        """Return the text to append for `word`, including any leading space."""
        previous, self._previous = self._previous, word
        if word.isspace():
            self._capitalize_next = True
            return word
        omit_space = previous.isspace() or previous in _NO_SPACE_AFTER or word in _NO_SPACE_BEFORE
        if word[:1].isalnum():
            word = word[0].upper() + word[1:] if self._capitalize_next else word
            self._capitalize_next = False
        elif word in SENTENCE_ENDS:
            self._capitalize_next = word != "…" and previous.lower() not in _ABBREVIATIONS
        elif word in _CLOSERS and previous in ("!", "?"):
            self._capitalize_next = False  # “Oh!” said she
        elif word == "“" and previous in _CLOSERS:
            self._capitalize_next = True
        elif word in ",;:":
            self._capitalize_next = False
        return word if omit_space else " " + word
