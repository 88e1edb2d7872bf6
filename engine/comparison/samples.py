"""Samples that are safe to share: they have no private prompt and no verbatim corpus text."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from engine.comparison.saved_run import SavedRun
from engine.corpus import Corpus
from engine.errors import UserError
from engine.generation import build_copy_index, index_corpus_items
from engine.layout import Layout
from engine.runs import generate_sample
from engine.store import Sample, SampleSet, list_starters, load_cached_corpus
from engine.store.privacy import remove_private_words

COPY_PLACEHOLDER = "[copied from the corpus]"
_MAX_SAMPLE_CHARACTERS = 300  # an untrained model may never end an item
_DEFAULT_TEMPERATURE = 0.7  # as in the samples of a run's evaluations
_SINGLE_RUN_TEMPERATURES = (0.3, _DEFAULT_TEMPERATURE, 1.2)
_TIME_LAPSE_FRACTIONS = (
    0,
    0.02,
    0.08,
    0.3,
    1,
)  # of the run's steps; the text changes fastest at first


@dataclass(frozen=True)
class ShareableSamples:
    final_samples: tuple[Sample, ...] = ()  # from the saved weights, with one random seed
    time_lapse: tuple[SampleSet, ...] = ()  # from evaluations along the run, without prompts
    is_copy_checked: bool = True  # against all of the user's text that the model learnt


class _Redactor:
    """Replaces long copies of the corpus, and complete items and messages of any length."""

    def __init__(self, corpus: Corpus | None) -> None:
        self.index = build_copy_index(corpus)
        self._corpus_items: Container[str] = ()
        self._layout = corpus.layout if corpus else Layout.PROSE
        if corpus and self._layout not in (Layout.PROSE, Layout.LINES):
            self._corpus_items = index_corpus_items(corpus)

    def __call__(self, text: str) -> str:
        terminator = self._layout.terminator
        text = terminator.join(
            COPY_PLACEHOLDER if segment in self._corpus_items else segment
            for segment in text.split(terminator)
        )
        for copy in reversed(self.index.find(text) if self.index else ()):
            text = text[: copy.start] + COPY_PLACEHOLDER + text[copy.end :]
        return text


def generate_shareable_samples(
    runs: Sequence[SavedRun], prompt: str = ""
) -> list[ShareableSamples]:
    """Generate a sample of each run. A single run gets three temperatures and its time-lapse."""
    digests = {run.card.corpus_digest for run in runs}
    redactors = {digest: _Redactor(load_cached_corpus(digest)) for digest in digests}
    return [
        _generate_run_samples(run, prompt, len(runs) == 1, redactors[run.card.corpus_digest])
        for run in runs
    ]


def _generate_run_samples(
    run: SavedRun, prompt: str, is_single_run: bool, redact: _Redactor
) -> ShareableSamples:
    try:
        snapshot = remove_private_words(run.model).snapshot
    except UserError:  # its vocabulary could reveal its corpus
        return ShareableSamples()

    def make_redacted_sample(prompt: str, temperature: float, text: str) -> Sample:
        text = redact(text).rstrip()
        if len(text) > _MAX_SAMPLE_CHARACTERS or not snapshot.layout.itemized:
            text = text[:_MAX_SAMPLE_CHARACTERS] + "…"
        # The items of a list already begin with the prompt.
        return Sample("" if snapshot.layout is Layout.LIST else prompt, temperature, text)

    final_samples = tuple(
        make_redacted_sample(
            prompt, temperature, generate_sample(snapshot, prompt, temperature, None)
        )
        for temperature in (_SINGLE_RUN_TEMPERATURES if is_single_run else [_DEFAULT_TEMPERATURE])
    )
    # The earliest samples are nearly uniform over the vocabulary, private words included.
    has_no_private_words = snapshot.architecture == run.model.snapshot.architecture
    sample_sets = tuple(
        SampleSet(sample_set.step, (make_redacted_sample("", sample.temperature, sample.text),))
        for sample_set in (
            _select_time_lapse(run.model.history.stages)
            if is_single_run and has_no_private_words
            else ()
        )
        for sample in sample_set.samples[:1]
    )
    # A fine-tune of the user's own model may also reproduce that model's corpus.
    has_public_base = run.card.started_from in (None, *(path.stem for path in list_starters()))
    return ShareableSamples(
        final_samples, sample_sets, is_copy_checked=redact.index is not None and has_public_base
    )


def _select_time_lapse(sample_sets: Sequence[SampleSet]) -> list[SampleSet]:
    """Return the evaluation's sample that is nearest to each of `_TIME_LAPSE_FRACTIONS`."""
    # Only the samples of a preset have a title.
    time_lapse = [sample_set for sample_set in sample_sets if not sample_set.title]
    nearest_sets = (
        min(
            time_lapse, key=lambda sample_set: abs(sample_set.step - fraction * time_lapse[-1].step)
        )
        for fraction in (_TIME_LAPSE_FRACTIONS if time_lapse else ())
    )
    return list(dict.fromkeys(nearest_sets))
