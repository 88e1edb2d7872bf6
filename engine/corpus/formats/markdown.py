"""Extract the visible text of Markdown, including the extensions of Obsidian and GitHub."""

import html
import re
from collections.abc import Collection
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from engine.corpus.context import RemovalLog, UnreadableError
from engine.corpus.documents import Block
from engine.corpus.formats.html import read_html
from engine.corpus.removals import RemovalReason

MAX_NESTING_DEPTH = 50  # of lists and block quotes
# A list and its item are a level each; the parser drops deeper tokens.
_MAX_TOKEN_LEVEL = 2 * MAX_NESTING_DEPTH + 1

_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)\n[\w-]+ ?[:=].*?\n\1\n", re.DOTALL)
# Obsidian's extensions, some shared by GitHub. Code is matched first, so that it stays unchanged.
_EXTENSION_SYNTAX = re.compile(
    r"""
    (?P<code>
        ^[ \t>]*+(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?s:.*?)(?:^[ \t>]*+(?P=fence)|\Z)
        | (?<=\n\n)(?:(?:[ ]{4}|\t)(?![ \t]*[-*+\d]).*\n)+
        | (?<!`)(?P<ticks>`++).{1,500}?(?P=ticks)
        | \\.
    )
    | (?<!\d)%%(?P<comment>(?s:.*?))%%
    | !\[\[[^\[\]\n]+\]\]
    | (?<![A-Za-z\d)\]])\[\[(?:[^\[\]|\n]*\|)?\#?(?P<link>[^\[\]\n]+?)(?:\#\^[\w-]+)?\]\](?!\()
    | (?<![A-Za-z\d=])==(?P<highlight>[^\s=](?:[^=\n]*[^\s=])?)==
    | [ ]\^[a-z\d]{6}$
    | (?:(?<=>[ ])|(?<=>))\[![\w-]+\][-+]?
    | (?<=[-*+][ ])\[[ xX]\][ ]
    """,
    re.VERBOSE | re.MULTILINE,
)
_TAG = re.compile(r"<(/?)([a-z][a-z\d-]*+)(?:\s[^<>]*+|/)?>", re.IGNORECASE)
_CELL_END = re.compile(r"(</t[dh]>)\n")  # the line feed would divide the row
_RAW_BLOCK_START = re.compile(r"<(script|style|pre|textarea)\b|<!--|<\?", re.IGNORECASE)
# Tags that hide no text if they are never closed.
_SAFE_UNCLOSED_TAG = re.compile(
    r"[abipsu]|blockquote|br|center|code|d[dlt]|details|div|em|font|h[1-6r]|img|input|li|[ou]l"
    r"|pre|small|source|span|strong|su[bp]|summary|t[dhr]|table|tbody|thead|wbr"
)
# GitHub renders these tags literally, closed or not.
_GITHUB_FILTERED_TAGS = {
    *("iframe", "noembed", "noframes", "plaintext"),
    *("script", "style", "textarea", "title"),
}


def read_markdown(source: str, log: RemovalLog) -> list[Block]:
    def render_extension(match: re.Match[str]) -> str:
        log.record(RemovalReason.ANNOTATIONS, match["comment"] or "")
        return match["code"] or match["highlight"] or (match["link"] or "").replace("#", " > ")

    source = log.remove_matches(RemovalReason.HIDDEN_TEXT, source, _FRONT_MATTER)
    source = _EXTENSION_SYNTAX.sub(render_extension, source)
    source = source.replace("\0", "")  # CommonMark would render it as U+FFFD
    parser, environment = _build_parser(source), dict[str, object]()
    tokens = parser.parse(source, environment)
    if any(token.level >= _MAX_TOKEN_LEVEL and token.nesting > 0 for token in tokens):
        raise UnreadableError(
            log.source,
            f"its lists or quotes are nested more than {MAX_NESTING_DEPTH} deep. "
            "Flatten them, or rename it to .txt to read it as plain text.",
        )
    _escape_unpaired_tokens(tokens)
    _restore_rules(tokens, source.split("\n"))
    rendered = parser.renderer.render(tokens, parser.options, environment)
    return read_html(_CELL_END.sub(r"\1", rendered), log, preserves_newlines=True)


def _build_parser(source: str) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_TOKEN_LEVEL + 1})
    parser.enable(["table", "strikethrough"]).use(footnote_plugin, inline=False, move_to_end=False)
    for edge in ("open", "close"):  # an unmoved footnote has no default render rule
        parser.add_render_rule(f"footnote_reference_{edge}", lambda *_: "")

    @cache
    def find_last_line(end: str) -> int:
        before, separator, _ = source.lower().rpartition(end)
        return before.count("\n") if separator else -1

    def parse_closed_html_block(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
        """Reject an unclosed script or comment, which would consume the rest of the file."""
        if opener := _RAW_BLOCK_START.match(state.src, state.bMarks[line] + state.tShift[line]):
            end = {"<!--": "-->", "<?": "?>"}.get(opener[0]) or f"</{opener[1].lower()}>"
            if find_last_line(end) < line:
                return False
        return html_block(state, line, end_line, silent)

    parser.block.ruler.at(
        "html_block", parse_closed_html_block, {"alt": ["paragraph", "reference", "blockquote"]}
    )
    # For inline parsing a low limit loses no text, and each "[" costs time in proportion to it.
    parser.core.ruler.before("inline", "shallow", lambda _: parser.options.update(maxNesting=20))
    return parser


def _restore_rules(tokens: list[Token], lines: list[str]) -> None:
    """Render each rule as it was typed, since it may separate scenes or items."""
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        # Markdown takes a rule directly below a stanza for the underline of a heading.
        is_underline = token.type == "heading_open" and token.markup == "-" and end - start > 2
        if token.type == "hr" or is_underline:
            content = f"</h2><p>{html.escape(lines[end - 1].lstrip(' >'))}</p>"
            tokens[index + 2 if is_underline else index] = Token(
                "html_block", "", 0, content=content
            )


def _escape_unpaired_tokens(tokens: list[Token]) -> None:
    """Escape unpaired tags, which are words in angle brackets and must hide no text."""
    paired = _find_paired_tags(
        "".join(token.content for token in tokens if token.type == "html_block")
    )
    for token in tokens:
        if token.type == "html_block":
            token.content = _escape_unpaired_tags(token.content, paired)
        elif tags := [child for child in token.children or () if child.type == "html_inline"]:
            inline_paired = (
                _find_paired_tags("".join(tag.content for tag in tags)) - _GITHUB_FILTERED_TAGS
            )
            for tag in tags:
                tag.content = _escape_unpaired_tags(tag.content, inline_paired)


def _find_paired_tags(markup: str) -> set[str]:
    tags = {(slash, name.lower()) for slash, name in _TAG.findall(markup)}
    return {name for slash, name in tags if slash and ("", name) in tags}


def _escape_unpaired_tags(markup: str, paired: Collection[str]) -> str:
    def escape(tag: re.Match[str]) -> str:
        name = tag[2].lower()
        is_markup = name in paired or _SAFE_UNCLOSED_TAG.fullmatch(name) or tag[0].endswith("/>")
        return tag[0] if is_markup else html.escape(tag[0])

    closed, end, rest = _TAG.sub(escape, markup).rpartition("-->")
    return closed + end + rest.replace("<!--", "&lt;!--")
