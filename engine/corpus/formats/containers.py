"""Code that the format readers share: parser errors, ZIP containers and UTF-16."""

import io
import posixpath
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from xml.etree.ElementTree import fromstring

from engine.corpus.context import LoadContext, UnreadableError
from engine.corpus.formats.suffixes import is_supported
from engine.errors import UserError

Members = Mapping[str, Callable[[], bytes]]  # a loader for each member of a container, by path


@contextmanager
def wrap_parser_errors(name: str, format_name: str) -> Iterator[None]:
    """Convert any exception to `UnreadableError`: on corrupt input a parser can raise anything."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        raise UnreadableError(
            name, f"this is damaged, or is not really {format_name}. Save or download it again."
        ) from error


def open_container(name: str, format_name: str, data: bytes, context: LoadContext) -> Members:
    """Open a ZIP-based format. Each member counts against the size limit when it is read."""
    with wrap_parser_errors(name, format_name):
        container = zipfile.ZipFile(io.BytesIO(data))

    def read_member(member: zipfile.ZipInfo) -> bytes:
        context.reserve_bytes(name, max(0, member.file_size - member.compress_size))
        with wrap_parser_errors(name, format_name), container.open(member) as file:
            return file.read(member.file_size)  # bounded, in case the header understates the size

    members = [member for member in container.infolist() if is_supported(member.filename)]
    context.check_size_limit(
        name, sum(member.file_size - member.compress_size for member in members)
    )
    return {member.filename: partial(read_member, member) for member in members}


def find_related_members(members: Members, path: str) -> dict[str, str]:
    """Return the paths that the OOXML member at `path` refers to, by id and by kind."""
    directory, name = posixpath.split(path)
    relationships = fromstring(members[posixpath.join(directory, "_rels", f"{name}.rels")]())
    return {
        key: posixpath.normpath(posixpath.join(directory, element.attrib["Target"])).lstrip("/")
        for element in relationships
        for key in (element.get("Id", ""), posixpath.basename(element.attrib["Type"]))
    }


def join_surrogates(text: str) -> str:
    """Combine the UTF-16 surrogate pairs in `text`, which a format has escaped one by one."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
