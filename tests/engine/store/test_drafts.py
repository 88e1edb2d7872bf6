import pytest

from engine.store.drafts import Draft

STORY = "The miller sold the gate, and nobody mended it."


def test_draft_stores_a_version_for_a_large_deletion_but_not_for_each_key():
    draft = Draft()
    for end in range(1, len(STORY) + 1):
        draft.save(STORY[:end])
    draft.save("The miller it.")
    assert set(draft.list_other_versions()) == {"T", STORY}


def test_draft_version_count_is_limited(monkeypatch):
    monkeypatch.setattr("engine.store.drafts._MAX_VERSION_COUNT", 3)
    draft = Draft()
    for letter in "abcdef":
        draft.save(letter)
    assert len(draft.list_other_versions()) == 3


def test_failed_metadata_write_never_pairs_a_text_with_the_old_metadata(monkeypatch):
    def write_text_only(path, data):
        if path.suffix != ".txt":
            raise OSError("disk full")
        path.write_bytes(data)

    draft = Draft()
    draft.save("First book.", metadata=b"first")
    monkeypatch.setattr("engine.store.drafts.write_atomically", write_text_only)
    monkeypatch.setattr("engine.store.drafts.store_text", lambda *_: None)
    with pytest.raises(OSError, match="disk full"):
        draft.save("Second book.", metadata=b"second")
    draft.close()
    reopened = Draft()
    assert (reopened.text, reopened.metadata) == ("Second book.", b"")
