"""Download a book from a mirror of Project Gutenberg, whose main site blocks automated clients.

This module is separate from `gutenberg` because `requests` is slow to import.
"""

import io
import os
import re
import zipfile
from contextlib import suppress
from http import HTTPStatus

import requests
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies, select_proxy
from urllib3.util import Retry

from engine.corpus.context import LoadContext
from engine.corpus.sources.files import ARCHIVE_ERRORS
from engine.errors import UserError
from engine.sanitize import sanitize_label

DEFAULT_MIRROR = "https://aleph.pglaf.org"
MAX_BOOK_BYTES = 50_000_000  # the complete Shakespeare is a tenth of this
TIMEOUT_SECONDS = 10.0  # to connect, and between two bytes
_RETRY_COUNT = 2
RETRY = Retry(
    total=_RETRY_COUNT,
    backoff_factor=0.3,
    status_forcelist=(429, 500, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,  # a server could ask for hours
)

# UTF-8 first, then 8-bit, then ASCII. Not every variant exists for every book.
_FILE_SUFFIXES = ("-0.txt", "-0.zip", "-8.txt", "-8.zip", ".txt", ".zip")
_BOOK_FILE = re.compile(r"(?:^|/)\d+(?:-[08])?\.txt$")

_START_MARKER = re.compile(rb"\*\*\* ?START OF TH")
_END_MARKER = re.compile(rb"\*\*\* ?END OF TH|End of (?:the )?Project Gutenberg")
_HTML_START = re.compile(rb"<html|<!doctype|<\?xml", re.IGNORECASE)
_MAX_ERROR_PAGE_BYTES = 2000

# In the order in which `requests` reads them.
_CA_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_TRY_LATER = "Try again later, or set TEXTGEN_GUTENBERG_MIRROR to another mirror"
_CHECK_PROXY = "Check HTTPS_PROXY, HTTP_PROXY and the system's proxy settings"


class _DownloadError(UserError):
    def __init__(self, title: str, cause: str, remedy: str = _TRY_LATER) -> None:
        super().__init__(
            f"{title} could not be downloaded from {sanitize_label(_get_mirror_url())}: "
            f"{cause}. {remedy}. The speeches need no download."
        )


class _IncompleteTransferError(_DownloadError):
    """The response body was truncated, which `Retry` does not handle."""


def download_book(book_id: int, title: str, context: LoadContext) -> bytes:
    """Return the complete plain text of book `book_id`, in the mirror's encoding."""
    directory = "/".join(str(book_id)[:-1] or "0")
    paths = [f"{directory}/{book_id}/{book_id}{suffix}" for suffix in _FILE_SUFFIXES]
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        for path in (*paths, f"cache/epub/{book_id}/pg{book_id}.txt"):
            if book := _fetch_book(session, f"{_get_mirror_url()}/{path}", title, context):
                return book
    raise UserError(
        f"{sanitize_label(_get_mirror_url())} has no plain text of book {book_id}. "
        "Check the number, which is in the address of the book's page at gutenberg.org."
    )


def _get_mirror_url() -> str:
    return (os.environ.get("TEXTGEN_GUTENBERG_MIRROR") or DEFAULT_MIRROR).rstrip("/")


def _fetch_book(
    session: requests.Session,
    url: str,
    title: str,
    context: LoadContext,
    retries: int = _RETRY_COUNT,
) -> bytes | None:
    context.report_progress("Downloading", title)
    try:
        data = _fetch_url(session, url, title, context)
        if data is not None and url.endswith(".zip"):
            data = _extract_book(data, title)
        return None if data is None else _validate_book(data, title)
    except _IncompleteTransferError:
        if not retries:
            raise
    return _fetch_book(session, url, title, context, retries - 1)


def _fetch_url(
    session: requests.Session, url: str, title: str, context: LoadContext
) -> bytes | None:
    try:
        response = session.get(url, stream=True, timeout=TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise _DownloadError(title, *_explain_connection_error(error, url)) from error
    with response:
        if response.status_code == HTTPStatus.NOT_FOUND:
            return None
        if response.status_code == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise _DownloadError(title, "the proxy asks for a password", _CHECK_PROXY)
        if response.status_code != HTTPStatus.OK:
            raise _DownloadError(title, f"it answered with error {response.status_code}")
        length = response.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else None
        data = bytearray()
        try:
            for block in response.iter_content(1 << 15):
                data += block
                _require_book_size(max(len(data), total or 0), title)
                context.report_progress("Downloading", title, len(data), total)
        except requests.RequestException as error:
            raise _IncompleteTransferError(title, "the transfer broke off") from error
        return bytes(data)


def _explain_connection_error(error: Exception, url: str) -> tuple[str, str]:
    """Return the cause and the remedy of `error`.

    Neither includes the proxy's URL, which may contain a password.
    """
    variable = next(filter(os.environ.get, _CA_BUNDLE_VARIABLES), _CA_BUNDLE_VARIABLES[0])
    remedy = f"Set {variable} to a file with the certificates that your network uses"
    if not isinstance(error, requests.RequestException | ValueError):
        return (
            f"the file of certificates that {variable} names is missing",
            f"{remedy}, or unset it",
        )
    if isinstance(error, requests.exceptions.SSLError):
        return "no secure connection could be made with a trusted certificate", remedy
    with suppress(ValueError):
        if select_proxy(url, get_environ_proxies(url)):
            return "no connection could be made through the proxy", _CHECK_PROXY
    if isinstance(error, ValueError):
        return "that is not a web address", "Check TEXTGEN_GUTENBERG_MIRROR"
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return "it did not answer in time", _TRY_LATER
    return "it cannot be reached, so you may be offline", _TRY_LATER


def _require_book_size(size: int, title: str) -> None:
    if size > MAX_BOOK_BYTES:
        raise _DownloadError(
            title, f"it is over the limit of {MAX_BOOK_BYTES // 1_000_000} MB a book"
        )


def _extract_book(data: bytes, title: str) -> bytes | None:
    """Return the book from the ZIP `data`: the .txt member with a book's name, else the largest."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            text_members = [
                info for info in archive.infolist() if info.filename.lower().endswith(".txt")
            ]
            if not text_members:
                return None
            member = max(
                text_members,
                key=lambda info: (bool(_BOOK_FILE.search(info.filename)), info.file_size),
            )
            _require_book_size(member.file_size, title)
            return archive.read(member)
    except ARCHIVE_ERRORS as error:
        raise _IncompleteTransferError(title, "it sent a damaged archive") from error


def _validate_book(data: bytes, title: str) -> bytes:
    """Return `data` if it is a complete book. Error pages and captive portals also send 200."""
    has_header = _START_MARKER.search(data)
    if _HTML_START.search(data, 0, 2000) or not (has_header or len(data) > _MAX_ERROR_PAGE_BYTES):
        raise _DownloadError(title, "it sent an error page instead of the book")
    if has_header and not _END_MARKER.search(data):
        raise _IncompleteTransferError(title, "the transfer broke off")
    return data
