"""Which stored form applies to a request."""

from dataclasses import replace
from functools import lru_cache

from engine.form import Form, measure_form
from engine.generation.request import Request
from engine.model import Snapshot
from engine.store import load_cached_corpus
from engine.tokens import get_voice_id

_NO_FORM = Form()
_DEFAULT_MIN_P = 0.05


def load_form(snapshot: Snapshot) -> Form:
    """Return the form of `snapshot`. That of an older file is measured on its cached corpus."""
    return _measure_cached_corpus(snapshot) if snapshot.form.unmeasured_corpus else snapshot.form


@lru_cache(maxsize=2)
def _measure_cached_corpus(snapshot: Snapshot) -> Form:
    corpus = load_cached_corpus(snapshot.form.unmeasured_corpus)
    return measure_form(corpus, snapshot.voices) if corpus else _NO_FORM


def get_active_form(snapshot: Snapshot, request: Request) -> Form:
    """Return an empty form if `request` is plain, or is mostly in voices of the base model."""
    if request.plain:
        return _NO_FORM
    form = load_form(snapshot)
    # The weight of the voices that the corpus trained, minus that of the others.
    corpus_weight = sum(
        weight if get_voice_id(snapshot.voices, name) in form.voice_ids else -weight
        for name, weight in request.voices
    )
    return form if corpus_weight >= 0 else _NO_FORM


def apply_default_min_p(snapshot: Snapshot, request: Request) -> Request:
    """Return `request` with a min-p, if a form is active and `request` has none.

    It is for short texts. In a long one, min-p trades broken grammar for repetition.
    """
    if request.sampling.min_p or get_active_form(snapshot, request) == _NO_FORM:
        return request
    return replace(request, sampling=replace(request.sampling, min_p=_DEFAULT_MIN_P))
