from engine.corpus import Removal, RemovalReason
from tui.corpus.removals import format_removals


def test_passages_of_one_source_and_reason_share_a_heading():
    removals = [Removal("[b]a.txt", RemovalReason.REPOSTS, text) for text in ("[red]one", "two")]
    assert [content.plain for content in format_removals(removals)] == [
        "Removed from [b]a.txt: reposts\n[red]one\ntwo"
    ]


def test_long_passage_is_truncated_with_a_note():
    excerpt, note = format_removals([Removal("a.txt", RemovalReason.REPOSTS, "word " * 1000)])
    assert len(excerpt.plain) < 1000
    assert "--removed" in note.plain
