"""Sample poems and conversations for the corpus tests."""

NOUNS = ["river", "lamp", "harbour", "garden", "winter", "letter", "bridge", "field", "tower"]
NOUNS += ["island", "market", "window"]

TITLES = [f"By the {noun.title()}" for noun in NOUNS]
REFRAIN = "Carry me over, carry me home,\nFar is the shore and white the foam."
POEMS = [
    f"I walked beside the {noun} late,\nAnd found no keeper at the gate.\n\n{REFRAIN}\n\n"
    f"The {noun} had no word to say,\nSo I went on my quiet way.\n\n{REFRAIN}"
    for noun in NOUNS
]
TITLED = [f"{title}\n\n{poem}" for title, poem in zip(TITLES, POEMS, strict=True)]

TURNS = [
    ("Ada Wren", "Are you on the ferry yet?"),
    ("Bo", "no"),
    ("Ada Wren", "It leaves at 9:15, note: it's the café side 😀"),
    ("Bo", "no"),
    ("Bo", "running"),
    ("Ada Wren", "Bring the rope and the tar"),
]
CONVERSATION = "".join(f"{speaker}: {message}\n" for speaker, message in TURNS)


def split_items(result):
    assert result.corpus.layout == "items"
    return result.text.removesuffix("\n").split("\n* * *\n")
