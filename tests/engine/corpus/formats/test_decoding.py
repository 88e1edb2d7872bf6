import unicodedata

import pytest

from engine.corpus.formats.decoding import decode_text
from engine.errors import UserError

FRENCH = (
    "Le bac était déjà parti quand nous sommes arrivés à la rivière. Il a fallu dîner près du "
    "château, où l'aubergiste nous a préparé une crème brûlée très légère.\n\n"
)
RUSSIAN = (
    "Паром уже ушёл, когда мы приехали к реке. Пришлось ужинать в маленькой гостинице, где "
    "хозяйка долго рассказывала нам о своей молодости и о прежних временах.\n\n"
)
JAPANESE = (
    "川に着いたとき、渡し船はもう出ていた。私たちは小さな宿で夕食をとり、昔の話を聞いた。\n\n"
)
CHINESE = "我们到河边的时候，渡船已经开走了。我们只好在一家小旅馆里吃晚饭，听主人讲过去的故事。\n\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((FRENCH, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "latin-1")),
        (FRENCH.replace("'", "’"), "cp1252"),
        *((RUSSIAN, name) for name in ("cp1251", "koi8-r")),
        *((JAPANESE, name) for name in ("shift_jis", "euc-jp")),
        (CHINESE, "gb18030"),
    ],
    ids=lambda value: value[:9],
)
def test_any_encoding_gives_the_same_text(read_file, text, encoding):
    assert read_file("a.txt", text.encode(encoding)).text == text


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_line_ends_and_decomposed_accents_give_the_same_text(read_file, line_end):
    saved = unicodedata.normalize("NFD", FRENCH + RUSSIAN).replace("\n", line_end)
    assert read_file("a.txt", saved).text == FRENCH + RUSSIAN


def test_decode_text_returns_normalized_text_and_the_encoding():
    assert decode_text("a", b"one\r\ntwo") == ("one\ntwo", "ascii", False)
    assert decode_text("a", b"\xdeule", "cp1254") == ("Şule", "cp1254", False)


def test_late_first_non_ascii_byte_is_detected(read_file, get_prose):
    text = get_prose() * 4 + FRENCH
    assert read_file("a.txt", text.encode("cp1252"), raw=True).text == text


def test_explicit_encoding_overrides_detection(read_file):
    result = read_file("a.txt", "Şule".encode("cp1254"), encoding="cp1254")
    assert (result.text, result.report.encodings) == ("Şule\n\n", ("cp1254",))
    with pytest.raises(UserError, match=r"a\.txt: this is not valid utf-8"):
        read_file("a.txt", FRENCH.encode("latin-1"), encoding="utf-8")
    with pytest.raises(UserError, match="no text encoding named 'morse'"):
        read_file("a.txt", "Words.", encoding="morse")


def test_low_confidence_detection_is_reported(read_file):
    assert "is a guess" in read_file("a.txt", b"Zo\xeb\nAnna\n").report.advice[0]


@pytest.mark.parametrize("text", [FRENCH, "It’s late.\n\n"], ids=["French", "English"])
def test_western_utf8_with_a_stray_byte_is_repaired(read_file, get_prose, text):
    text = get_prose(0, 2) + text
    data = text.encode() + b"caf\xe9 " + "isn’t open\n".encode()
    assert read_file("a.txt", data).text == f"{text}café isn’t open\n\n"


@pytest.mark.parametrize("text", [RUSSIAN, JAPANESE, CHINESE], ids=["ru", "ja", "zh"])
def test_other_utf8_with_a_stray_byte_is_refused_with_its_line(read_file, text):
    data = text.encode() * 3 + b"caf\xe9 au lait\n"
    with pytest.raises(UserError, match=r"a\.txt: this is not valid utf-8 at line 7"):
        read_file("a.txt", data)


def test_irreparable_mojibake_is_refused_unless_raw(read_file):
    garbled = (RUSSIAN * 3).encode("cp1251").decode(errors="replace")
    with pytest.raises(UserError, match="garbled beyond repair"):
        read_file("a.txt", garbled)
    assert read_file("a.txt", garbled, raw=True).text == garbled


def test_single_symbol_is_not_detected_as_a_rare_encoding(read_file, get_prose):
    for start in range(0, 40, 4):
        text = get_prose(start, start + 4) + "Add ½ a cup.\n\n"
        assert read_file("a.txt", text.encode("cp1252")).text == text


def test_latin_names_in_windows_1252_keep_their_accents(read_file):
    stems = "Allo Brachio Carno Diplo Gallo Hadro Iguano Lambeo Maia Ovi Plateo Stego Tarbo Peña"
    text = "".join(f"{stem}{end}\n" for stem in stems.split() for end in ("saurus", "raptor"))
    assert read_file("a.txt", text.encode("cp1252")).text == text
