import pytest

from engine.comparison.samples import generate_shareable_samples
from engine.corpus import replace_documents
from engine.store import Sample, SampleSet
from engine.store.corpus_cache import store_corpus
from engine.tokens import WordTokenizer
from tests.engine.comparison.runs import make_saved_run
from tests.factories import make_corpus, make_fixed_snapshot, make_random_snapshot

SECRET = "the spare key lies under the third flowerpot by the shed door"


@pytest.fixture
def cache_text(tmp_path):
    def store_text(text, layout="prose"):
        corpus = make_corpus((0, text, "", ""), layout=layout)
        corpus = replace_documents(corpus, corpus.documents)
        store_corpus(corpus, tmp_path / "m.safetensors")
        return corpus.digest

    return store_text


def make_time_lapse(text):
    return (SampleSet(5, (Sample("Dear diary, ", 0.7, text),)),)


def test_prompts_and_recited_text_are_removed(cache_text):
    run = make_saved_run(
        "a", stages=make_time_lapse(f"Oh:{SECRET}!"), corpus_digest=cache_text(f"So {SECRET}.")
    )
    (samples,) = generate_shareable_samples([run])
    assert samples.time_lapse[0].text == "Oh:[copied from the corpus]!…"
    assert samples.is_copy_checked


@pytest.mark.parametrize("layout", ["list", "conversation"])
def test_a_copied_item_or_message_is_redacted_at_any_length(cache_text, layout):
    snapshot = make_fixed_snapshot({"a": 0.5, "\n": 0.5}, layout)
    run = make_saved_run(
        "a", 1, snapshot, make_time_lapse("a\nb"), corpus_digest=cache_text("a\naa\n", layout)
    )
    (samples,) = generate_shareable_samples([run])
    assert samples.time_lapse[0].text.startswith("[copied from the corpus]\nb")
    assert not {"a", "aa"} & {
        line for sample in samples.final_samples for line in sample.text.split("\n")
    }


def test_a_word_that_occurs_once_is_never_generated(cache_text):
    snapshot = make_random_snapshot(
        WordTokenizer(("<unk>", "\n", "the", "ant", "hunter"), min_count=1)
    )
    digest = cache_text("the ant hunter the ant")
    (samples,) = generate_shareable_samples(
        [make_saved_run("a", 1, snapshot, make_time_lapse("hunter"), corpus_digest=digest)]
    )
    assert "ant" in str(samples) and "hunter" not in str(samples).lower()
    assert generate_shareable_samples([make_saved_run("gone", 1, snapshot)])[0].final_samples == ()


def test_runs_generate_from_one_prompt_with_one_random_seed(cache_text):
    tuned = make_saved_run("b", corpus_digest=cache_text(SECRET), started_from="diary")
    first, second = generate_shareable_samples([make_saved_run("a"), tuned], "The")
    assert first.final_samples == second.final_samples and first.final_samples[0].prompt == "The"
    assert not (first.is_copy_checked or second.is_copy_checked)
