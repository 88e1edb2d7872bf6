import errno
import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import UserError
from engine.store.manuscript import Manuscript, prepare_destination, read_manuscript
from tests.engine.training.test_faults import limit_file_size, requires_posix

TEXT = "Zoë’s café was “closed” all winter.\r\n\x0cA second page, déjà vu.\n\tThe end.  "
LINES = st.text("ab \t\r\n\x0c\x07\u2028é", max_size=30)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_save_changes_only_the_edited_bytes(tmp_path, encoding):
    path = tmp_path / "novel.txt"
    path.write_bytes((TEXT * 9).encode(encoding))
    manuscript = read_manuscript(path)
    manuscript.save(manuscript.text.replace("winter", "summer", 1))
    assert path.read_bytes() == (TEXT * 9).replace("winter", "summer", 1).encode(encoding)


@given(LINES, st.text("ab \n", max_size=30))
def test_save_round_trips_any_text(tmp_path_factory, original, edited):
    manuscript = Manuscript(tmp_path_factory.getbasetemp() / "any.txt", original.encode())
    assert manuscript.save(manuscript.text).data == manuscript.data
    assert manuscript.save(edited).text == edited


@pytest.mark.skipif(sys.platform == "win32", reason="links and modes")
def test_save_preserves_a_symlink_and_the_file_mode(tmp_path):
    (path := tmp_path / "novel.txt").write_text("Plain ASCII.")
    path.chmod(0o664)
    (link := tmp_path / "link.txt").symlink_to(path)
    read_manuscript(link).save("猫")
    assert link.is_symlink() and path.read_text("utf-8") == "猫"
    assert path.stat().st_mode & 0o777 == 0o664


def test_unsupported_text_or_file_is_rejected(tmp_path):
    (path := tmp_path / "novel.txt").write_bytes(original := (TEXT * 9).encode("cp1252"))
    with pytest.raises(UserError, match="has no '猫'"):
        read_manuscript(path).save("猫")
    assert path.read_bytes() == original
    for data, cause in ((b"PK\x03\x04word", "not plain text"), (b"a" * 5_000_001, "up to 5.0 MB")):
        path.write_bytes(data)
        with pytest.raises(UserError, match=cause):
            read_manuscript(path)


@requires_posix
def test_saving_keeps_hard_links(tmp_path):
    (path := tmp_path / "novel.txt").write_text("A long first version.")
    (link := tmp_path / "link.txt").hardlink_to(path)
    read_manuscript(path).save("Shorter.")
    assert link.samefile(path) and link.read_text() == "Shorter."


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="chown needs root")
@pytest.mark.parametrize("can_chown", [True, False])
def test_saving_keeps_the_owner_and_the_group(tmp_path, monkeypatch, can_chown):
    def raise_permission_error(*_, **__):
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))

    (path := tmp_path / "novel.txt").write_text("Old.")
    os.chown(path, 1234, 5678)
    os.utime(path, (1, 1))
    if not can_chown:
        monkeypatch.setattr(os, "chown", raise_permission_error)
    read_manuscript(path).save("New.")
    status = path.stat()
    assert (path.read_text(), status.st_uid, status.st_gid) == ("New.", 1234, 5678)
    assert status.st_mtime > 1


@requires_posix
@pytest.mark.parametrize("has_hard_link", [True, False])
def test_full_disk_leaves_the_file_intact_and_names_it(tmp_path, has_hard_link):
    (path := tmp_path / "novel.txt").write_text("Old.")
    if has_hard_link:
        (tmp_path / "link.txt").hardlink_to(path)
    manuscript = read_manuscript(path)
    with pytest.raises(OSError) as raised, limit_file_size():
        manuscript.save("New. " * 1000)
    assert (str(raised.value.filename), raised.value.errno) == (str(path), errno.EFBIG)
    assert path.read_text() == "Old."


@requires_posix
def test_new_file_gets_the_mode_of_the_umask(tmp_path):
    (reference := tmp_path / "reference.txt").touch()
    assert Manuscript(tmp_path / "new.txt").save("Text.").path.stat().st_mode == (
        reference.stat().st_mode
    )


def make_script(speech_count):
    """Return a script whose lines all repeat, with mixed line ends."""
    return "".join(
        f"SPEAKER {index % 150}\r\nLine {index % 211}.\n\r\n" for index in range(speech_count)
    )


def count_executed_lines(function, *arguments):
    line_count = 0

    def trace(frame, event, argument):
        nonlocal line_count
        line_count += event == "line"
        return trace

    previous_trace = sys.gettrace()
    sys.settrace(trace)
    try:
        function(*arguments)
    finally:
        sys.settrace(previous_trace)
    return line_count


def test_saving_is_linear_with_edits_at_both_ends(tmp_path):
    line_counts = []
    for speech_count in (500, 5000):
        script = make_script(speech_count)
        manuscript = Manuscript(tmp_path / "script.txt", script.encode())
        edited = f"Title\n{manuscript.text}The end"
        line_counts.append(count_executed_lines(manuscript.save, edited))
        assert manuscript.path.read_bytes() == f"Title\r\n{script}The end".encode()
    assert line_counts[1] < 11 * line_counts[0]


def test_moved_and_repeated_lines_keep_their_bytes(tmp_path):
    first, second = "One\x07\nsame\nsame\r\n", "Two\r\nsame\r\nsame\n"
    manuscript = Manuscript(tmp_path / "novel.txt", f"{first}{second}End\r\n".encode())
    saved = manuscript.save("Two\nsame\nsame\nOne\nsame\nsame\nEnd\n")
    assert saved.data == f"{second}{first}End\r\n".encode()


def test_empty_line_after_a_carriage_return_is_not_merged_into_it(tmp_path):
    assert Manuscript(tmp_path / "a.txt", b"a\rb\n").save("a\n\n").text == "a\n\n"


@pytest.mark.parametrize(("addition", "encoding"), [("é", "cp1252"), ("猫", "utf-8")])
def test_copy_keeps_the_line_ends_and_if_possible_the_encoding(tmp_path, addition, encoding):
    source = Manuscript(tmp_path / "novel.txt", "Zoë\r\n".encode("cp1252"), "cp1252")
    text = f"{source.text}{addition}\n"
    copy = prepare_destination(tmp_path / "copy.txt", text, source).save(text)
    assert copy.path.read_bytes() == f"Zoë\r\n{addition}\r\n".encode(encoding)
