"""Extract the text of ODT and flat ODT (OpenDocument 1.3), with tracked changes accepted."""

import re
from collections.abc import Collection
from xml.etree.ElementTree import Element, fromstring

from engine.corpus.context import LoadContext, RemovalLog, UnreadableError
from engine.corpus.documents import Block
from engine.corpus.formats.builder import BlockBuilder
from engine.corpus.formats.containers import Members, open_container, wrap_parser_errors
from engine.corpus.removals import RemovalReason

_FORMAT_NAME = "an OpenDocument text"
_TEXT_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLE_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_DRAWING_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_SPACE_COUNT = re.compile(rb"""<\w+:s \w+:c=["'](\d{1,18})""")  # stands for a run of spaces
_EXCLUSION_REASONS = {
    **dict.fromkeys(("tracked-changes", "covered-table-cell", "script"), RemovalReason.HIDDEN_TEXT),
    **dict.fromkeys(("note", "annotation"), RemovalReason.ANNOTATIONS),
    **dict.fromkeys(("ruby-text", "note-ref", "number"), RemovalReason.REFERENCE_MARKS),
    **dict.fromkeys(
        ("table-of-content", "illustration-index", "table-index"), RemovalReason.FRONT_MATTER
    ),
}
_WHITE_SPACE = re.compile(r"[ \t\r\n]+")


def read_odt(name: str, data: bytes, context: LoadContext) -> list[Block]:
    members: Members = {"content.xml": lambda: data}
    if not name.lower().endswith(".fodt"):
        members = open_container(name, _FORMAT_NAME, data, context)
    with wrap_parser_errors(name, _FORMAT_NAME):
        if b"encryption-data" in members.get("META-INF/manifest.xml", bytes)():
            raise UnreadableError(name, "this needs a password. Save a copy with none.")
        xml = members["content.xml"]()
        context.reserve_bytes(name, sum(int(run[1]) for run in _SPACE_COUNT.finditer(xml)))
        content = fromstring(xml)
        styles = fromstring(members["styles.xml"]()) if "styles.xml" in members else content
        hidden_styles = _find_hidden_styles(
            *styles.iterfind("{*}styles/{*}style"), *content.iterfind("{*}automatic-styles/*")
        )
        (body,) = content.findall("{*}body/{*}text")
        walker = _BodyWalker(hidden_styles, context.open_log(name))
        walker.write_children(body, in_paragraph=False)
        return walker.builder.finish()


def _find_hidden_styles(*styles: Element) -> set[str]:
    by_name = {style.get(f"{_STYLE_NAMESPACE}name", ""): style for style in styles}

    def is_hidden(name: str) -> bool:
        if name not in by_name:
            return False
        properties = by_name[name].find(
            f"{_STYLE_NAMESPACE}text-properties[@{_TEXT_NAMESPACE}display]"
        )
        if properties is not None:
            return properties.get(f"{_TEXT_NAMESPACE}display") == "none"
        return is_hidden(by_name[name].get(f"{_STYLE_NAMESPACE}parent-style-name", "-"))

    return set(filter(is_hidden, by_name))


class _BodyWalker:
    def __init__(self, hidden_styles: Collection[str], log: RemovalLog) -> None:
        self._hidden_styles, self._log = hidden_styles, log
        self.builder = BlockBuilder()

    def write_children(self, parent: Element, *, in_paragraph: bool) -> None:
        """Write the text under `parent`. White space collapses, and counts only in a paragraph."""
        if in_paragraph:
            self.builder.write(_WHITE_SPACE.sub(" ", parent.text or ""))
        for element in parent:
            tag = element.tag.rpartition("}")[2]
            if reason := _EXCLUSION_REASONS.get(tag) or self._get_exclusion_reason(element):
                self._log.record(reason, " ".join(" ".join(element.itertext()).split()))
            elif tag == "line-break":
                self.builder.end_line()
            elif tag in ("tab", "s"):
                space_count = int(element.get(f"{_TEXT_NAMESPACE}c", 1))
                self.builder.write("\t" if tag == "tab" else " " * space_count)
            elif tag in ("p", "h"):
                self.write_children(element, in_paragraph=True)
                self.builder.end_block(has_margins=tag == "h")
            else:
                self.write_children(element, in_paragraph=in_paragraph)
            if in_paragraph:
                self.builder.write(_WHITE_SPACE.sub(" ", element.tail or ""))

    def _get_exclusion_reason(self, element: Element) -> RemovalReason | None:
        # Conditionally hidden text has `is-hidden`. A paragraph has it on a child element.
        conditions = [element, *element.findall(f"{_TEXT_NAMESPACE}hidden-paragraph")]
        if (
            element.get(f"{_TEXT_NAMESPACE}style-name") in self._hidden_styles
            or element.get(f"{_TEXT_NAMESPACE}display") == "none"
            or any(node.get(f"{_TEXT_NAMESPACE}is-hidden") == "true" for node in conditions)
        ):
            return RemovalReason.HIDDEN_TEXT
        return RemovalReason.ANNOTATIONS if element.tag.startswith(_DRAWING_NAMESPACE) else None
