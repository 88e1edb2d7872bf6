"""Labelled mail."""

from tests.engine.corpus.labelled.case import PARAGRAPHS, Case

FIRST, SECOND, THIRD = PARAGRAPHS[:3]
SEPARATOR = "From ada@example.invalid Fri May  3 08:15:00 2024\n"
HEADERS = "From: ada@example.invalid\nTo: bo@example.invalid\nSubject: Plans\n"
ATTRIBUTION = "On 3 May 2024, at 08:15, Bo <bo@example.invalid> wrote:"


def make_message(*paragraphs, header=""):
    return f"{header}{HEADERS}\n" + "\n\n".join(paragraphs) + "\n\n"


def make_mailbox(*messages, separator=SEPARATOR):
    return "".join(separator + message for message in messages)


def label_own_text(text):
    return Case(
        {"a.eml": make_message(FIRST, text, SECOND)}, retained=[FIRST, *text.split(), SECOND]
    )


MESSAGES = [make_message(paragraph) for paragraph in (FIRST, SECOND, THIRD)]
MAILBOXES = {
    "a bare separator": make_mailbox(*MESSAGES, separator="From \n"),
    "a separator without a time": make_mailbox(*MESSAGES, separator="From MAILER-DAEMON\n"),
    "a blank first line": "\n" + make_mailbox(*MESSAGES),
    "a byte-order mark": "\ufeff" + make_mailbox(*MESSAGES),
    "Windows line ends": make_mailbox(*MESSAGES, separator="From \n").replace("\n", "\r\n"),
}
DISCARD_HEADERS = [
    *("X-Gmail-Labels: Opened,Spam", "X-Gmail-Labels: Trash", "X-Gmail-Labels: Drafts"),
    *("X-Gmail-Labels: =?UTF-8?Q?Ge=C3=B6ffnet,Papierkorb?=", "X-Mozilla-Status: 0009"),
    *("X-Mozilla-Status2: 00200000", "X-Status: AD", "X-Spam-Flag: YES", "X-Unsent: 1"),
    *("X-Spam-Status: Yes, score=9.1", "X-Keywords: $Junk", "X-Mozilla-Keys: junk"),
]

CASES = {
    **{
        f"mailbox with {variant}": Case(
            {"Inbox": mailbox}, "prose", retained=[FIRST, SECOND, THIRD], absent=["Subject"]
        )
        for variant, mailbox in MAILBOXES.items()
    },
    **{
        header: Case(
            {"a.mbox": make_mailbox(MESSAGES[0], make_message(SECOND, header=f"{header}\n"))},
            retained=[FIRST],
            removed=[SECOND],
        )
        for header in DISCARD_HEADERS
    },
    "label that only contains a word": Case(
        {"a.eml": make_message(FIRST, header="X-Gmail-Labels: Spam recipes\n")}, retained=[FIRST]
    ),
    "carriage returns": Case(
        {"a.mbox": make_mailbox(*MESSAGES).replace("\n", "\r")},
        retained=[FIRST, THIRD],
        absent=["Subject"],
    ),
    "message without a suffix": Case(
        {"1714724100": make_message(FIRST, header="Date: 3 May 2024\nMessage-ID: <1@a>\n")},
        retained=[FIRST],
        absent=["Subject"],
    ),
    **{
        f"mailbox named {name}": Case(
            {"Sent": make_mailbox(MESSAGES[0]), name: make_mailbox(MESSAGES[1])},
            retained=[FIRST],
            removed=[name],
            absent=[SECOND],
        )
        for name in ("Trash", "Junk Email", "spam.mbox", "Papierkorb", "Inbox.msf", "1.host;2,ST")
    },
    "keyword that only contains a word": Case(
        {"a.eml": make_message(FIRST, header="X-Mozilla-Keys: nonjunk\n")}, retained=[FIRST]
    ),
    "verse under two dashes": Case(
        {"a.eml": make_message(FIRST, "--\nthe rain comes down\non the town")},
        retained=[FIRST, "the rain comes down"],
    ),
    "postscript under a signature": Case(
        {"a.eml": make_message(FIRST, "-- \nAda Wren", f"P.S. {SECOND}")},
        retained=[FIRST, SECOND],
        removed=["Ada Wren"],
    ),
    "table of mail": Case(
        {"a.csv": f'Subject,Body,From: (Address)\nHi,"{FIRST} Ring 020 7946 0123",a@b.invalid\n'},
        retained=[FIRST, "[phone]"],
    ),
    "quotation in a new message": label_own_text("In 1987 my aunt told me this:\n> mind the step"),
    "itinerary": label_own_text("From: Leith\nDate: 3 May\nTo: Bergen"),
    "dashes between paragraphs": label_own_text("--"),
    "reply below a phone's signature": Case(
        {"a.eml": make_message(FIRST, "Sent from my iPad", f"> {ATTRIBUTION}\n> Coming?", SECOND)},
        retained=[FIRST, SECOND],
        removed=["Sent from my iPad", "Coming?"],
        absent=["bo@example"],
    ),
    "signature under two dashes": Case(
        {"a.eml": "\ufeff" + make_message(FIRST, "--\nAda Wren\n3 Quay Lane\n020 7946 0123")},
        retained=[FIRST],
        removed=["3 Quay Lane"],
        absent=["Subject", "7946"],
    ),
    "scrubbed attachment": Case(
        {"a.eml": make_message(FIRST, f"{'-' * 14} next part {'-' * 14}\nA file was scrubbed...")},
        retained=[FIRST],
        removed=["scrubbed"],
    ),
    "Windows-1252 labelled as Latin-1": Case(
        {"a.eml": "Content-Type: text/plain; charset=ISO-8859-1\n\nIt’s – so".encode("cp1252")},
        retained=["It’s – so"],
    ),
}
