"""The tree of sources, with a checkbox for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, override

from rich.style import Style
from rich.text import Text
from textual.binding import BindingType
from textual.message import Message
from textual.widgets import Tree
from textual.widgets.tree import TreeNode

from engine.corpus import (
    DEFAULT_SOURCES,
    CatalogueCollection,
    CatalogueEntry,
    Source,
    TextSource,
    get_catalogue,
)
from engine.errors import UserError
from engine.sanitize import sanitize_label
from tui.actions import build_bindings
from tui.dialogs.files import choose_directory, choose_file
from tui.dialogs.questions import InputDialog
from tui.formatting import format_size
from tui.workers import exclusive_worker


@dataclass
class SourceRow:
    label: str
    source: Source | None = None  # a collection's source stands for all of its entries
    note: str = ""
    is_checked: bool = False
    action: str = ""  # for a row that is a button


Node = TreeNode[SourceRow]


def _add_collection(root: Node, collection: CatalogueCollection) -> None:
    branch = root.add("", SourceRow(collection.label, collection.source))
    subgroups = {"": branch}
    for entry in collection.entries:
        if (name := _get_subgroup_name(entry)) not in subgroups:
            subgroups[name] = branch.expand().add("", SourceRow(name))
        subgroups[name].add_leaf("", SourceRow(entry.label, entry.source, _format_size_note(entry)))


def _get_subgroup_name(entry: CatalogueEntry) -> str:
    """Group the fifty entries of the speeches, which would otherwise fill the tree."""
    if not entry.source.startswith(f"{DEFAULT_SOURCES[0]}:"):
        return ""
    return "Earlier years" if entry.label[0].isdigit() else "By president"


def _format_size_note(entry: CatalogueEntry) -> str:
    return "↓ " * entry.needs_download + format_size(entry.size)


def _make_user_row(source: Source) -> SourceRow:
    if isinstance(source, TextSource):
        return SourceRow(source.name, source, format_size(len(source.text)))
    return SourceRow(sanitize_label(Path(source).name or source), source)


def _walk_descendants(node: Node) -> Iterator[Node]:
    for child in node.children:
        yield child
        yield from _walk_descendants(child)


def _get_depth(node: Node) -> int:
    return 1 + _get_depth(node.parent) if node.parent else -1


def _get_checkable_rows(node: Node) -> list[SourceRow]:
    """Return the leaf rows with a source at or under `node`."""
    leaves = (
        descendant.data
        for descendant in (node, *_walk_descendants(node))
        if not descendant.children
    )
    return [row for row in leaves if row and row.source]


def _get_checked_sources(node: Node) -> Iterator[Source]:
    """Yield the checked sources under `node`. A fully checked collection is one source."""
    if node.data and node.data.source and all(row.is_checked for row in _get_checkable_rows(node)):
        yield node.data.source
    else:
        for child in node.children:
            yield from _get_checked_sources(child)


class SourceTree(Tree[SourceRow]):
    DEFAULT_CSS = """
    SourceTree, SourceTree:focus {
        height: 1fr;
        min-height: 3;
        background: $background;
        background-tint: transparent;
        overflow-x: hidden;
        scrollbar-gutter: stable;
    }
    SourceTree:blur > .tree--cursor { background: transparent; text-style: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = build_bindings("focus", "sources")

    class Changed(Message):
        pass

    def __init__(self) -> None:
        super().__init__("", id="sources")
        self.show_root = self.show_guides = self.auto_expand = False
        self.guide_depth = 2
        self._user_node = self.root.add("", SourceRow("Your files"), expand=True)
        self._button_nodes = [
            self._user_node.add_leaf("", SourceRow(f"Add a {kind}…", action=f"add_{kind}"))
            for kind in ("file", "folder")
        ]
        for collection in get_catalogue():
            _add_collection(self.root, collection)

    @property
    def sources(self) -> list[Source]:
        return list(_get_checked_sources(self.root))

    def set_checked(self, sources: Sequence[Source], is_checked: bool = True) -> None:
        """Check or uncheck `sources`. Those that are not in the tree are added as user files."""
        nodes_by_source = {
            node.data.source: node for node in _walk_descendants(self.root) if node.data
        }
        for source in sources:
            if source not in nodes_by_source:
                first_button = self._button_nodes[0]
                nodes_by_source[source] = self._user_node.expand().add_leaf(
                    "", _make_user_row(source), before=first_button
                )
            for row in _get_checkable_rows(nodes_by_source[source]):
                row.is_checked = is_checked
        self._redraw()
        self.post_message(self.Changed())

    def refresh_download_notes(self) -> None:
        notes = {
            entry.source: _format_size_note(entry)
            for collection in get_catalogue()
            for entry in collection.entries
        }
        for row in _get_checkable_rows(self.root):
            row.note = notes.get(row.source, row.note) if isinstance(row.source, str) else row.note
        self._redraw()

    def add_user_sources(self, sources: Sequence[Source]) -> None:
        self.set_checked(DEFAULT_SOURCES, False)
        self.set_checked(sources)
        self.scroll_to(y=max(0, len(self._user_node.children) - 4), animate=False)

    def _redraw(self) -> None:
        for node in _walk_descendants(self.root):
            node.refresh()

    def on_resize(self) -> None:
        self._redraw()

    def on_focus(self) -> None:
        self.cursor_line = max(0, self.cursor_line)

    @override
    def render_label(self, node: Node, base_style: Style, style: Style) -> Text:
        row = node.data or SourceRow("")
        inset = "  " if self.size.width > 28 else ""
        arrow = ("▾ " if node.is_expanded else "▸ ") if node.allow_expand else inset
        leaf_states = {leaf.is_checked for leaf in _get_checkable_rows(node)}
        box = "[-] " if len(leaf_states) > 1 else "[x] " if True in leaf_states else "[ ] "
        mark = "+ " if row.action else box if row.source else ""
        count = sum(leaf.is_checked for leaf in _get_checkable_rows(node))
        note = f"{count} ticked" if count and not (row.source or node.is_expanded) else row.note
        indent = self.guide_depth * _get_depth(node)
        available_width = max(8, self.size.width - 1 - indent - len(arrow))
        label = Text(mark + row.label, style + Style(bold=True in leaf_states or None))
        note = f" {note}" if label.cell_len + len(note) < available_width else ""
        label.truncate(available_width - len(note), overflow="ellipsis", pad=True)
        toggle = base_style + Style.from_meta({"toggle": True})
        return Text.assemble((arrow, toggle), label, (note, style + Style(dim=True)))

    async def on_tree_node_selected(self, event: Tree.NodeSelected[SourceRow]) -> None:
        node, row = event.node, event.node.data
        if row and row.action:
            await self.screen.run_action(f"do({row.action!r})")
        elif row and row.source:
            self.set_checked(
                [row.source], not all(leaf.is_checked for leaf in _get_checkable_rows(node))
            )
        else:
            node.toggle()

    def action_tick(self) -> None:
        self.action_select_cursor()

    def action_unfold(self) -> None:
        if self.cursor_node and self.cursor_node.allow_expand:
            self.cursor_node.expand()

    def action_fold(self) -> None:
        node = self.cursor_node
        if node and node.allow_expand and node.is_expanded:
            node.collapse()
        elif node and node.parent is not self.root:
            self.action_cursor_parent()

    @exclusive_worker
    async def action_add_file(self) -> None:
        if path := await choose_file(self.app, "Add a file"):
            self.add_user_sources([str(path)])

    @exclusive_worker
    async def action_add_folder(self) -> None:
        if path := await choose_directory(self.app, "Add a folder"):
            self.add_user_sources([str(path)])

    @exclusive_worker
    async def action_add_book(self) -> None:
        text = "Its number at Project Gutenberg, such as 1342 for Pride and Prejudice."
        if source := await self.app.push_screen_wait(
            InputDialog("Add a book", text, "", _parse_book_number)
        ):
            self.add_user_sources([source])


def _parse_book_number(text: str) -> str:
    if not (number := text.removeprefix("gutenberg:")).isdecimal():
        raise UserError("A book's number has only digits. It ends the address of the book's page.")
    return f"gutenberg:{number}"
