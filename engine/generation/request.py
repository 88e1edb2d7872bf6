"""The parameters that determine a generated text, with their defaults and validation."""

import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from engine.errors import UserError
from engine.generation.sampling import Sampling
from engine.layout import Layout
from engine.model import Snapshot, VoiceMix
from engine.tokens import Level

PARAGRAPH_TOKEN_COUNTS: dict[Level, int] = {"char": 500, "subword": 150, "word": 110}
_MAX_PARAGRAPHS_BEFORE_STOP = 20


@dataclass(frozen=True)
class Constraints:
    """Requirements on each item, including its prompt. Lengths are in characters."""

    ends_with: str = ""
    contains: str = ""
    min_length: int = 0
    max_length: int | None = None
    exclude: tuple[str, ...] = ()  # strings that no item contains, in any case
    # The others apply only to multi-line items. They override the model's stored form.
    title: str = ""
    rhyme: str = ""  # a scheme such as "ABAB CDCD" or "-A-A", or "none"
    syllables: tuple[int, ...] = ()  # of each line, repeating

    def __bool__(self) -> bool:
        return self != Constraints()

    @property
    def has_length_limits(self) -> bool:
        return bool(self.min_length or self.max_length)

    @property
    def needs_lookahead(self) -> bool:
        return bool(self.ends_with or self.contains or self.has_length_limits)

    def is_satisfied_by(self, item: str, ignore_case: bool) -> bool:
        """Check the strings and the lengths. The verse options need no check."""
        if self.exclude and has_excluded_text(item, self.exclude):
            return False
        has_valid_length = self.min_length <= len(item) <= (self.max_length or len(item))
        texts = (item, self.ends_with, self.contains)
        item, suffix, substring = map(str.casefold, texts) if ignore_case else texts
        return has_valid_length and item.endswith(suffix) and substring in item


def has_excluded_text(text: str, excluded_texts: Iterable[str]) -> bool:
    """Match without case. Accents are decomposed, so that "e" excludes "é" too."""
    text = unicodedata.normalize("NFD", text.casefold())
    return any(unicodedata.normalize("NFD", other.casefold()) in text for other in excluded_texts)


@dataclass(frozen=True)
class Request:
    prompt: str = ""
    sampling: Sampling = field(default_factory=Sampling)
    voices: VoiceMix = ()
    seed: int = 0
    length: int | None = 500  # tokens to generate; None is unlimited
    finish_sentence: bool = False  # continue past `length` to the end of the sentence or turn
    chosen: tuple[int, ...] = ()  # token ids that are forced at the first positions
    stop: str = ""  # a stop string, which is excluded from the text
    constraints: Constraints = field(default_factory=Constraints)  # only for `items`
    plain: bool = False  # sample from the network alone, without the model's stored form


def join_user_texts(snapshot: Snapshot, request: Request) -> str:
    """Return the prompt, the required strings and the speakers, whose words are always allowed."""
    constraints = request.constraints
    return "\n".join(
        [request.prompt, constraints.contains, constraints.ends_with, *snapshot.speakers]
    )


@dataclass(frozen=True)
class RequestDefaults:
    """Values for the parameters that the user leaves unset."""

    length: int  # `Request.length`
    finish_sentence: bool  # `Request.finish_sentence`
    count: int  # texts or items to generate


def get_request_defaults(snapshot: Snapshot, stop: str = "") -> RequestDefaults:
    """Return the defaults for a script: 10 items, or one paragraph of running text.

    With a `stop` string, `length` is only an upper limit, and is therefore larger.
    """
    paragraph_count = _MAX_PARAGRAPHS_BEFORE_STOP if stop else 1
    return RequestDefaults(
        length=paragraph_count * PARAGRAPH_TOKEN_COUNTS[snapshot.tokenizer.level],
        finish_sentence=bool(snapshot.speakers),
        count=10 if snapshot.layout.itemized else 1,
    )


def get_interactive_defaults(snapshot: Snapshot) -> RequestDefaults:
    """Return the defaults that fill a screen: 50 lines, 10 multi-line items or two paragraphs."""
    return RequestDefaults(
        length=2 * PARAGRAPH_TOKEN_COUNTS[snapshot.tokenizer.level],
        finish_sentence=True,
        count=10 if snapshot.layout is Layout.ITEMS else 50,
    )


def validate_text_request(snapshot: Snapshot, request: Request) -> None:
    """Raise `UserError` if `snapshot` cannot serve `request` as running text."""
    validate_request(snapshot, request)
    if request.constraints:
        name = next(name for name, value in asdict(request.constraints).items() if value)
        raise UserError(
            f"The constraint `{name}` applies only to whole items. Use engine.generation.items."
            if snapshot.layout.itemized
            else f"The constraint `{name}` does not apply to a model of running text."
        )


def validate_request(snapshot: Snapshot, request: Request) -> None:
    """Raise `UserError` for a value of `request` that is invalid for text and items alike."""
    snapshot.embed_voices(request.voices)
    constraints = request.constraints
    for name, value, minimum in (
        ("seed", request.seed, 0),
        ("length", request.length, 0),
        ("min_length", constraints.min_length, 0),
        ("max_length", constraints.max_length, 1),
    ):
        if value is not None and value < minimum:
            raise UserError(f"`{name}` must be {minimum} or more, not {value}.")
    vocabulary_size = snapshot.architecture.vocabulary
    for token in request.chosen:
        if not 0 <= token < vocabulary_size:
            raise UserError(f"`chosen` has token {token}, but ids are 0 to {vocabulary_size - 1}.")
