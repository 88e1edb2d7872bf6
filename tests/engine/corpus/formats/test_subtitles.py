SRT = """
1
00:00:01,000 --> 00:00:02,000
{\\an8}<i>Is that</i> the ferry?

2
00:00:03,000 --> 00:00:04,000
It left in
1984
"""

VTT = """WEBVTT

NOTE made by hand

opening
00:01.000 --> 00:02.000 align:start
<v Ana>Salt &amp; rope

00:02.000 --> 00:03.000
Salt &amp; rope
and <00:02.500><c>tar</c>
"""


def test_srt_gives_the_spoken_lines(read_file):
    result = read_file("a.srt", SRT)
    assert (result.text, result.corpus.layout) == (
        "Is that the ferry?\nIt left in\n1984\n",
        "lines",
    )


def test_rolling_captions_give_each_line_once(read_file):
    assert read_file("a.vtt", VTT).text == "Salt & rope\nand tar\n"


def make_webvtt(*cues):
    return "WEBVTT\n\n" + "".join(
        f"00:{start:06.3f} --> 00:{end:06.3f}\n{text}\n\n" for start, end, text in cues
    )


def test_automatic_captions_keep_real_repeats_and_their_last_words(read_file):
    captions = make_webvtt(
        *[(0, 1, " \nrow"), (1, 1.01, "row\n "), (1.01, 2, "row\nrow"), (2, 2.01, "row\n ")],
        *[(2.01, 3, "row\nyour<00:02.500><c> boat</c>"), (9, 10, " \ngently")],
    )
    assert read_file("a.vtt", captions).text == "row\nrow\nyour boat\ngently\n"


def test_literal_text_is_not_taken_for_markup_or_cue_numbers(read_file):
    lines = [
        "Stop.",
        "Stop.",
        "Stop.\nIf x < y and z > 0,",
        "then\n\n42",
        "<font color=red>go</font>",
    ]
    srt = "".join(
        f"{n}\n0:00:0{n},0 --> 0:00:0{n + 1},0\n{line}\n\n" for n, line in enumerate(lines)
    )
    expected = "Stop.\nStop.\nStop.\nIf x < y and z > 0,\nthen\n42\ngo\n"
    assert read_file("a.srt", srt).text == expected


def test_lyrics_are_sorted_by_timestamp(read_file):
    lrc = (
        "[ti:Tides]\n[offset:+20]\n[00:01.00]Out <00:01.50>we go\n"
        "[00:05.00][01:05.5]Heave [00:05.80]away\n[00:09]\n[00:30.250]Home we come\n"
    )
    assert read_file("a.lrc", lrc).text == "Out we go\nHeave away\n\nHome we come\nHeave away\n"
