"""Extract the text of an EPUB book, chapter by chapter in reading order."""

import posixpath
from urllib.parse import unquote
from xml.etree import ElementTree

from engine.corpus.context import LoadContext, UnreadableError
from engine.corpus.documents import Block
from engine.corpus.formats.containers import Members, open_container, wrap_parser_errors
from engine.corpus.formats.decoding import decode_file
from engine.corpus.formats.html import read_html
from engine.corpus.formats.suffixes import EPUB_CONTAINER

_FORMAT_NAME = "an EPUB book"
_ENCRYPTION_MANIFEST = "META-INF/encryption.xml"


def read_epub(name: str, data: bytes, context: LoadContext) -> list[Block]:
    members = open_container(name, _FORMAT_NAME, data, context)
    with wrap_parser_errors(name, _FORMAT_NAME):
        chapters = _read_spine(members)
        if _list_encrypted_members(members).intersection(chapters):
            raise UnreadableError(name, "this book is encrypted (DRM). Use a copy that is not.")
        loaders = [members[chapter] for chapter in chapters]
    blocks = []
    for index, load_chapter in enumerate(loaders):
        context.report_progress("Reading", name, index, len(loaders))
        source = decode_file(name, load_chapter(), context, context.options.encoding)
        blocks += read_html(source, context.open_log(name))
    return blocks


def _read_spine(members: Members) -> list[str]:
    """Return the paths of the chapters, in reading order."""
    container = ElementTree.fromstring(members[EPUB_CONTAINER]())
    package_path = container.findall(".//{*}rootfile")[0].attrib["full-path"]
    package = ElementTree.fromstring(members[package_path]())
    paths_by_id = {
        item.attrib["id"]: posixpath.join(
            posixpath.dirname(package_path), unquote(item.attrib["href"])
        )
        for item in package.iterfind("{*}manifest/{*}item")
        if "html" in item.get("media-type", "")
    }
    item_ids = (entry.attrib["idref"] for entry in package.iterfind("{*}spine/{*}itemref"))
    paths = (paths_by_id[item_id] for item_id in item_ids if item_id in paths_by_id)
    return list(dict.fromkeys(map(posixpath.normpath, paths)))


def _list_encrypted_members(members: Members) -> set[str]:
    """Return the paths of encrypted members. Many books without DRM encrypt their fonts."""
    if _ENCRYPTION_MANIFEST not in members:
        return set()
    manifest = ElementTree.fromstring(members[_ENCRYPTION_MANIFEST]())
    references = manifest.iterfind(".//{*}CipherReference")
    return {unquote(reference.get("URI", "")) for reference in references}
