"""Upgrading a model file of an earlier format version, when it is loaded.

A field that a file lacks gets the default of its dataclass. This module fills in those for which
the default is wrong. Whatever needs the corpus cannot be migrated on loading: the card is marked,
and resuming the run measures it again. docs/model-file.md lists the differences between versions.
"""

from collections.abc import Callable
from dataclasses import replace
from math import log
from typing import Any

from engine.corpus import CorpusOptions
from engine.form import Form, is_form_retained
from engine.layout import Layout
from engine.model import Snapshot
from engine.model.provenance import Provenance
from engine.store.curve import get_learning_curve, rescale_points
from engine.store.records import EvaluationPoint, History, Model, ModelCard, ModelHeader

_VERSION_1_MAX_ITEM_TOKENS = 10_000  # version 1 did not record the length of the longest item
_SPEAKER_COLUMNS = ("speaker", "from", "sender", "sender_name")


def migrate_header(header: ModelHeader, version: int) -> ModelHeader:
    """Return `header`, read from a file of format `version`, in the current format."""
    if version < 2:
        header = _migrate_version_1_to_2(header)
    if version < 3:
        header = _migrate_version_2_to_3(header)
    return header


def _migrate_version_1_to_2(header: ModelHeader) -> ModelHeader:
    card = replace(header.card, valid_characters=_infer_valid_characters(header.card))
    if card.status in ("running", "interrupted"):  # the scores may be those of earlier weights
        card = replace(card, train=None, valid=None, test=None)
    return replace(header, card=card, longest_item=_VERSION_1_MAX_ITEM_TOKENS)


def _migrate_version_2_to_3(header: ModelHeader) -> ModelHeader:
    card = replace(header.card, legacy_perplexity=header.card.level == "word")
    return replace(header, card=card)


def rescore_legacy_model(
    model: Model, measure_point: Callable[[Snapshot, float, float], EvaluationPoint]
) -> Model:
    """Convert the losses of a `model` with `legacy_perplexity` to the current definition.

    `measure_point(snapshot, seconds, epoch)` evaluates the saved weights on the corpus. The other
    points of the history have no weights, so they are rescaled.
    """
    card = replace(model.card, train=None, valid=None, test=None, legacy_perplexity=False)
    curve = get_learning_curve(card, model.history)
    points = curve.points
    if old_point := curve.best or next(reversed(points), None):
        snapshot = replace(model.snapshot, step=old_point.step)
        new_point = measure_point(snapshot, old_point.seconds, old_point.epoch)
        points = rescale_points(points, old_point, new_point)
        card = replace(card, best=card.best and new_point)
    return replace(model, card=card, history=replace(model.history, points=points, baseline=None))


def _infer_valid_characters(card: ModelCard) -> int:
    """Return the validation text's length in characters, or 0 if `card` does not determine it."""
    if card.level == "char":
        return card.valid_tokens
    if card.valid and card.valid.bits_per_character:
        total_bits = card.valid.loss / log(2) * card.valid_tokens
        return round(total_bits / card.valid.bits_per_character)
    return 0


def infer_provenance(corpus_digest: str, layout: Layout, options: CorpusOptions) -> Provenance:
    """Derive the provenance, which versions 1 and 2 did not store, from other header fields."""
    is_chat = layout is Layout.CONVERSATION or (options.voice_by or "").lower() in _SPEAKER_COLUMNS
    personal_corpora = (corpus_digest,) if is_chat else ()
    return Provenance(personal_corpora=personal_corpora, unscanned_corpus=corpus_digest)


def infer_form(header: ModelHeader) -> Form:
    """Return a form that names the corpus to measure, because versions 1 and 2 stored none."""
    card = header.card
    has_form = is_form_retained(header.layout, is_fine_tuned=bool(card.started_from))
    return Form(unmeasured_corpus=card.corpus_digest if has_form else "")


def infer_fallback_step(counters: dict[str, Any], history: History) -> int:
    """Return the step of a checkpoint's fallback weights, which version 1 did not store.

    It is the step with the lowest validation loss before the current phase began.
    """
    phase_start_step = counters.get("leg_step", 0)
    loss_by_step = {
        point.step: point.valid_loss or 0
        for point in history.points
        if point.step <= phase_start_step
    }
    return min(loss_by_step, key=loss_by_step.__getitem__, default=0)
