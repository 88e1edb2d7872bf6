"""Classify files by their name."""

from pathlib import PurePath

from engine.corpus.context import UnreadableError
from engine.sanitize import sanitize_label


def _parse_suffixes(names: str) -> list[str]:
    return [f".{name}" for name in names.split()]


SOURCE_CODE_SUFFIXES = frozenset(
    _parse_suffixes(
        "asm bash c cc clj cpp cs css dart el erl ex fountain go h hpp hs ini java jl js jsx kt "
        "lisp log lua m ml php pl ps1 py r rb rs scala scm sh sql swift toml ts tsx xml yaml yml"
    )
)

COMPRESSION_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
EPUB_CONTAINER = "META-INF/container.xml"  # identifies an EPUB, zipped or as a directory
# Documents that may be stored as directories.
BUNDLE_SUFFIXES = frozenset(_parse_suffixes("pages numbers scriv"))
# Files that Windows and Thunderbird keep beside a user's own, and do not show.
_HIDDEN_NAMES = frozenset(("desktop.ini", "thumbs.db", "popstate.dat", "msgfilterrules.dat"))
MEDIA_SUFFIXES = frozenset(
    _parse_suffixes(
        "avif bmp gif heic heif ico jpeg jpg png psd svg tgs tif tiff webp "
        "aac aiff amr caf flac m4a mp3 oga ogg opus wav wma 3gp avi m4v mkv mov mp4 mpg webm wmv"
    )
)

_UNSUPPORTED_MESSAGES = dict.fromkeys(
    MEDIA_SUFFIXES, "this is a picture, sound or video, not text. Choose a file with text in it."
) | {
    suffix: f"{suffix} files cannot be read. {remedy}"
    for names, remedy in {
        "doc dot wpd wps": "Open it in Word or LibreOffice, and save it as .docx.",
        "pages": "In Pages, choose File > Export To > Word.",
        "gdoc gsheet": "This is only a link. Open it, and choose File > Download.",
        "scriv scrivx": "In Scrivener, choose File > Compile, and compile for .docx.",
        "enex": "In Evernote, export the notes as HTML.",
        "fdx": "In Final Draft, export the script as plain text.",
        "xls xlsb ods": "Open it in Excel or LibreOffice, and save it as .xlsx or CSV.",
        "numbers": "In Numbers, choose File > Export To > CSV.",
        "parquet": "Export the table as CSV or JSON Lines.",
        "ppt pptx odp": "Export the slides as PDF, or as an outline in RTF.",
        "mobi azw azw3 kfx fb2": "Convert the book to EPUB, for example with Calibre.",
        "djvu xps": "Convert it to PDF.",
        "emlx msg pst ost olm": "Export the mail as .mbox or .eml.",
        "msf": "This is Thunderbird's index. Choose the mailbox of the same name beside it.",
        "ass ssa": "Convert the subtitles to SRT.",
        "ics": "This is a calendar. Export it as CSV, and choose a column.",
        "vcf": "This is a contact card. Choose a file with text in it.",
        "7z rar tar tgz tbz2 txz zst": "Unpack the archive first.",
        "exe dll so dylib o class pyc iso dmg sqlite safetensors ttf otf woff woff2": "This is a "
        "binary file. Choose a file with text in it.",
    }.items()
    for suffix in _parse_suffixes(names)
}


def get_suffix(name: str) -> str:
    return PurePath(name).suffix.lower()


def get_stem(name: str) -> str:
    """Return `name` without its directory and suffixes: `notes` for `old/notes.txt.gz`."""
    stem = PurePath(name).stem
    return (
        sanitize_label(PurePath(stem).stem if get_suffix(name) in COMPRESSION_MODULES else stem)
        or "text"
    )


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _HIDDEN_NAMES


def is_supported(name: str) -> bool:
    return get_suffix(name) not in _UNSUPPORTED_MESSAGES


def require_supported(name: str) -> None:
    """Raise `UnreadableError` if the suffix of `name` is that of an unsupported format."""
    if not is_supported(name):
        raise UnreadableError(name, _UNSUPPORTED_MESSAGES[get_suffix(name)])
