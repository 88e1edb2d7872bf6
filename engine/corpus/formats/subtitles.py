"""Extract the lines of SRT, WebVTT and SubViewer subtitles, and of LRC lyrics.

pysubs2 is not used: it takes `a < b and c > d` for a tag, and leaves WebVTT's time tags in.
"""

import html
import re
from dataclasses import dataclass
from itertools import pairwise

from engine.corpus.context import RemovalLog, UnreadableError
from engine.corpus.removals import RemovalReason

_TIME_TOLERANCE = 0.1  # seconds

_TIME = r"(\d+(?::\d+){1,2}(?:[.,]\d+)?)"
_TIMING = re.compile(rf"^[ \t]*{_TIME}(?:[ \t]*-+>[ \t]*|,(?=\d+:\d\d:)){_TIME}.*\n?", re.MULTILINE)
_NEXT_CUE_NUMBER = re.compile(r"(?:\A|\n)[ \t\ufeff]*\d+[ \t]*\n\Z")
# Match only the tags that the formats define, because SRT cannot escape a literal "<".
_MARKUP = re.compile(
    rf"""(?ix)
    <rt>[^<]*                                               # a ruby reading
    | </?[bcisu](?:\.[^\s<>]+)?>                            # a style, with its classes
    | </?(?:font|lang|rt|ruby|span|v)(?:[ .][^<>]*)?>       # a tag with attributes
    | <{_TIME}>                                             # the time of one word
    | \{{\\[^{{}}]*\}} | \{{/?[biu]\}}                      # a position or a style in braces
    """
)
_LINE_END = re.compile(r"\n|<br ?/?>|\\N")

_LRC_TIMESTAMP = re.compile(rf"[\[<]{_TIME}[\]>]")
_LRC_HUNDREDTHS_COLON = re.compile(r"(?<=:\d\d):(?=\d+[\]>])")  # as in [01:05:50]
# Only leading timestamps in square brackets apply to the line. The others apply to words.
_LRC_LINE_TIMESTAMPS = re.compile(rf"(?:(?=\[){_LRC_TIMESTAMP.pattern} *){{1,50}}")
# An ID tag, or a credit in the JSON or the timed line that music services add.
_LRC_METADATA = re.compile(
    r'^ *(?:\[[a-z#]+:.*\]|\{"t":.*\}|\[[\d:.]+\] *(?:作[词詞曲]|[编編]曲|制作人'
    r"|(?:lyrics|music|composed|written|produced|arranged) by) *[:：].*) *$",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class _Cue:
    start: float
    end: float
    lines: list[str]


def read_subtitles(text: str, format_name: str, log: RemovalLog) -> str:
    cues = [cue for cue in _parse_cues(text, format_name) if cue.lines]
    if not cues:
        raise UnreadableError(
            log.source,
            f"this has no cues, or is not really {format_name.upper()}. Save or download it again.",
        )
    carried_counts = [0, *(_count_carried_lines(*pair) for pair in pairwise(cues))]
    if 3 * sum(map(bool, carried_counts)) < len(cues):  # not roll-up captions: keep repeats
        carried_counts = [0] * len(cues)
    lines = []
    for cue, count in zip(cues, carried_counts, strict=True):
        log.record(RemovalReason.ROLLING_CAPTIONS, "\n".join(cue.lines[:count]))
        lines += cue.lines[count:]
    return "".join(f"{line}\n" for line in lines)


def _parse_cues(text: str, format_name: str) -> list[_Cue]:
    fields = _TIMING.split(text)
    cues = []
    for index in range(1, len(fields), 3):
        start, end, payload = fields[index : index + 3]
        if format_name == "vtt":  # an empty line ends the cue; one with a space in it does not
            payload = f"\n{payload}".partition("\n\n")[0]
        if index + 3 < len(fields):
            payload = _NEXT_CUE_NUMBER.sub("", payload)
        lines = (html.unescape(_MARKUP.sub("", line)).strip() for line in _LINE_END.split(payload))
        cues.append(_Cue(_parse_seconds(start), _parse_seconds(end), list(filter(None, lines))))
    return cues


def _parse_seconds(time: str) -> float:
    parts = reversed(time.replace(",", ".").split(":"))
    return sum(float(part) * 60.0**exponent for exponent, part in enumerate(parts))


def _count_carried_lines(previous: _Cue, cue: _Cue) -> int:
    """Return how many leading lines of `cue` repeat the end of `previous` (roll-up captions)."""
    if cue.start > previous.end + _TIME_TOLERANCE:
        return 0
    # A cue adds at least one line, unless it only scrolls the previous lines.
    scrolls = cue.end - cue.start < _TIME_TOLERANCE or len(cue.lines) < len(previous.lines)
    counts = range(min(len(cue.lines) - (not scrolls), len(previous.lines), 4), 0, -1)
    return next((count for count in counts if cue.lines[:count] == previous.lines[-count:]), 0)


def read_lyrics(text: str, log: RemovalLog) -> str:
    """Return the lines of an LRC file in time order, once for each of their timestamps."""
    timed_lines, times = [], [0.0]
    text = log.remove_matches(RemovalReason.BOILERPLATE, text, _LRC_METADATA)
    for line in filter(None, map(str.strip, _LRC_HUNDREDTHS_COLON.sub(".", text).split("\n"))):
        if match := _LRC_LINE_TIMESTAMPS.match(line):
            times = [*map(_parse_seconds, _LRC_TIMESTAMP.findall(match[0]))]
        words = " ".join(_LRC_TIMESTAMP.sub("", line).split())
        timed_lines += [(time, words) for time in times]
    return "".join(f"{words}\n" for _, words in sorted(timed_lines, key=lambda entry: entry[0]))
