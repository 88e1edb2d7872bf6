"""Extract the visible text of HTML."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from selectolax.lexbor import LexborHTMLParser, LexborNode

from engine.corpus.context import RemovalLog, UnreadableError
from engine.corpus.documents import Block
from engine.corpus.formats.builder import BlockBuilder
from engine.corpus.removals import RemovalReason
from engine.corpus.text import collapse_spaces

MAX_NESTING_DEPTH = 5000  # ten times the limit of browsers

_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?:script|style)\b.*?(?:</(?:script|style)|\Z)|<(/?)([a-z][^\s/<>]*)",
    re.IGNORECASE | re.DOTALL,
)
_VOID_TAGS = {
    *("area", "base", "br", "col", "embed", "hr"),
    *("img", "input", "link", "meta", "param", "wbr"),
}
_OPTIONAL_END_TAGS = {"p", "li", "dd", "dt", "td", "th", "tr", "option", "rb", "rp", "rt"}
_INLINE_TAGS = {
    *("a", "b", "big", "em", "font", "i", "s"),
    *("small", "span", "strong", "sup", "tt", "u"),
}


def _build_role_selector(*roles: str) -> str:
    """Return a CSS selector for `roles`, as EPUB types and as ARIA document roles."""
    return ", ".join(rf"[epub\:type~={role}], [role~=doc-{role}]" for role in roles)


_NON_TEXT_SELECTOR = "script, style, noscript, template, svg, iframe, object, video, audio"
_EXCLUDED_SELECTORS = {
    RemovalReason.PAGE_NAVIGATION: (
        "dialog, nav, aside, button, select, textarea, [hidden], [aria-hidden=true], "
        "[style*='display:none' i], [style*='display: none' i], [role=navigation], [role=banner], "
        "[style*='visibility:hidden' i], [style*='visibility: hidden' i], "
        "[role=contentinfo], .mw-editsection, header:not(article *, main *, section *), "
        "footer:not(blockquote *)"
    ),
    RemovalReason.BOILERPLATE: ".pg-boilerplate",
    RemovalReason.FRONT_MATTER: _build_role_selector(
        "toc", "loi", "lot", "titlepage", "halftitlepage", "copyright-page", "imprint"
    ),
    RemovalReason.REFERENCE_MARKS: (
        "rt, rp, rtc, .pagenum, .pageno, .x-ebookmaker-pageno, .footnote-ref, .footnote-backref, "
        f".fnanchor, sup.reference, {_build_role_selector('noteref', 'backlink', 'pagebreak')}"
    ),
}
_FOOTNOTE_MARK = re.compile(r"(?P<plain>\w{1,3})|[*†‡§↩\ufe0e]+|\[\w{1,4}\]")
_BLOCK_TAG = re.compile(
    r"address|article|blockquote|caption|center|details|div|d[dlt]|figcaption|figure|h[1-6r]"
    r"|header|li|main|[ou]l|p|pre|section|summary|table|tr"
)
# An HTML parser reads XHTML's <title/> as a start tag, and a CDATA section as a comment.
_SELF_CLOSED = re.compile(r"<(?!br\b)(\w++)(\s[^<>]*)?/>", re.IGNORECASE)
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)


def parse_html(source: str, name: str) -> LexborHTMLParser:
    source = _CDATA.sub(lambda match: html.escape(match[1]), source)
    source = _SELF_CLOSED.sub(r"<\1\2></\1>", source)
    _check_nesting_depth(name, source)
    return LexborHTMLParser(source)


def read_html(
    source: str,
    log: RemovalLog,
    *,
    excluded_selectors: Mapping[RemovalReason, str] = _EXCLUDED_SELECTORS,
    preserves_newlines: bool = False,
) -> list[Block]:
    """Return the visible text of `source`, without the default and the `excluded_selectors`."""
    page = parse_html(source, log.source)
    _remove_nodes(page.css(f":is({_NON_TEXT_SELECTOR})"))
    for reason, selector in (_EXCLUDED_SELECTORS | dict(excluded_selectors)).items():
        nodes = page.css(f":is({selector}):not(html, body[style], body[hidden])")
        if reason is RemovalReason.REFERENCE_MARKS:
            nodes += filter(None, map(_find_footnote_mark, page.css("a[href*='#']")))
        log.record(reason, _remove_nodes(nodes))
    if not (root := page.body):
        return []
    if len(mains := [node for node in root.css("main") if node.text(strip=True)]) == 1:
        mains[0].decompose(recursive=False)
        log.record(RemovalReason.PAGE_NAVIGATION, " ".join(root.text().split()))
        root = mains[0]
    blocks = map(_collapse_white_space, _build_blocks(root, preserves_newlines))
    return [block for block in blocks if block.lines]


def _find_footnote_mark(link: LexborNode) -> LexborNode | None:
    """Return the node to remove if `link` is a footnote mark: a superscript or a symbol."""
    mark = _FOOTNOTE_MARK.fullmatch(link.text(strip=True))
    if mark and link.parent and link.parent.tag == "sup":
        return link.parent if link.parent.text(strip=True).strip("[]()") == mark[0] else link
    return link if mark and (not mark["plain"] or link.css_first("sup")) else None


def _remove_nodes(nodes: list[LexborNode]) -> str:
    """Remove `nodes` from their tree, and return their text, one line each."""
    texts = []
    for node in reversed(nodes):  # innermost first, so that no text is returned twice
        texts.append(" ".join(node.text().split()))
        node.decompose(recursive=False)
    return "\n".join(filter(None, reversed(texts)))


def _build_blocks(root: LexborNode, preserves_newlines: bool) -> list[Block]:
    # Some pages end every line of their prose with <br>, and there it is only wrapping.
    is_hard_wrapped = len(root.css("br")) > 3 * len(root.css("p")) + 10 and not preserves_newlines
    newline, builder = "\n" if preserves_newlines else " ", BlockBuilder()
    # Indent nested list items, so that an outline is not detected as a list and shuffled.
    for node in root.css("li > * > li > * > li, li > * > li > * > li > p"):
        (node.first_child or node).insert_before("\xa0\xa0")
    for node in root.css("br" if is_hard_wrapped else "pre br"):
        node.replace_with("\u2028")  # Unicode's line separator, which is not collapsed
    for node, is_start in _traverse_tree(root):
        if _BLOCK_TAG.fullmatch(node.tag or ""):
            builder.end_block(has_margins=True)
        match node.tag, is_start:
            case "-text", True:
                builder.write((node.text_content or "").replace("\n", newline))
            case "pre", True:
                builder.write(node.text().expandtabs(4).replace(" ", "\xa0"))
            case "br", True:
                builder.end_line()
            case (("td" | "th"), False):
                builder.write(" ")
    return builder.finish()


def _traverse_tree(root: LexborNode) -> Iterator[tuple[LexborNode, bool]]:
    """Yield each node with True before its children, and an element with False after them."""
    stack = [(root, True)]
    while stack:
        node, is_start = stack.pop()
        yield node, is_start
        if is_start and node.tag != "-text":
            children = [] if node.tag == "pre" else [*node.iter(include_text=True)]
            stack += [(node, False), *((child, True) for child in reversed(children))]


def _collapse_white_space(block: Block) -> Block:
    """Collapse the white space in `block` as a browser does, and drop its empty outer lines."""
    collapsed = (
        collapse_spaces(line.replace("\t", " ")).replace("\u2028", "\n") for line in block.lines
    )
    lines = [line.replace(" \n", "\n").replace("\n ", "\n").strip(" \n") for line in collapsed]
    indices = [index for index, line in enumerate(lines) if line.strip()] or [0, -1]
    return Block(lines[indices[0] : indices[-1] + 1])


def _check_nesting_depth(name: str, source: str) -> None:
    """Raise `UnreadableError` if `source` nests elements deeper than `MAX_NESTING_DEPTH`.

    The parser scans its stack of open elements at every tag, so deep nesting takes quadratic time.
    This function simulates that stack, including the end tags that HTML makes optional.
    """
    if source.count("<") <= MAX_NESTING_DEPTH:
        return
    stack: list[str] = []
    block_indices: list[int] = []  # positions in `stack` of the elements that are not inline
    open_counts: Counter[str] = Counter()

    def close_element(tag: str) -> None:
        target_count = open_counts[tag] - 1
        while 0 <= target_count < open_counts[tag]:
            open_counts[stack.pop()] -= 1
        while block_indices and block_indices[-1] >= len(stack):
            block_indices.pop()

    for match in _TAG.finditer(source):
        tag = (match[2] or "").lower()
        if match[1] or tag == "a":  # a link implicitly closes an open link
            close_element(tag)
        if match[1] or not tag or tag in _VOID_TAGS:
            continue
        while (
            tag in _OPTIONAL_END_TAGS
            and block_indices
            and stack[block_indices[-1]] in _OPTIONAL_END_TAGS
        ):
            close_element(stack[block_indices[-1]])
        if tag not in _INLINE_TAGS:
            block_indices.append(len(stack))
        stack.append(tag)
        open_counts[tag] += 1
        if len(stack) > MAX_NESTING_DEPTH:
            raise UnreadableError(
                name,
                f"its HTML tags are nested more than {MAX_NESTING_DEPTH:,} deep. "
                "Open it in a browser, and copy its text from there.",
            )
