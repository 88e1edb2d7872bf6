"""Select the files of a directory or an archive that hold the user's own text."""

import re
from collections.abc import Sequence

from engine.corpus.context import AmbiguousColumnError, LoadContext, UnreadableError
from engine.corpus.documents import SourceDocument
from engine.corpus.extraction import Extract, build_documents
from engine.corpus.formats import DISCARDED_MAILBOX_NAME
from engine.corpus.formats.suffixes import get_suffix

_MAX_AMBIGUOUS_FRACTION = 0.25  # of the size of the other text
_DISCARDED_MAILBOX = re.compile(
    rf"(?:^|/){DISCARDED_MAILBOX_NAME}(?:\.mbox|\.sbd)?(?:/|$)"
    r"|[:;!]2,[A-Z]*[DT][A-Za-z]*$"  # Maildir's flags for a draft and a trashed message
)
_DATA_SUFFIXES = {".json", ".js", ".csv", ".html"}
# What apps write beside their data files: attachments, instructions, and the same chat as text.
_COMPANION_FILE = re.compile(
    r"(?:^|/)(?:(?:files|attachments|media|assets)/|README\.txt$|chat\.md$|Your archive\.html$)"
)
_WHATSAPP_FILE = re.compile(r"(?:^|/)_chat\.txt$")
_DIGITS = re.compile(r"\d{1,18}")


def select_documents(
    name: str, extracts: Sequence[Extract], context: LoadContext, *, is_archive: bool
) -> list[SourceDocument]:
    """Return the documents of the source `name`, and list the `extracts` that are skipped.

    A table with an ambiguous text column is skipped too, unless such tables reach
    `_MAX_AMBIGUOUS_FRACTION` of the size of the other text.
    """
    documents: list[SourceDocument] = []
    ambiguous_errors: list[AmbiguousColumnError] = []
    exports = [extract for extract in extracts if extract.export]
    # An app packs only its own files, whereas a directory may also hold the user's.
    is_package = is_archive or any(_WHATSAPP_FILE.search(export.name) for export in exports)
    data_suffixes = _DATA_SUFFIXES.intersection(get_suffix(export.name) for export in exports)
    for extract in sorted(extracts, key=_get_export_order) if exports else extracts:
        is_data = data_suffixes and get_suffix(extract.name) in (".json", *data_suffixes)
        is_companion = data_suffixes and _COMPANION_FILE.search(extract.name)
        if exports and (is_companion or ((is_package or is_data) and not extract.export)):
            context.skip(extract.name, "it is in an app's export, but holds none of its messages.")
        elif extract.is_mail and _DISCARDED_MAILBOX.search(extract.name):
            context.skip(extract.name, "this mailbox holds spam, drafts or deleted mail.")
        else:
            try:
                documents += build_documents(extract, context)
            except UnreadableError as error:
                context.skipped.append(str(error))
            except AmbiguousColumnError as error:
                context.skipped.append(str(error))
                ambiguous_errors.append(error)
    size = sum(document.content.size for document in documents)
    if (
        ambiguous_errors
        and sum(error.size for error in ambiguous_errors) >= _MAX_AMBIGUOUS_FRACTION * size
    ):
        raise max(ambiguous_errors, key=lambda error: error.size)
    if not documents:
        example = f" Skipped {context.skipped[-1]}" if context.skipped else " Choose another."
        raise UnreadableError(name, f"there is no readable text in it.{example}")
    return documents


def _get_export_order(extract: Extract) -> tuple[float, str]:
    """Sort by time, since Meta numbers its files newest first, and then by name and number."""
    padded_name = _DIGITS.sub(lambda number: number[0].zfill(18), extract.name)
    return extract.export.start_time if extract.export else 0, padded_name
