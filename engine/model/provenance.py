"""Metadata about every corpus that a model was trained on, inherited by its fine-tunes."""

from dataclasses import dataclass

from engine.corpus import Corpus
from engine.layout import Layout
from engine.offensive_words import count_offensive_words

# Allowed words are stored in the model's header, which must contain no word that occurs only once.
_MIN_WORD_COUNT = 2


@dataclass(frozen=True)
class Provenance:
    allowed_words: tuple[str, ...] = ()  # the offensive words of the user's own text
    personal_corpora: tuple[str, ...] = ()  # digests of the corpora that have chats or mail
    # Files from before 0.2.0 have no `allowed_words`. They are looked up in this cached corpus.
    unscanned_corpus: str = ""

    def add_corpus(self, corpus: Corpus) -> Provenance:
        """Return the provenance after further training on `corpus`."""
        personal_corpora = list(self.personal_corpora)
        if corpus.personal or corpus.layout is Layout.CONVERSATION:
            personal_corpora.append(corpus.digest)
        return Provenance(
            tuple(sorted({*self.allowed_words, *find_allowed_words(corpus)})),
            tuple(dict.fromkeys(personal_corpora)),
            self.unscanned_corpus,
        )


def find_allowed_words(corpus: Corpus) -> list[str]:
    """Return the offensive words that a model of `corpus` may generate: none for built-in text."""
    if corpus.built_in:
        return []
    counts = count_offensive_words(document.train for document in corpus.documents)
    return [word for word, count in counts.items() if count >= _MIN_WORD_COUNT]
