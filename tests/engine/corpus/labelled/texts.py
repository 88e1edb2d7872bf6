"""Labelled plain texts."""

from tests.engine.corpus.labelled.case import PARAGRAPHS, PROSE, SENTENCES, TURN_LINES, Case
from tests.engine.corpus.sample_texts import NOUNS, POEMS, TITLED, TITLES

RECIPES = [
    f"{noun.title()} Pie\nServes {index % 3 + 2}\nFlour {100 + index}\nOven 180\nStir and bake."
    for index, noun in enumerate(NOUNS)
]
CRATES = [
    f"Crate {index}\nContents:\nRope x {index % 3 + 1}\nLamps x {index % 2 + 1}\nTar x 2"
    for index in range(9)
]
TUNES = [
    f"X: {index}\nT:{title}\nK:G\nGAB cde|dBG A2{index}|" for index, title in enumerate(TITLES)
]
CHAPTERS = [f"{title}\n\n{text}" for title, text in zip(TITLES[:4], PARAGRAPHS, strict=False)]
READING_LIST = "Errands\n\nsoap\nstring\n\nTitle: Low Water\nAuthor: Io Ash"


def make_journal(timestamp):
    labels = ("Garden: ", "", "Boat: ", "Garden: ")
    return [
        f"{timestamp.format(day=index + 10)}{labels[index % 4]}{paragraph}"
        for index, paragraph in enumerate(PARAGRAPHS)
    ]


def join_blocks(*blocks):
    return {"a.txt": "\n\n".join(blocks)}


CASES = {
    "contents that never recur": Case(
        join_blocks("Contents", "Pies .... 2\nJams .... 9\nBuns .... 14", *RECIPES),
        retained=["Pies .... 2", *RECIPES],
    ),
    "contents that recur": Case(
        join_blocks("Contents", "\n".join(f"{title} .... 7" for title in TITLES[:4]), *CHAPTERS),
        "prose",
        retained=CHAPTERS,
        removed=["Contents", f"{TITLES[0]} .... 7"],
    ),
    "contents with one entry that never recurs": Case(
        join_blocks(
            "Contents", "\n".join([*TITLES[:2], "A Lost Chapter", *TITLES[2:4]]), *CHAPTERS
        ),
        retained=["A Lost Chapter", *CHAPTERS],
        removed=["Contents"],
    ),
    "short chapters with notes": Case(
        join_blocks(*(f"{chapter}[1]\n\n[1] Or so {chapter[:9]} says" for chapter in CHAPTERS)),
        "prose",
    ),
    "aside in square brackets": Case(
        join_blocks(PROSE, "[Picture this: a goose.]"), retained=["[Picture this: a goose.]"]
    ),
    "packing list": Case(join_blocks(*CRATES), retained=CRATES),
    "notes above prose": Case(join_blocks(READING_LIST, PROSE), "prose", retained=[READING_LIST]),
    "title page": Case(
        join_blocks("LOW WATER", "by Io Ash", PROSE), "prose", retained=["LOW WATER", "by Io Ash"]
    ),
    "title of a collection": Case(
        join_blocks("collected songs", *TITLED), "items", 12, retained=["collected songs", *TITLED]
    ),
    "numbered poems among titled ones": Case(
        join_blocks(*TITLED[:7], *(f"Song {index}\n\n{POEMS[index]}" for index in range(7, 12))),
        "items",
        12,
    ),
    "formulas that resemble mojibake": Case(
        {"a.txt": "".join(f"∑αβ ≤ √π±{index} ∂ƒ/∂µ ≈ Ω×∫ø\n" for index in range(20))}, count=20
    ),
    "table in Markdown": Case(
        {"a.md": f"{PROSE}\n\n| Flour | Salt |\n|--|--|\n| 2 cups | 1 pinch |"},
        retained=["Flour Salt", "2 cups 1 pinch"],
    ),
    "recipes of short lines": Case(join_blocks(*RECIPES), retained=RECIPES),
    **{
        f"journal dated {timestamp}": Case(
            join_blocks(*make_journal(timestamp)), retained=make_journal(timestamp)
        )
        for timestamp in ("[2024-05-{day} 08:15] ", "{day}/05/2024, 08:15 - ")
    },
    "title above a transcript": Case(
        join_blocks("On the quay", "\n".join(TURN_LINES)),
        "conversation",
        retained=["On the quay", *TURN_LINES],
    ),
    "records between blank lines": Case(join_blocks(*TUNES), "items", 12, retained=TUNES),
    "sentences between blank lines": Case(
        join_blocks(*SENTENCES), retained=SENTENCES, advice="layout='list'"
    ),
    "lyrics copied from a site": Case(
        {
            f"{index:02}.txt": f"7 ContributorsSong Lyrics\n{poem}\nYou might also like3Embed"
            for index, poem in enumerate(POEMS)
        },
        "items",
        12,
        retained=POEMS,
        removed=["7 Contributors", "You might also like", "3Embed"],
    ),
}
