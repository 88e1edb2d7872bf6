"""Starting, resuming and forecasting runs. This connects training, generation and the store."""

from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from zlib import crc32

from engine.corpus import Corpus
from engine.errors import UserError
from engine.files import require_writable
from engine.generation import PARAGRAPH_TOKEN_COUNTS, Request, Sampling, items, stream
from engine.layout import Layout
from engine.model import Snapshot
from engine.model_corpus import require_cached_corpus
from engine.store import list_starters, load_model
from engine.store.library import reserve_model_path
from engine.store.locks import PathLock
from engine.tokens import Level
from engine.training import Plan, Run, Settings, select_base_model
from engine.training.data.dataset import tokenize_corpus
from engine.training.devices import choose_device, find_nvidia_gpu
from engine.training.jobs import ResumedJob, create_job
from engine.training.settings import DeviceChoice

_SAMPLE_ITEM_COUNT = 10


@dataclass(frozen=True)
class RunForecast:
    plan: Plan
    level: Level
    vocabulary_size: int
    train_token_count: int
    unknown_fraction: float  # the fraction of the validation tokens that are unknown
    full_run_seconds: float  # for all of the plan's epochs, on this machine


def forecast_run(corpus: Corpus, settings: Settings) -> RunForecast:
    """Plan a run without starting it. This tokenizes `corpus`, and loads Keras to test a GPU."""
    job = create_job(corpus, settings, select_base_model(corpus, settings))
    uses_gpu = settings.device != "cpu" and bool(find_nvidia_gpu()) and choose_device("auto").gpu
    data, plan = job.data, job.build_plan(uses_gpu)
    return RunForecast(
        plan,
        data.tokenizer.level,
        data.vocabulary_size,
        data.train.token_count,
        data.valid.unknown_fraction,
        job.estimate_total_seconds(plan, uses_gpu),
    )


def start_run(
    corpus: Corpus, settings: Settings, out: Path | None = None, replace_file: bool = False
) -> Run:
    """Create a run that saves to `out`, or else to a new library file. Iterate over it to train."""
    base = select_base_model(corpus, settings)
    if out:
        require_writable(out, replace_file)
        if base and out.exists() and out.samefile(base.path):
            raise UserError(
                f"Fine-tuning trains a copy of {base.path.name}. Save it to another file."
            )
    name = settings.name or f"{corpus.name} {settings.preset or ''}"
    lock = PathLock(out) if out else reserve_model_path(name)
    return Run(lambda: create_job(corpus, settings, base), lock, settings.device, generate_sample)


def resume_run(
    path: Path,
    seconds: float | None = None,
    corpus: Corpus | None = None,
    device: DeviceChoice = "auto",
) -> Run:
    """Finish an unfinished run, within `seconds` if given, or train a finished one further.

    `corpus` is needed only if it is no longer cached. Load it with the card's `reading` options.
    """
    if any(path.resolve() == starter.resolve() for starter in list_starters()):
        raise UserError(
            f"A starter model stays as it is. Train a copy with `start_from='{path.stem}'`."
        )
    require_writable(path, replace_file=True)
    lock = PathLock(path)
    try:
        model = load_model(path, checkpoint=True)
        card = model.card
        training_corpus = (
            corpus.select_version(card.corpus_digest)
            if corpus
            else require_cached_corpus(path.stem, card)
        )
        if training_corpus.digest != card.corpus_digest:
            raise UserError(
                f"These sources differ from the text that {path.stem} was trained on "
                f"({card.corpus}). To teach it new text, "
                "fine-tune a copy with `Settings.start_from`."
            )
    except BaseException:
        lock.release()
        raise

    def create_resumed_job() -> ResumedJob:
        snapshot = model.snapshot
        return ResumedJob(
            model, tokenize_corpus(training_corpus, snapshot.tokenizer, snapshot.voices), seconds
        )

    return Run(create_resumed_job, lock, device, generate_sample)


def generate_sample(snapshot: Snapshot, prompt: str, temperature: float, length: int | None) -> str:
    """Generate a sample for the history. The random seed depends only on `prompt`."""
    length = length or PARAGRAPH_TOKEN_COUNTS[snapshot.tokenizer.level] // 2
    seed = crc32(prompt.encode(errors="replace"))
    request = Request(prompt, Sampling(temperature), seed=seed, length=length, plain=True)
    if snapshot.layout is Layout.LIST:
        return "\n".join(islice(items(snapshot, request, repeats=True), _SAMPLE_ITEM_COUNT))
    tokens = stream(snapshot, request)
    if snapshot.layout.itemized:  # truncated at `length`: an untrained model may never end an item
        tokens = takewhile(lambda token: token.token != snapshot.boundary_id, tokens)
    return "".join(token.text for token in tokens)
