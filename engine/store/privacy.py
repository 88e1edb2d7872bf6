"""Removing rare words and contacts from a model before it is shared."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from engine.corpus.privacy.contacts import ContactAliases, extract_digits, find_contacts
from engine.errors import UserError
from engine.layout import END_MARK
from engine.model import Snapshot
from engine.store.corpus_cache import load_cached_corpus
from engine.store.records import Model
from engine.tokens import START_ID, SubwordTokenizer, WordTokenizer

_TOKEN_INDEXED_WEIGHTS = ("embedding", "output", "output_bias")
_MIN_FRAGMENT_DIGITS = 3  # shorter numbers are in any vocabulary
_MASK_CHARACTERS = "#*~^|"
_NEW_TOKEN_BIAS = -30  # so that these tokens appear only where a speaker's name is forced


def remove_private_words(model: Model) -> Model:
    """Sort the vocabulary of a word model, and remove the words that occur once in its corpus.

    Words in order of first occurrence, or words that occur once, could reveal the corpus.
    """
    snapshot, card, tokenizer = model.snapshot, model.card, model.snapshot.tokenizer
    if not isinstance(tokenizer, WordTokenizer):
        return model
    public_tokenizer = WordTokenizer(tokenizer.words[: START_ID + 1], tokenizer.raw)
    words = set(tokenizer.words[START_ID + 1 :])
    if tokenizer.min_count < public_tokenizer.min_count:
        corpus = load_cached_corpus(card.corpus_digest)
        if corpus is None:
            raise UserError(
                "This model keeps words that occur once, which can reveal its text. Finding "
                "them requires its corpus: run `resume_run` first."
            )
        corpus_tokenizer = public_tokenizer.extend_vocabulary(
            [document.train for document in corpus.documents]
        )
        words = {word for word in words if corpus_tokenizer.has_word(word) or word == END_MARK}
    public_tokenizer = replace(public_tokenizer, words=(*public_tokenizer.words, *sorted(words)))
    if public_tokenizer.words == tokenizer.words:
        return model
    if snapshot.architecture.ngram_buckets:
        raise UserError(
            "This model's n-gram table depends on a vocabulary that can reveal its text. "
            "Train it again from scratch, with the default min_count, to share it."
        )
    row_by_word = {word: row for row, word in enumerate(tokenizer.words)}
    rows = [row_by_word[word] for word in public_tokenizer.words]
    weights = {
        name: weight[rows] if name in _TOKEN_INDEXED_WEIGHTS else weight
        for name, weight in snapshot.weights.items()
    }
    if snapshot.line_count_prior:
        snapshot = replace(
            snapshot,
            line_count_prior=replace(
                snapshot.line_count_prior, mark=rows.index(snapshot.boundary_id)
            ),
        )
    architecture = replace(snapshot.architecture, vocabulary=len(rows))
    if len(rows) < len(tokenizer.words):  # the scores were those of the larger vocabulary
        card = replace(card, train=None, valid=None, test=None, best=None)
    return replace(
        model,
        snapshot=replace(
            snapshot, architecture=architecture, weights=weights, tokenizer=public_tokenizer
        ),
        card=replace(card, parameters=architecture.parameter_count),
    )


def alias_contacts(model: Model) -> Model:
    """Replace the phone numbers and mail addresses in the names that `model` stores with aliases.

    Models from before 0.2.0, and models of a chat that was loaded with `raw`, can have them.
    """
    snapshot, card = model.snapshot, model.card
    if not snapshot.provenance.personal_corpora:
        return model
    alias = ContactAliases().replace_contacts
    names = (*snapshot.speakers, *snapshot.voices)
    if contacts := [contact for name in names for contact in find_contacts(name)]:
        speakers = tuple(map(alias, snapshot.speakers))
        aliases = [name for name in speakers if name not in snapshot.speakers]
        snapshot = replace(snapshot, speakers=speakers, voices=tuple(map(alias, snapshot.voices)))
        snapshot = _add_tokens(_mask_number_tokens(snapshot, contacts), aliases)
    card = replace(
        card,
        corpus=alias(card.corpus),
        started_from=card.started_from and alias(card.started_from),
        started_voice=alias(card.started_voice),
        parameters=snapshot.architecture.parameter_count,
    )
    return replace(model, snapshot=snapshot, card=card)


def _mask_number_tokens(snapshot: Snapshot, contacts: Sequence[str]) -> Snapshot:
    """Relabel the words or subwords that are part of a phone number. Token ids are unchanged."""
    tokenizer, numbers = snapshot.tokenizer, " ".join(map(extract_digits, contacts))
    used_texts = {token_text.strip() for token_text in tokenizer.token_texts}

    def is_fragment(token_text: str) -> bool:
        digits = extract_digits(token_text)
        return len(digits) >= _MIN_FRAGMENT_DIGITS and digits in numbers

    def create_mask(length: int) -> str:
        candidates = map("".join, product(_MASK_CHARACTERS, repeat=length))
        mask = next(candidate for candidate in candidates if candidate not in used_texts)
        used_texts.add(mask)
        return mask

    if isinstance(tokenizer, WordTokenizer):
        words = (create_mask(len(word)) if is_fragment(word) else word for word in tokenizer.words)
        return replace(snapshot, tokenizer=replace(tokenizer, words=tuple(words)))
    if isinstance(tokenizer, SubwordTokenizer):
        proto = tokenizer.pieces
        for token_text in filter(is_fragment, tokenizer.token_texts):
            # In the protobuf a piece is field 1, length-prefixed, and is followed by field 2.
            piece = token_text.replace(" ", "▁").encode()
            digits = token_text.strip().encode()
            field = b"\n%c%s\x15" % (len(piece), piece)
            proto = proto.replace(field, field.replace(digits, create_mask(len(digits)).encode()))
        return replace(snapshot, tokenizer=SubwordTokenizer(proto))
    return snapshot


def _add_tokens(snapshot: Snapshot, aliases: Sequence[str]) -> Snapshot:
    """Extend the vocabulary so that it can encode `aliases`."""
    tokenizer = snapshot.tokenizer
    repeat_count = max(1, tokenizer.min_count) if isinstance(tokenizer, WordTokenizer) else 1
    tokenizer = tokenizer.extend_vocabulary([*aliases] * repeat_count)
    new_count = len(tokenizer.token_texts) - snapshot.architecture.vocabulary
    weights = dict(snapshot.weights)
    for name in weights.keys() & _TOKEN_INDEXED_WEIGHTS:
        value = _NEW_TOKEN_BIAS if name == "output_bias" else 0
        new_rows = np.full((new_count, *weights[name].shape[1:]), value, np.float32)
        weights[name] = np.concatenate([weights[name], new_rows])
    architecture = replace(snapshot.architecture, vocabulary=len(tokenizer.token_texts))
    return replace(snapshot, architecture=architecture, weights=weights, tokenizer=tokenizer)
