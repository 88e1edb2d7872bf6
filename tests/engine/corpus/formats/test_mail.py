import mailbox
from email.message import EmailMessage

import pytest

BODY = "The café by the quay is shut.\n\nFrom Monday we meet on the boat."


def make_message(body, **options):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "Ada <ada@example.invalid>", "Plans"
    mail.set_content(body, **options)
    return mail


@pytest.mark.parametrize("transfer", ["8bit", "quoted-printable", "base64"])
@pytest.mark.parametrize("charset", ["utf-8", "latin-1"])
def test_message_body_is_decoded_once(read_file, transfer, charset):
    mail = make_message(BODY, cte=transfer, charset=charset)
    mail.add_alternative("<p>The same again.</p>", subtype="html")
    mail.add_attachment("Minutes of the meeting.", filename="minutes.txt")
    assert read_file("a.eml", bytes(mail).replace(b"\n", b"\r\n")).text == f"{BODY}\n\n"


def test_mbox_is_detected_under_any_file_name(read_file, tmp_path):
    box = mailbox.mbox(tmp_path / "box")
    box.add(make_message(BODY))
    box.add(make_message('<p>Agreed.</p><div class="gmail_quote">Shut.</div>', subtype="html"))
    box.close()
    for name in ("a.mbox", "Sent"):
        assert read_file(name, (tmp_path / "box").read_bytes()).text == f"{BODY}\n\nAgreed.\n\n"


@pytest.mark.parametrize(
    "rest",
    [
        "On Fri, 1 Mar 2024 at 10:00, Ben <\nben@example.invalid> wrote:\n\n> Coming?\n>> Who?",
        "Am 01.03.2024 um 10:00 schrieb Ben:\n> Kommst du?",
        "-----Original Message-----\nFrom: Ben\n\nComing?",
        "________\nFrom: Ben\nSent: Friday\n\nComing?",
        "-- \nAda, harbour master",
    ],
)
def test_quoted_replies_and_signatures_are_removed(read_file, rest):
    result = read_file("a.eml", bytes(make_message(f"Yes, at 10:30\n\n{rest}\n")))
    assert result.text == "Yes, at 10:30\n\n"
    assert list(result.report.removed) == ["quoted replies and signatures"]


def test_inline_replies_are_preserved(read_file):
    mail = make_message("> Coming?\nYes, in 2025.\nBen wrote:\n> When?\nAt ten.\n")
    assert read_file("a.eml", bytes(mail)).text == "Yes, in 2025.\n\nAt ten.\n\n"


def test_flowed_lines_are_joined(read_file):
    mail = make_message("We meet \non the \nboat.\n", params={"format": "flowed"})
    assert read_file("a.eml", bytes(mail)).text == "We meet on the boat.\n\n"
