"""Keeping the contacts and secrets of a chat or of mail out of a report."""

from collections.abc import Sequence
from dataclasses import replace

from engine.comparison import SavedRun
from engine.comparison.samples import COPY_PLACEHOLDER, ShareableSamples
from engine.corpus.privacy.contacts import ContactAliases
from engine.corpus.privacy.masking import Masker
from engine.generation.recital import find_details
from engine.layout import Layout
from engine.store import Sample, load_cached_corpus
from engine.store.privacy import alias_contacts


def alias_runs(runs: Sequence[SavedRun]) -> list[SavedRun]:
    """Replace contact details with aliases in the names of `runs` and inside their models."""
    alias = ContactAliases().replace_contacts
    return [
        replace(run, name=alias(run.name), model=alias_contacts(run.model))
        if run.model.snapshot.provenance.personal_corpora
        else run
        for run in runs
    ]


def redact_samples(run: SavedRun, samples: ShareableSamples) -> ShareableSamples:
    """Mask secrets in `samples`, and remove the names and numbers copied from a chat or mail."""
    snapshot = run.model.snapshot
    if not snapshot.provenance.personal_corpora:
        return samples
    corpora = filter(None, map(load_cached_corpus, snapshot.provenance.personal_corpora))
    corpus_text = "\n".join(
        document.train for corpus in corpora for document in corpus.documents
    ).lower()
    masker = Masker()

    def redact_line(line: str) -> str:
        for start, end in sorted(find_details(line), reverse=True):
            detail = line[start:end]
            if detail not in snapshot.speakers and detail.lower() in corpus_text:
                line = line[:start] + COPY_PLACEHOLDER + line[end:]
        return line

    def redact_all(originals: Sequence[Sample]) -> tuple[Sample, ...]:
        redacted = []
        for sample in originals:
            *lines, last_line = masker.mask_text(sample.text, snapshot.layout).split("\n")
            # A sample can end inside a speaker's phone number, where no pattern recognises it.
            is_truncated_speaker = (
                lines and snapshot.layout is Layout.CONVERSATION and ":" not in last_line
            )
            lines.append("…" if is_truncated_speaker else last_line)
            redacted.append(replace(sample, text="\n".join(map(redact_line, lines))))
        return tuple(redacted)

    time_lapse = tuple(
        replace(sample_set, samples=redact_all(sample_set.samples))
        for sample_set in samples.time_lapse
    )
    return replace(samples, final_samples=redact_all(samples.final_samples), time_lapse=time_lapse)
