import json
import lzma
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pytest

from engine.layout import Layout
from engine.tokens import SubwordTokenizer
from tools.pretraining.documents import list_shards, write_lines
from tools.pretraining.filtering import TextFilter
from tools.pretraining.gathering import gather_voice
from tools.pretraining.genres import PASSAGE_CHARACTERS, split_passages
from tools.pretraining.sources import Sources
from tools.pretraining.text_mixture import load_sections, load_text_epochs
from tools.pretraining.voices import VOICES

MEASURED = "The ferry left the harbour before dawn, and nobody on the quay had seen it go out."
EPISODE = "Orla Vantree: Welcome back, Dmitri.\nDmitri Ashgrove: Thanks, Orla. It is episode {}."
RECORDS = {
    "podcasts": [EPISODE.format(index) for index in range(30)],
    "forum": [f"This is question {index}.\n\n{MEASURED}\n\nAny advice?" for index in range(30)],
    "songs": [f"Row the boat {index} times\nAnd sing it home" for index in range(30)],
    "chat": [f"A: Is it {index}?\nB: It is." for index in range(30)],
}
PEOPLE = ["Bela", "Corin", "Edda", "Farid"]


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "measured.txt").write_text(MEASURED)
    text_filter, sources = TextFilter([tmp_path]), Sources([tmp_path], tmp_path)
    write_lines(tmp_path, "people", PEOPLE)
    for voice, texts in RECORDS.items():
        records = "".join(json.dumps({"title": "", "text": text}) + "\n" for text in texts)
        (tmp_path / f"{voice}.jsonl.xz").write_bytes(lzma.compress(records.encode()))
        gather_voice(voice, sources, text_filter, tmp_path)
    return tmp_path


def load_texts(directory, voice, seed=0):
    """Return the training text and the validation text."""
    parts = load_sections(voice, list_shards(directory, voice)[0], seed)
    return ["".join(text for section in part for text in section.texts) for part in parts]


def test_no_podcast_speaker_keeps_a_name(directory):
    text = "".join(load_texts(directory, "podcasts")).lower()
    assert text.count("welcome back") == 30
    assert not any(name in text for name in ("orla", "vantree", "dmitri", "ashgrove"))


def test_a_measured_paragraph_is_removed_and_its_neighbours_stay(directory):
    train, _ = load_texts(directory, "forum")
    assert "This is question 7.\n\nAny advice?" in train
    assert "ferry" not in train


@pytest.mark.parametrize("seed", range(3))
def test_no_epoch_trains_on_the_validation_text(directory, seed):
    train, valid = load_texts(directory, "forum", seed)
    assert "question 0." in valid
    assert "question 0." not in train


def test_the_speakers_of_a_chat_get_names(directory):
    train, _ = load_texts(directory, "chat")
    speakers = {word for line in train.splitlines() for word in line.partition(":")[0].split()}
    assert speakers == set(PEOPLE)


def test_passages_end_at_separators_and_lose_no_text():
    text = "\n\n".join(f"Paragraph {index} is short." for index in range(1000))
    passages = list(split_passages(text, "\n\n"))
    assert "\n\n".join(passages) == text
    assert PASSAGE_CHARACTERS <= max(map(len, passages)) < PASSAGE_CHARACTERS + 30


def test_each_epoch_has_every_voice_and_new_names(directory, monkeypatch):
    voices = {name: VOICES[name] for name in RECORDS}
    monkeypatch.setattr("tools.pretraining.text_mixture.VOICES", voices)
    tokenizer = SubwordTokenizer.learn(RECORDS["podcasts"], 20)
    with ThreadPoolExecutor(1) as executor:
        first, second = islice(load_text_epochs(directory, tokenizer, executor, 0), 2)
    assert (first.voices, first.corpus.layout) == (tuple(RECORDS), Layout.PROSE)
    assert set(first.train.voice_ids) == set(first.valid.voice_ids) == {1, 2, 3, 4}
    assert first.train.ends.max() == len(first.train.ids) - 1
    assert not np.array_equal(first.train.ids, second.train.ids)
