"""Extract the text of DOCX (ECMA-376, transitional or strict), with tracked changes accepted."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring

from engine.corpus.context import LoadContext, RemovalLog, UnreadableError
from engine.corpus.documents import Block
from engine.corpus.formats.builder import BlockBuilder
from engine.corpus.formats.containers import (
    find_related_members,
    open_container,
    wrap_parser_errors,
)
from engine.corpus.removals import RemovalReason

_FORMAT_NAME = "a Word document"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # a .doc file, or a password-protected .docx
_CHARACTERS = {"tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
_TRUE_VALUES = ("1", "true", "on")
_EXCLUSION_REASONS = {
    "del": RemovalReason.HIDDEN_TEXT,
    "moveFrom": RemovalReason.HIDDEN_TEXT,
    "rt": RemovalReason.REFERENCE_MARKS,
    "txbxContent": RemovalReason.ANNOTATIONS,
}
# These styles have English names in every locale, but ids derived from the localized name.
_CONTENTS_STYLE = re.compile(
    r"(?:toc|verzeichnis|tm|tdc|sommario|inhopg|sumrio) ?\d|toc ?heading|table of figures",
    re.IGNORECASE,
)
_HEADING_STYLE = re.compile(r"heading ?\d|title", re.IGNORECASE)


def read_docx(name: str, data: bytes, context: LoadContext) -> list[Block]:
    if data.startswith(_OLE_SIGNATURE):
        raise UnreadableError(
            name, "this has a password or is an old .doc. Export it as .docx with no password."
        )
    members = open_container(name, _FORMAT_NAME, data, context)
    with wrap_parser_errors(name, _FORMAT_NAME):
        path = find_related_members(members, "")["officeDocument"]
        styles = members.get(f"{path.rpartition('/')[0]}/styles.xml", lambda: b"<styles/>")
        (body,) = _parse_xml(members[path]()).findall("body")
        walker = _BodyWalker(_parse_xml(styles()), context.open_log(name))
        walker.write_children(body)
        return walker.builder.finish()


def _parse_xml(xml: bytes) -> Element:
    """Parse `xml` and strip the tags' namespaces, the only difference of the strict form."""
    root = fromstring(xml)
    for element in root.iter():
        namespace, _, element.tag = element.tag.rpartition("}")
        if element.tag == "t" and "wordprocessingml" not in namespace:  # of a formula or a chart
            element.text = ""
    return root


def _get_property(element: Element | None, *path: str, attribute: str = "val") -> str | None:
    """Return `attribute` of the descendant at `path`: "on" if it has none, None if it is absent."""
    for tag in path:
        element = None if element is None else element.find(tag)
    if element is None:
        return None
    return next((value for key, value in element.items() if key.endswith(f"}}{attribute}")), "on")


class _BodyWalker:
    """Walks the body in reading order, tracking the fields, which span several elements."""

    def __init__(self, styles: Element, log: RemovalLog) -> None:
        self._styles = {
            _get_property(style, attribute="styleId"): style for style in styles.findall("style")
        }
        self._open_fields: list[bool] = []  # True while inside the field's instruction
        self._log = log
        self.builder = BlockBuilder()

    def write_children(self, parent: Element, style: str | None = None) -> None:
        for element in parent:
            tag = element.tag
            if tag.endswith("Pr") or tag == "Fallback":  # properties, or duplicate content
                continue
            if reason := self._get_exclusion_reason(element, style):
                texts = (node.text or "" for node in element.iter() if node.tag in ("t", "delText"))
                self._log.record(reason, "".join(texts))
                for field_character in element.iter("fldChar"):
                    self._update_fields(field_character)
            elif tag == "p":
                self._write_paragraph(element)
            elif tag == "fldChar":
                self._update_fields(element)
            elif tag in ("br", "cr"):
                self.builder.end_line()
            elif len(element):
                self.write_children(element, style)
            elif not any(self._open_fields):
                self.builder.write(element.text or "" if tag == "t" else _CHARACTERS.get(tag, ""))

    def _write_paragraph(self, paragraph: Element) -> None:
        style = _get_property(paragraph, "pPr", "pStyle")
        self.write_children(paragraph, style)
        # If its end mark is deleted, a paragraph continues in the next.
        if not any(_get_property(paragraph, "pPr", "rPr", tag) for tag in ("del", "moveFrom")):
            is_heading = _HEADING_STYLE.fullmatch(self._get_style_name(style))
            self.builder.end_block(has_margins=bool(is_heading))

    def _update_fields(self, field_character: Element) -> None:
        kind = _get_property(field_character, attribute="fldCharType")
        if kind != "begin":
            del self._open_fields[-1:]
        if kind != "end":
            self._open_fields.append(kind == "begin")

    def _get_exclusion_reason(self, element: Element, style: str | None) -> RemovalReason | None:
        match element.tag:
            case "r" if self._is_hidden(element, style):
                return RemovalReason.HIDDEN_TEXT
            case "tr" if _get_property(element, "trPr", "del"):
                return RemovalReason.HIDDEN_TEXT
            case "p" if style := _get_property(element, "pPr", "pStyle"):
                return (
                    RemovalReason.FRONT_MATTER
                    if _CONTENTS_STYLE.fullmatch(self._get_style_name(style))
                    else None
                )
            case "sdt" if _get_property(element, "sdtPr", "showingPlcHdr") in _TRUE_VALUES:
                return RemovalReason.BOILERPLATE  # a template's prompt, such as "Click here"
            case "sdt":
                gallery = _get_property(element, "sdtPr", "docPartObj", "docPartGallery")
                return RemovalReason.FRONT_MATTER if gallery == "Table of Contents" else None
        return _EXCLUSION_REASONS.get(element.tag)

    def _get_style_name(self, style: str | None) -> str:
        return (_get_property(self._styles.get(style), "name") or style) if style else ""

    def _is_hidden(self, run: Element, paragraph_style: str | None) -> bool:
        """Resolve `vanish` from the run, then its character style, then `paragraph_style`."""
        character_style = _get_property(run, "rPr", "rStyle")
        styles = (
            *self._iterate_style_chain(character_style),
            *self._iterate_style_chain(paragraph_style),
        )
        for element in (run, *styles):
            if value := _get_property(element, "rPr", "vanish"):
                return value in _TRUE_VALUES
        return False

    def _iterate_style_chain(self, style: str | None) -> Iterator[Element]:
        seen = set()
        while style in self._styles and style not in seen:
            seen.add(style)
            yield self._styles[style]
            style = _get_property(self._styles[style], "basedOn")
