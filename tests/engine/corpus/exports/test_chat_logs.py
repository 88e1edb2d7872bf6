import pytest

from tests.engine.corpus.sample_texts import CONVERSATION, TURNS

TIMESTAMPS = [
    "3/1/24, 9:05\u202fAM - ",
    "01/03/2024, 21:05 - ",
    "01.03.24, 21:05 - ",
    "01.03.24,\xa021:05\xa0–\xa0",
    "2024-03-01 21:05 - ",
    "1/3/24 9:05 p.\xa0m. - ",
    "01-03-2024 21.05 - ",
    "1.3.2024 klo 21.05 - ",
    "01/03/2024 à 21:05 - ",
    "2024/3/1 下午9:05 - ",
    "2024. 3. 1. 오후 9:05 - ",
    "2024년 3월 1일 오후 9:05 - ",
    "١\u200f/٣\u200f/٢٠٢٤، ٩:٠٥ م - ",
    "1 Mar 2024, 21:05 - ",
    "Mar 1, 2024, 9:05 PM - ",
    "[3/1/24, 9:05:33\u202fPM] ",
    "[01.03.24, 21:05:33] ",
    "[2024/03/01 21:05:33] ",
    "[21:05, 01/03/2024] ",
    "01/03/2024, 21:05:33: ",
]


def make_whatsapp_export(timestamp, extras=()):
    lines = [f"{timestamp}{speaker}: {message}" for speaker, message in TURNS]
    return "\r\n".join([*extras, *lines]).replace(" and the tar", "\r\n\r\nand the tar")


@pytest.mark.parametrize("timestamp", TIMESTAMPS)
def test_whatsapp_export_in_any_date_format(read_file, timestamp):
    result = read_file("chat.txt", make_whatsapp_export(timestamp))
    assert (result.corpus.layout, result.text) == ("conversation", CONVERSATION)


def test_android_notices_are_removed(read_text):
    entries = [
        "Ada Wren added you",
        'Bo changed the group name from "Ferry" to "Ferry: the return"',
        "Bo: <Media omitted>",
        "Bo: <Medien ausgeschlossen>",
        "Bo: IMG-20240301-WA0001.jpg (archivo adjunto)",
        "Bo: Tide tables.pdf (file attached)\nTide tables.pdf",
        "Bo: This message was deleted",
        "Bo: null",
        "Bo: ",
        "Bo: IMG-20240301-WA0002.jpg (file attached)\nlook <This message was edited>",
        "Bo: <3",
    ]
    result = read_text(
        make_whatsapp_export(TIMESTAMPS[1], [TIMESTAMPS[1] + entry for entry in entries])
    )
    assert result.text == "Bo: look\nBo: <3\n" + CONVERSATION


def test_ios_notices_are_removed_from_a_zipped_export(read_file, make_zip, get_prose):
    timestamp = "[01.03.24, 21:05:33] "
    extras = [
        f"{timestamp}Fähre: \u200eNachrichten und Anrufe sind Ende-zu-Ende-verschlüsselt.",
        f"\u200e{timestamp}Bo: \u200eBild weggelassen",
        f"\u200e{timestamp}Bo: Tides.pdf • \u200e3 Seiten \u200e<Anhang: 00000012-Tides.pdf>",
        f"\u200e{timestamp}~\u202fCy: look \u200e<attached: 00000013-PHOTO.jpg>",
        f"{timestamp}\u202a+00\xa01234\u202c: soon \u200e<Diese Nachricht wurde bearbeitet.>",
    ]
    archive = make_zip(
        {
            "_chat.txt": make_whatsapp_export(timestamp, extras),
            "a.jpg": b"1",
            "essay.txt": get_prose(0, 9),
        }
    )
    result = read_file("Chat.zip", archive)
    assert result.text == "Cy: look\n+00 1234: soon\n" + CONVERSATION
    assert "essay" in str(result.report.skipped)


def test_chat_that_starts_with_many_notices(read_text):
    joins = [f"{TIMESTAMPS[0]}Guest {n} joined using this group's invite link" for n in range(400)]
    assert (
        read_text("\n".join([*joins, *[make_whatsapp_export(TIMESTAMPS[0])] * 99])).text
        == CONVERSATION * 99
    )


@pytest.mark.parametrize("parts", [("INFO", "WARN"), ("App.INFO", "App.ERROR"), ("db", "web")])
def test_a_program_log_is_no_conversation(read_text, parts):
    text = "".join(
        f"2024-03-01 10:00:0{n} - {component}: step {n}\n" for n in range(6) for component in parts
    )
    assert read_text(text).text == text


def test_diary_is_not_a_conversation(read_text, paragraphs):
    entries = [f"{TIMESTAMPS[1]}{'Later: ' * (n % 2)}{paragraphs[n]}" for n in range(20)]
    assert read_text("\n".join(entries)).text.split() == " ".join(entries).split()


def test_raw_text_keeps_its_timestamps(read_text):
    assert read_text(make_whatsapp_export(TIMESTAMPS[1]), raw=True).text.startswith(TIMESTAMPS[1])


def test_discord_text_export(read_file):
    rule = "=" * 62
    entries = [("Bo", "Pinned a message."), ("Bo", "\n{Attachments}\nfog.png"), *TURNS]
    body = "".join(f"[3/1/2024 9:05 AM] {speaker}\n{message}\n\n\n" for speaker, message in entries)
    text = (
        f"{rule}\nGuild: Ferry\nChannel: general\n{rule}\n\n{body}{rule}\nExported 8 message(s)\n"
    )
    assert read_file("general.txt", text).text == CONVERSATION
