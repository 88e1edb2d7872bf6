import pytest

from tools.pretraining.filtering import TextFilter

MEASURED = "The ferry left the harbour before dawn, and nobody on the quay had seen it go out.\n"


@pytest.fixture
def text_filter(tmp_path):
    (tmp_path / "story.txt").write_text(MEASURED)
    (tmp_path / "names.txt").write_text("Zephyrodon\nQuillops\n")
    return TextFilter([tmp_path])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Zephyrodon", False),
        ("zephyrodon", False),
        ("Zephyrops", True),
        (f"He wrote: {MEASURED.upper().replace(',', ';')}", False),
        ("The ferry left the harbour at noon, and everybody on the quay waved.", True),
        ("Write to someone@example.org today.", False),
        ("Call (555) 010-4477 today.", False),
        ("See https://example.org for more.", False),
        ("That is bullshit.", False),
        ("Shiitake grow in Scunthorpe.", True),
    ],
)
def test_measured_text_contact_details_and_obscenities_are_rejected(text_filter, text, expected):
    assert text_filter.is_acceptable(text) is expected


def test_a_word_can_be_offensive_in_english_only(text_filter):
    assert text_filter.is_acceptable("Un gato negro.", english=False)
    assert not text_filter.is_acceptable("Un gato negro.", english=True)
