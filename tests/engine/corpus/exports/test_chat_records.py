import json

import pytest

from engine.errors import UserError
from tests.engine.corpus.sample_texts import CONVERSATION, TURNS


def make_meta_export(turns, start=0):
    messages = [
        {
            "sender_name": speaker,
            "timestamp_ms": start + n,
            "content": text.encode().decode("latin-1"),
        }
        for n, (speaker, text) in enumerate(turns, 1)
    ]
    photo = {"sender_name": "Bo", "timestamp_ms": None, "photos": [{"uri": "a.jpg"}]}
    return {"participants": [{"name": "Bo"}], "messages": [*messages[::-1], photo]}


def make_telegram_export(turns):
    def make_text_runs(text):
        return [text[:2], {"type": "bold", "text": text[2:]}]

    common = {"type": "message", "date": "2024-03-01T10:00:00", "from_id": "user1"}
    messages = [common | {"from": speaker, "text": make_text_runs(text)} for speaker, text in turns]
    others = [common | {"type": "service", "text": ""}, common | {"from": "Bo", "text": ""}]
    return {"name": "Ferry", "messages": [*others, *messages]}


def make_discord_message(kind, speaker, text):
    author = {"name": speaker.lower(), "nickname": speaker}
    return {"type": kind, "timestamp": "2024-03-01T10:00:00", "content": text, "author": author}


NOTICES = [("Ada Wren", "Ada sent an attachment."), ("Bo", "Reacted 👍 to your message ")]
EXPORTS = {
    "messenger": make_meta_export([*NOTICES, *TURNS]),
    "encrypted messenger": {
        "messages": [
            {"senderName": speaker, "text": text, "timestamp": n}
            for n, (speaker, text) in enumerate(TURNS)
        ]
    },
    "telegram": make_telegram_export(TURNS),
    "telegram account": {
        "chats": {"list": [make_telegram_export(TURNS[:2]), make_telegram_export(TURNS[2:])]}
    },
    "discord": {
        "guild": {"name": "Ferry"},
        "messages": [
            make_discord_message("GuildMemberJoin", "Cy", "Joined the server."),
            *(make_discord_message("Reply", *turn) for turn in TURNS),
        ],
    },
}


@pytest.mark.parametrize("app", EXPORTS)
def test_export_yields_turns_oldest_first(read_file, app):
    result = read_file("a.json", json.dumps(EXPORTS[app]))
    assert (result.corpus.layout, result.text) == ("conversation", CONVERSATION)
    voices = read_file("a.json", json.dumps(EXPORTS[app]), voice_by="speaker").corpus.voices
    assert voices == ("Ada Wren", "Bo")


def test_multi_file_export_is_sorted_by_time(read_file, make_zip):
    archive = {
        "inbox/bo/message_1.json": json.dumps(make_meta_export(TURNS[3:], 100)),
        "inbox/bo/message_2.json": json.dumps(make_meta_export(TURNS[:3])),
        "profile.json": json.dumps({"bio": "Lives by the sea"}),
    }
    assert read_file("meta.zip", make_zip(archive)).text == CONVERSATION


def test_discord_csv_export(read_file):
    turns = [("Cy", "Joined the server."), ("Bo", ""), *TURNS]
    rows = [f'1,{speaker},2024-03-01,"{text}",,' for speaker, text in turns]
    content = "\n".join(["AuthorID,Author,Date,Content,Attachments,Reactions", *rows])
    assert read_file("a.csv", content).text == CONVERSATION


def test_telegram_html_export(read_file):
    page, previous_speaker = "<!DOCTYPE html><div class='message service'>1 March</div>", None
    for speaker, text in TURNS:
        sender = (
            f'<div class="from_name">\n{speaker}\n</div>' if speaker != previous_speaker else ""
        )
        body = f'<div class="date">10:00</div>{sender}<div class="text">{text}</div>'
        page += f'<div class="message default clearfix"><div class="body">{body}</div></div>'
        previous_speaker = speaker
    assert read_file("messages.html", page.replace(" and ", "<br>and ")).text == CONVERSATION


def test_messenger_html_export_error_suggests_json(read_file):
    with pytest.raises(UserError, match="choose JSON"):
        read_file("message_1.html", '<div class="_a6-g"><h2 class="_a6-h">Bo</h2>no</div>')


def test_twitter_archive_excludes_reposts(read_file, make_zip):
    posts = ["Salt &amp; rope", "RT @bo: not mine", "Fog\n\nthen\nrain\nagain"]
    records = [
        {"tweet": {"full_text": text, "lang": f"l{'ab'[n > 0]}"}} for n, text in enumerate(posts)
    ]
    tweets = f"window.YTD.tweets.part0 = {json.dumps(records)}"
    archive = {
        "data/tweets.js": tweets,
        "data/like.js": 'window.YTD.like.part0 = [{"like": {"fullText": "Not mine either"}}]',
        "assets/main.js": "var a = 1;\n" * 100,
    }
    result = read_file("twitter.zip", make_zip(archive))
    assert (result.corpus.layout, result.text) == ("list", "Salt & rope\nFog then rain again\n")
    assert read_file("tweets.js", tweets, column="tweet.lang").text == "la\nlb\n"
