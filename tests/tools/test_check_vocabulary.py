import pytest

from tools.check_vocabulary import find_violations


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def status(): ...", "begin with a verb"),
        ("def _draw(): ...", "add a noun"),
        ("def save_model(outputFolder): ...", "write directory for 'folder'"),
        ("_MOST_ROWS = 1", "write max for 'most'"),
        ("[one for one in rows]", "name what it holds"),
        ("self._wanted = 1", "write expected"),
    ],
)
def test_a_violation_is_reported_with_its_line(source, expected):
    [(line_number, message)] = find_violations(f"\n{source}")
    assert line_number == 2
    assert expected in message


@pytest.mark.parametrize(
    "source",
    [
        "def get_status(): ...",
        "class Run:\n  def pause(self): ...",
        "class Run:\n  @property\n  def status(self): ...",
        "def on_mount(self): ...",
        "counts.most_common(1)",
        "one_hot = 1",
    ],
)
def test_conventional_names_are_accepted(source):
    assert list(find_violations(source)) == []
