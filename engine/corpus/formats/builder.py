"""Assemble blocks from the stream of text and breaks that a reader finds."""

from engine.corpus.documents import Block


class BlockBuilder:
    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._lines: list[list[str]] = [[]]  # the fragments of each line of the open block

    def write(self, text: str) -> None:
        self._lines[-1].append(text)

    def end_line(self) -> None:
        self._lines.append([])

    def end_block(self, has_margins: bool) -> None:
        self._blocks.append(Block([*map("".join, self._lines)], has_margins))
        self._lines = [[]]

    def finish(self) -> list[Block]:
        if any(self._lines):
            self.end_block(has_margins=False)
        return self._blocks
