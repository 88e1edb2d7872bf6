"""Extract the text of RTF 1.9.1, with tracked changes accepted, in each font's code page.

striprtf is not used: it keeps link targets and deleted and hidden text, and fails on Japanese.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from engine.corpus.context import LoadContext, RemovalLog
from engine.corpus.documents import Block
from engine.corpus.formats.builder import BlockBuilder
from engine.corpus.formats.containers import join_surrogates, wrap_parser_errors
from engine.corpus.removals import RemovalReason

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]+)(?P<number>-?\d{1,10})? ?|(?P<hex>(?:\\'[\da-fA-F]{2})+)"
    rb"|\\(?P<symbol>.)|(?P<brace>[{}])|(?P<text>[^\\{}\r\n]+)",
    re.DOTALL,
)
_PARAGRAPH_ENDS = ("par", "sect", "page", "column", "row", "nestrow", "\n", "\r")
_CHARACTERS = {
    **dict.fromkeys(("cell", "nestcell", "emspace", "enspace", "qmspace", "~"), " "),
    "tab": "\t", "emdash": "—", "endash": "–", "bullet": "•", "_": "-", "zwj": "\u200d",
    "zwnj": "\u200c", "lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”",
}  # fmt: skip
# Destinations without body text. Those added in later versions of RTF are marked with "*".
_DESTINATION = re.compile(
    r"\*|(?:color|file|font|rev)tbl|stylesheet|info|pict|objdata|nonshppict|fldinst|listtext"
    r"|pntext|(?:header|footer)[flr]?|footnote|annotation|shp|xe|tc|NeXTGraphic"
)
_BODY_OUTLINE_LEVEL = 9  # headings have lower levels
_ANNOTATION_DESTINATIONS = ("footnote", "annotation", "shptxt")
_DOCUMENT_CODE_PAGES = {"ansi": 1252, "mac": 10000, "pc": 437, "pca": 850}
_FONT_CODE_PAGES = {  # by \fcharset: Windows and DOS, then Macintosh
    0: 1252, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258,
    177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437, 255: 850,
    77: 10000, 78: 10001, 79: 10003, 80: 10008, 81: 10002, 83: 10005, 84: 10004, 85: 10006,
    86: 10081, 87: 10021, 88: 10029, 89: 10007,
}  # fmt: skip
_CODECS = {  # code pages whose Python codec is not named "cpN"
    0: "cp1252", 10001: "cp932", 10002: "cp950", 10003: "cp949", 10005: "cp1255", 10008: "cp936",
    10021: "cp874", 10000: "mac-roman", 10004: "mac-arabic", 10006: "mac-greek",
    10007: "mac-cyrillic", 10029: "mac-latin2", 10079: "mac-iceland", 10081: "mac-turkish",
}  # fmt: skip


@dataclass(frozen=True)
class _GroupState:
    """The state that an opening brace saves, and a closing brace restores."""

    destination: str = ""  # empty in body text
    font: int | None = None
    # Right-to-left ("rtlch"), high-ANSI ("hich") and double-byte ("dbch") text have their own font.
    associated_fonts: Mapping[str, int | None] = field(default_factory=dict)
    script: str = "ltrch"
    hidden: bool = False
    deleted: bool = False
    fallback_length: int = 1  # characters after each \u, for readers without Unicode

    @property
    def is_visible(self) -> bool:
        return not (self.destination or self.hidden or self.deleted)


def read_rtf(name: str, data: bytes, context: LoadContext) -> list[Block]:
    with wrap_parser_errors(name, "RTF"):
        blocks = _RtfParser(context.open_log(name)).read(data)
    return [block._replace(lines=[*map(join_surrogates, block.lines)]) for block in blocks]


class _RtfParser:
    def __init__(self, log: RemovalLog) -> None:
        self._log = log
        self._group = _GroupState()
        self._code_pages: dict[int | None, int] = {None: 1252}  # by font; None is the document's
        self._default_font: int | None = None
        self._builder = BlockBuilder()
        self._pending_bytes = bytearray()  # a double-byte character may span two tokens
        self._skip_count = 0
        self._in_heading = False

    def read(self, data: bytes) -> list[Block]:
        group_stack: list[_GroupState] = []
        position = data.index(b"{")
        while token := _TOKEN.search(data, position):
            position = token.end()
            if token["hex"]:
                self._append_bytes(bytes.fromhex(token["hex"].replace(b"\\'", b"").decode()))
            elif text := token["text"] or (token["symbol"] or b"").strip(b"\r\n*~_-|:"):
                self._append_bytes(text)
            elif token["word"] == b"bin":
                position += max(0, int(token["number"] or 0))
            elif not token["brace"]:
                self._flush()
                number = int(token["number"]) if token["number"] else None
                self._apply_control_word((token["word"] or token["symbol"]).decode(), number)
            else:
                self._flush()
                self._skip_count = 0
                if token["brace"] == b"{":
                    group_stack.append(self._group)
                else:
                    self._group = group_stack.pop()
                    if not group_stack:
                        break
        self._flush()
        return self._builder.finish()

    def _apply_control_word(self, word: str, number: int | None) -> None:
        group = self._group
        match word, number:
            case "u", int(code):
                self._write(chr(code % 0x10000))
                self._skip_count = group.fallback_length
            case _ if word in _CHARACTERS:
                if not self._skip_count:
                    self._write(_CHARACTERS[word])
                self._skip_count = max(0, self._skip_count - 1)
            case "line", _ if group.is_visible:
                self._builder.end_line()
            case _ if word in _PARAGRAPH_ENDS and group.is_visible:
                self._builder.end_block(has_margins=self._in_heading)
            case "uc", int(count):
                self._group = replace(group, fallback_length=max(0, count))
            case "f", _:
                self._group = replace(group, font=number, script="ltrch")
            case "af", _:
                fonts = {**group.associated_fonts, group.script: number}
                self._group = replace(group, associated_fonts=fonts)
            case (("ltrch" | "loch" | "rtlch" | "hich" | "dbch"), _):
                self._group = replace(group, script=word)
            case "v", _:
                self._group = replace(group, hidden=number != 0)
            case "deleted" | "mvf", _:
                self._group = replace(group, deleted=number != 0)
            case "plain", _:
                self._group = _GroupState(group.destination, fallback_length=group.fallback_length)
            case (("outlinelevel" | "pard"), _) if not group.destination:
                self._in_heading = number is not None and number < _BODY_OUTLINE_LEVEL
            case "deff", _:
                self._default_font = number
            case "ansicpg", int(code_page):
                self._code_pages[None] = code_page
            case "cpg", int(code_page):
                self._code_pages[group.font] = code_page
            case "fcharset", int(charset) if charset in _FONT_CODE_PAGES:
                self._code_pages[group.font] = _FONT_CODE_PAGES[charset]
            case _ if word in _DOCUMENT_CODE_PAGES:
                self._code_pages[None] = _DOCUMENT_CODE_PAGES[word]
            case _ if word in _ANNOTATION_DESTINATIONS or _DESTINATION.fullmatch(word):
                self._group = replace(group, destination=word)

    def _append_bytes(self, data: bytes) -> None:
        self._pending_bytes += data[self._skip_count :]
        self._skip_count = max(0, self._skip_count - len(data))

    def _flush(self) -> None:
        if self._pending_bytes:
            group = self._group
            font = self._default_font if group.font is None else group.font
            if group.script not in ("ltrch", "loch"):
                font = group.associated_fonts.get(group.script, font)
            code_page = self._code_pages.get(font, self._code_pages[None])
            codec = _CODECS.get(code_page, f"cp{code_page}")
            data, self._pending_bytes = self._pending_bytes, bytearray()
            self._write(data.decode("ascii" if data.isascii() else codec, "replace"))

    def _write(self, text: str) -> None:
        if self._group.is_visible:
            self._builder.write(text)
        elif self._group.destination in _ANNOTATION_DESTINATIONS:
            self._log.record(RemovalReason.ANNOTATIONS, text)
        elif not self._group.destination:
            self._log.record(RemovalReason.HIDDEN_TEXT, text)
