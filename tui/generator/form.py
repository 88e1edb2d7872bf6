"""What a model's stored form does to a request, as the generator's controls show it."""

from dataclasses import dataclass, replace

from engine.errors import UserError
from engine.generation import Request, describe_form, is_verse_request, list_form_options
from engine.model import Snapshot
from tui.parameters import insert_field_labels


@dataclass(frozen=True)
class FormStatus:
    options: frozenset[str] = frozenset()  # the names of the form's options that affect the model
    phrases: tuple[str, ...] = ()  # what the output keeps to
    is_verse: bool = False
    error: str = ""  # why the request's options are invalid


def load_form_status(snapshot: Snapshot, request: Request) -> FormStatus:
    """Describe the form of `request`. The first call may measure an older model's corpus."""
    options = list_form_options(snapshot)
    try:
        is_verse = is_verse_request(snapshot, replace(request, plain=False))
        return FormStatus(options, describe_form(snapshot, request), is_verse)
    except UserError as error:
        return FormStatus(options, error=insert_field_labels(str(error)))


def to_plain_request(request: Request) -> Request:
    """Return `request` without the stored form, and without the verse that the user asked for."""
    constraints = replace(request.constraints, rhyme="", syllables=())
    return replace(request, plain=True, constraints=constraints)
