"""Measuring the form of a corpus's training text."""

from collections import Counter
from collections.abc import Sequence
from itertools import batched
from statistics import fmean, median_low

import numpy as np

from engine.corpus import Corpus, has_word_spaces
from engine.corpus.text import sample_text
from engine.form.likeness import LikenessModel
from engine.form.records import MAX_REPEATED_FRACTION, Form, LineRecurrence
from engine.form.verse import measure_verse
from engine.language.lexicon import detect_language, load_lexicon
from engine.language.words import INNER_CAPITAL, normalize_line, split_words
from engine.layout import END_MARK, Layout
from engine.tokens import get_voice_id

_MAX_MEASURED_CHARACTERS = 4_000_000
_MIN_WORD_COUNT = 2  # occurrences; a rarer word in a model file could leak the corpus
_MIN_PERSONAL_WORD_COUNT = 5  # in chats and mail, where a password may be sent twice
_MAX_NAME_WORDS = 3.5  # the mean over a list's items, as is the next limit
_MAX_NAME_CHARACTERS = 40
_LIKENESS_NAME_COUNTS = range(20, 5001)  # a longer list makes the base model's bias negligible
_WINDOW_LINES = 40
_MAX_MEASURED_WINDOWS = 500
_RECURRENCE_QUANTILE = 0.8


def is_form_retained(layout: Layout, is_fine_tuned: bool) -> bool:
    """Return False for running text from scratch, whose errors show what training has learnt."""
    return is_fine_tuned or layout.itemized


def measure_form(corpus: Corpus, model_voices: Sequence[str]) -> Form:
    """Measure the training text of `corpus`, for a model that has `model_voices`."""
    layout = corpus.layout
    text = "".join(document.train for document in corpus.documents)
    text = sample_text(text, _MAX_MEASURED_CHARACTERS)
    segments = layout.split_segments(text)
    voice_ids = tuple(get_voice_id(model_voices, name) for name in (corpus.name, *corpus.voices))
    if not segments:
        return Form()
    if layout is Layout.LIST and _is_list_of_names(segments):
        likeness = LikenessModel.fit(segments) if len(segments) in _LIKENESS_NAME_COUNTS else None
        return Form(likeness=likeness, voice_ids=voice_ids)
    is_personal = corpus.personal or layout is Layout.CONVERSATION
    word_counts = _count_words(text) if has_word_spaces(corpus) else Counter()
    language = detect_language(word_counts)
    min_count = _MIN_PERSONAL_WORD_COUNT if is_personal else _MIN_WORD_COUNT
    word_counts = Counter(
        {word: count for word, count in word_counts.items() if count >= min_count}
    )
    return Form(
        language,
        _list_user_words(text, word_counts, language) if language else (),
        _measure_recurrence(segments, layout),
        measure_verse(segments, word_counts, language) if layout is Layout.ITEMS else None,
        voice_ids=voice_ids,
    )


def _is_list_of_names(items: Sequence[str]) -> bool:
    return (
        fmean(len(item.split()) for item in items) <= _MAX_NAME_WORDS
        and fmean(map(len, items)) <= _MAX_NAME_CHARACTERS
    )


def _count_words(text: str) -> Counter[str]:
    """Count the words of `text`, except numbers and those of mail and web addresses."""
    word_counts = Counter[str]()
    for token, count in Counter(text.replace(END_MARK, " ").split()).items():
        if "@" not in token[1:] and "://" not in token:
            for word in split_words(token):
                if not word[0].isdigit():
                    word_counts[word] += count
    return word_counts


def _list_user_words(text: str, word_counts: Counter[str], language: str) -> tuple[str, ...]:
    """Return the words of `word_counts` that are not listed, or have an inner capital in `text`."""
    lexicon = load_lexicon(language)
    mixed_case_tokens = filter(INNER_CAPITAL.search, set(text.split()))
    mixed_case_words = set(split_words(" ".join(mixed_case_tokens)))
    return tuple(
        word
        for word in sorted(word_counts)
        if word in mixed_case_words or not lexicon.has_word(word)
    )


def _measure_recurrence(segments: Sequence[str], layout: Layout) -> LineRecurrence | None:
    if layout is Layout.LIST:
        return None
    windows: list[Sequence[str]]
    if layout is Layout.ITEMS:
        windows = [segment.split("\n") for segment in segments]
    else:
        windows = list(batched(segments, _WINDOW_LINES, strict=False))
    windows = windows[:: 1 + len(windows) // _MAX_MEASURED_WINDOWS]
    window_keys = [
        keys for lines in windows if (keys := [*filter(None, map(normalize_line, lines))])
    ]
    if not window_keys:
        return None
    fractions = [1 - len(set(keys)) / len(keys) for keys in window_keys]
    fraction = min(float(np.quantile(fractions, _RECURRENCE_QUANTILE)), MAX_REPEATED_FRACTION)
    return LineRecurrence(median_low(map(len, window_keys)), round(fraction, 3))
