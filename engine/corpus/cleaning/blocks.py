"""Serialize the blocks of a formatted document."""

from collections.abc import Sequence

from engine.corpus.cleaning.unwrapping import unwrap_paragraph
from engine.corpus.documents import Block, Text, join_blocks
from engine.corpus.structure.detection import detect_layout
from engine.layout import Layout


def render_blocks(blocks: Sequence[Block], layout: Layout | None) -> Text:
    """Return `blocks` as text in `layout`, which is detected if it is None.

    Prose has a blank line after every block. Otherwise, blocks that are not spaced are lines.
    """
    text = join_blocks(blocks)
    layout = layout or detect_layout(text)
    if layout is Layout.PROSE:
        paragraphs = (paragraph for block in blocks for paragraph in unwrap_paragraph(block.lines))
        text = layout.join_segments(filter(None, paragraphs))
    return Text(text, layout, is_unwrapped=True)
