import pytest

TEXT = "“Déjà parti”, dit-elle.\n\nIL APPARAÎT\n\nÇa ne fait rien — l’été est là.\n\n"


@pytest.mark.parametrize("encoding", ["latin-1", "mac-roman", "cp437"])
def test_mojibake_is_repaired(read_file, get_prose, encoding):
    garbled = TEXT.encode().decode(encoding)
    result = read_file("a.txt", get_prose(0, 50) + garbled + "Un café.")
    assert result.text == get_prose(0, 50) + TEXT + "Un café.\n\n"


@pytest.mark.parametrize(
    "text",
    [TEXT, "Её «ёж» ушёл…\n\n", "NÃO, IRMÃ! “CAFÉ” ½–¾ &amp; ﬁn，ＯＫ\n\n", "Těžší PĚŠKY\n\n"],
)
def test_correct_text_is_unchanged(read_file, text):
    assert read_file("a.txt", text).text == text


def test_accented_capital_before_a_quote_is_unchanged(read_file):
    text = "Ela disse «IRMÃ» e não voltou até de manhã, já sem pão.\n\n"
    assert read_file("a.txt", text).text == text


def test_pasted_text_is_repaired(read_text):
    assert read_text(TEXT.encode().decode("mac-roman")).text == TEXT
