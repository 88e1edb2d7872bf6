"""Labelled exports of chat apps and social networks."""

import json

from tests.engine.corpus.labelled.case import PROSE, SENTENCES, SPEECHES, TURN_LINES, Case

ANDROID_TIME = "03/05/2024, 08:15 - "
IOS_TIME = "[3.5.2024, 08:15:00] "
PUBLIC = "https://www.w3.org/ns/activitystreams#Public"
SECRET = "the key is under the mat"


def format_speeches(template):
    return "".join(template.format(speaker=speaker, text=text) for speaker, text in SPEECHES)


def label_chat(files, extra_turns=(), **labels):
    turns = [*TURN_LINES, *extra_turns]
    return Case(files, "conversation", len(turns), retained=turns, **labels)


def make_android_chat(*entries):
    extras = "".join(f"{ANDROID_TIME}{entry}\n" for entry in entries)
    return {"chat.txt": format_speeches(ANDROID_TIME + "{speaker}: {text}\n") + extras}


def make_telegram_chat(speeches, *extras):
    common = {"type": "message", "date": "2024-05-03T08:15:00", "from_id": "user1"}
    messages = [{"from": speaker, "text": text} for speaker, text in speeches]
    return {"messages": [common | message for message in (*messages, *extras)]}


def make_slack_day(*messages):
    return json.dumps([{"type": "message", "ts": "1.0"} | message for message in messages])


def make_activity(text, audience):
    note = {"type": "Note", "to": [audience], "content": f"<p>{text}</p>"}
    return {"type": "Create", "to": [audience], "object": note}


def make_discord_channel(*texts):
    records = [{"ID": 1, "Timestamp": "", "Contents": text, "Attachments": ""} for text in texts]
    return json.dumps(records)


TYPED_MESSAGES = ["Bo: <add a pun here>", "Ada: I said <not one word>", "Bo: the document omitted"]
RICH_MESSAGE = {"blocks": [{"type": "paragraph", "text": {"type": "plain", "text": "A plan"}}]}
NOTES = [{"content": sentence} for sentence in SENTENCES]
SIGNAL_FIELDS = {"date": "2024-05-03", "quote": "", "sticker": None, "reactions": []}

CASES = {
    "typed angle brackets": label_chat(make_android_chat(*TYPED_MESSAGES), TYPED_MESSAGES),
    "German notices": label_chat(
        make_android_chat(
            "Bo: Standort: https://maps.google.com/?q=54.32,10.13",
            "Bo: Live-Standort wird geteilt.",
            "Ada: Plan B.pdf (Datei angehängt)\nPlan B.pdf",
        ),
        removed=["54.32", "Live-Standort", "Plan B.pdf"],
    ),
    "map link within a message": label_chat(
        make_android_chat("Bo: here https://maps.apple.com/?ll=54.32,-10.13"),
        ["Bo: here"],
        removed=["54.32"],
    ),
    "right-to-left notices": label_chat(
        {"a.txt": format_speeches(IOS_TIME + "{speaker}: {text}\n") + f"{IOS_TIME}Bo: \u200fנמחק"},
        removed=["נמחק"],
    ),
    "title above a chat": Case(
        {"a.txt": "Our trip\n" + make_android_chat()["chat.txt"]},
        "conversation",
        retained=["Our trip", *TURN_LINES],
        absent=["Unknown"],
    ),
    "essay beside a chat": Case(
        make_android_chat() | {"essay.txt": PROSE[:150]}, retained=[TURN_LINES[0], PROSE[:100]]
    ),
    "iMessage text": label_chat(
        {
            "a.txt": format_speeches(
                "May 03, 2024  8:15:00 AM (Read by you)\n{speaker}\n{text}\n\n"
            )
            + "May 03, 2024  8:16:00 AM\nBo\nRing 020 7946 0123\nTapbacks:\nLoved by Ada\n"
        },
        ["Bo: Ring [phone]"],
        removed=["Loved by Ada"],
        absent=["8:15", "7946"],
    ),
    "iMessage page": label_chat(
        {
            "a.html": format_speeches(
                '<div class="message"><div class="sent iMessage"><span>8:15</span>'
                '<span class="sender">{speaker}</span><span class="bubble">{text}</span>'
                "</div></div>"
            )
        },
        absent=["8:15"],
    ),
    **{
        f"chat copied as {template!r}": label_chat({"a.txt": format_speeches(template)})
        for template in (
            "{speaker}, [03.05.2024 08:15]\n{text}\n\n",
            "{speaker} — Today at 8:15 AM\n{text}\n",
            "{speaker}  8:15 AM\n{text}\n",
            "[08:15] {speaker}: {text}\n",
            "May 03, 2024  8:15:00 AM \r\n{speaker} \r\n{text} \r\n\r\n",
        )
    },
    "diary with the timestamps of a chat": Case(
        {"a.txt": format_speeches("May 03, 2024  8:15:00 AM\nDear diary\n{text}\n\n")},
        retained=[f"8:15:00 AM\nDear diary\n{SENTENCES[0]}"],
    ),
    "diary headed by places": Case(
        {"a.txt": format_speeches("{speaker}  May 3 8:15\n{text}\n\n")},
        retained=["May 3 8:15", SENTENCES[0]],
    ),
    "text messages from phone numbers": Case(
        {
            "a.csv": "Date,Sender,Content\n"
            + format_speeches("2024-05-03,+44 20 7946 {speaker},{text} PIN 4411\n")
            .replace("Ada", "0123")
            .replace("Bo", "0124")
        },
        "conversation",
        absent=["4411", "7946"],
    ),
    "Simplenote's trash": Case(
        {"a.json": json.dumps({"activeNotes": NOTES[:2], "trashedNotes": NOTES[2:]})},
        retained=SENTENCES[:2],
        removed=SENTENCES[2:],
    ),
    "Google Keep's trash": Case(
        {
            f"{index}.json": json.dumps({"isTrashed": index == 0, "textContent": sentence})
            for index, sentence in enumerate(SENTENCES[:3])
        },
        retained=SENTENCES[1:3],
        removed=SENTENCES[:1],
    ),
    "WordPress export": Case(
        {"a.xml": '<?xml version="1.0"?>\n<!-- a -->\n<rss version="2.0"\n xmlns:wp="b"></rss>'},
        error="export of WordPress",
    ),
    "Evernote export": Case({"a.enex": "<en-export/>"}, error="In Evernote"),
    "less-than sign in a cell with tags": Case(
        {"a.csv": "text\n<b>Proof</b> that x<y holds"}, retained=["Proof that x<y holds"]
    ),
    "page that quotes a chat": Case(
        {"a.html": f'<p>{PROSE}</p><div class="chatlog__message">Hello</div>'},
        retained=[PROSE[:100], "Hello"],
    ),
    "own table beside an export": Case(
        {"a.json": json.dumps(make_telegram_chat(SPEECHES)), "b.csv": "text\nMy own line"},
        retained=["My own line"],
    ),
    "IRC log": label_chat({"a.log": format_speeches("[08:15] <{speaker}> {text}\n")}),
    "Discord page": label_chat(
        {
            "a.html": format_speeches(
                '<div class="chatlog__message"><span class="chatlog__author">{speaker}</span>8:15'
                '<div class="chatlog__content"><span class="chatlog__markdown-preserve">{text}'
                "</span></div></div>"
            )
        },
        absent=["8:15"],
    ),
    "Discord text": label_chat(
        {
            "a.txt": f"{'=' * 62}\nGuild: Ferry\n{'=' * 62}\n\n"
            + format_speeches("[5/3/2024 8:15 AM] {speaker}\n{text}\n\n")
            + "[5/3/2024 8:16 AM] Bo\n\n{Forwarded Message}\nNot mine\n\n"
            + "[5/3/2024 8:17 AM] Bo\nBo's poll Soup? has closed.\n"
        },
        removed=["Not mine", "Soup?"],
    ),
    "Discord data package": Case(
        {
            "README.txt": "What this package holds.",
            "Account/user.json": json.dumps({"notes": {"7": "Owes me a rope"}}),
            "Messages/c1/channel.json": '{"type": "GUILD_TEXT"}',
            "Messages/c1/messages.json": make_discord_channel(*SENTENCES),
            "Messages/c2/channel.json": '{"type": "DM"}',
            "Messages/c2/messages.json": make_discord_channel(SECRET),
        },
        "list",
        12,
        removed=["README.txt", "user.json", SECRET],
        absent=["Owes me", "package holds"],
    ),
    "Telegram rich message": label_chat(
        {
            "a.json": json.dumps(
                make_telegram_chat(SPEECHES, {"from": "Bo", "rich_message": RICH_MESSAGE})
            )
        },
        ["Bo: A plan"],
    ),
    "Telegram chats that were left": label_chat(
        {
            "result.json": json.dumps(
                {
                    "chats": {"list": [make_telegram_chat(SPEECHES[:5])]},
                    "left_chats": {"list": [make_telegram_chat(SPEECHES[5:])]},
                }
            )
        }
    ),
    "Telegram pages": label_chat(
        {
            f"messages{number if number > 1 else ''}.html": '<div class="message default clearfix">'
            f'<div class="body"><div class="from_name">{speaker}</div><div class="text">{text}'
            for number, (speaker, text) in enumerate(SPEECHES, 1)
        }
    ),
    "Slack": label_chat(
        {
            "users.json": json.dumps(
                [{"id": f"U{name}", "real_name": name} for name in ("Ada", "Bo")]
            ),
            "general/2024-05-03.json": make_slack_day(
                {"subtype": "channel_join", "user": "UBo", "text": "<@UBo> has joined"},
                *({"user": f"U{speaker}", "text": text} for speaker, text in SPEECHES),
                {"user": "UBo", "text": "<@UAda> see <http://127.0.0.1/|rope &amp; tar>"},
            ),
            "D0123ABCDE/2024-05-03.json": make_slack_day({"user": "UBo", "text": SECRET}),
        },
        ["Bo: @Ada see rope & tar"],
        removed=["has joined", SECRET],
    ),
    "Signal": label_chat(
        {
            "Bo/chat.md": format_speeches("[2024-05-03 08:15:00] {speaker}: {text}\n\n") + "x",
            "Bo/data.json": "\n".join(
                json.dumps(SIGNAL_FIELDS | {"sender": speaker, "body": text})
                for speaker, text in SPEECHES
            ),
        },
        removed=["chat.md"],
    ),
    "Mastodon": Case(
        {
            "actor.json": json.dumps({"summary": "Rows boats", "publicKeyPem": "BEGIN KEY"}),
            "outbox.json": json.dumps(
                {
                    "orderedItems": [
                        *(make_activity(sentence, PUBLIC) for sentence in SENTENCES),
                        make_activity(SECRET, "http://127.0.0.1/users/bo"),
                        {"type": "Announce", "to": [PUBLIC], "object": "http://127.0.0.1/1"},
                    ]
                }
            ),
        },
        "list",
        12,
        retained=SENTENCES,
        removed=["actor.json", SECRET],
    ),
    "Reddit": Case(
        {
            "comments.csv": "id,permalink,subreddit,gildings,body\n"
            + format_speeches("1,http://127.0.0.1/,boats,0,{text}\n"),
            "messages.csv": f"id,permalink,from,to,subject,body\n1,,bo,ada,key,{SECRET}\n",
        },
        "list",
        12,
        removed=["messages.csv"],
        absent=[SECRET],
    ),
    "SMS backup": Case(
        {"a.xml": '<?xml version="1.0"?>\n<smses count="1"><sms body="Hi"/></smses>'},
        error="SMS Backup & Restore.*CSV",
    ),
    "LINE": Case({"a.txt": "[LINE] Chat history with Bo\n\n08:15\tBo\tHi"}, error="LINE.*Name: "),
}
