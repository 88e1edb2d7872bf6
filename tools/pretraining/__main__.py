"""Gather the text of the starter models, and train one of them on it."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

from engine.errors import UserError
from engine.store import Model, load_model, save_model
from engine.store.records import Scalar
from engine.tokens import SubwordTokenizer, get_voice_id
from engine.training import Settings, parse_duration
from engine.training.jobs import NewJob, ResumedJob
from tools.pretraining.filtering import TextFilter
from tools.pretraining.gathering import gather_all
from tools.pretraining.names_mixture import load_name_epochs
from tools.pretraining.sources import Sources
from tools.pretraining.text_mixture import learn_tokenizer, load_text_epochs
from tools.pretraining.training import pretrain_model

_TOKENIZER_FILE = "subwords.model"
_COMMON_PLAN: dict[str, Scalar] = {
    "ngram_buckets": 0,
    "negatives": 0,
    "warmup": 200,
    "input_dropout": 0,
    "token_dropout": 0,
    "sharpness": 0,
    "epochs": 1000,
    "average": False,
    "evaluations": 12,
    "sample_tokens": 10_000,
}
PLANS: dict[str, dict[str, Scalar]] = {
    "text": _COMMON_PLAN
    | {"layers": 3, "hidden": 640, "embedding": 320, "tied": True, "pointer": 1024}
    | {"batch": 512, "window": 64, "rate": 0.003, "cooldown": 0.6, "weight_decay": 0.05}
    | {"dropout": 0, "weight_dropout": 0},
    "names": _COMMON_PLAN
    | {"layers": 2, "hidden": 256, "embedding": 64, "tied": False, "pointer": 0}
    | {"batch": 1024, "window": 12, "rate": 0.004, "cooldown": 0.7, "weight_decay": 0.1}
    | {"dropout": 0.05, "weight_dropout": 0.05, "locked_dropout": False},
}
_DEFAULT_VOICES = {"text": "fiction", "names": "people"}


def gather_text(arguments: argparse.Namespace) -> None:
    sources = Sources(arguments.sources, arguments.packages)
    gather_all(sources, TextFilter(arguments.exclude), arguments.directory)
    tokenizer = learn_tokenizer(arguments.directory)
    (arguments.directory / _TOKENIZER_FILE).write_bytes(tokenizer.pieces)


def train_starter(arguments: argparse.Namespace) -> None:
    os.environ["KERAS_BACKEND"] = "jax"
    directory, starter = arguments.directory, arguments.starter
    values = PLANS[starter] | dict(pair.split("=") for pair in arguments.set)
    settings = Settings(seconds=arguments.time, seed=1, values=values)
    resumed = load_model(arguments.out) if arguments.resume else None
    # The workers yield the processor to this process, which feeds the GPU.
    with ProcessPoolExecutor(None, get_context("spawn"), os.nice, (10,)) as executor:
        if starter == "names":
            epochs = load_name_epochs(directory)
        else:
            tokenizer = SubwordTokenizer((directory / _TOKENIZER_FILE).read_bytes())
            first_seed = resumed.card.steps if resumed else 0
            epochs = load_text_epochs(directory, tokenizer, executor, first_seed)
        data = next(epochs)
        job = ResumedJob(resumed, data, arguments.time) if resumed else NewJob(data, settings)
        model = pretrain_model(job, epochs, executor)
        executor.shutdown(cancel_futures=True)
    print(model.card.valid)
    save_model(set_default_voice(model, _DEFAULT_VOICES[starter]), arguments.out, "int8")


def set_default_voice(model: Model, voice: str) -> Model:
    """Copy `voice` to row 0, which would otherwise pick a genre, or a language, at random."""
    snapshot, table = model.snapshot, model.snapshot.voice_embeddings.copy()
    table[0] = table[get_voice_id(snapshot.voices, voice)]
    return replace(model, snapshot=replace(snapshot, weights=snapshot.weights | {"voices": table}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)

    gather = commands.add_parser("gather", help="filter the sources into DIRECTORY")
    gather.set_defaults(run=gather_text)
    gather.add_argument("directory", type=Path)
    gather.add_argument("--sources", type=Path, nargs="+", required=True)
    gather.add_argument("--packages", type=Path, default=Path("/"))
    gather.add_argument("--exclude", type=Path, nargs="+", required=True)

    train = commands.add_parser("train", help="train a starter on DIRECTORY, and save it as OUT")
    train.set_defaults(run=train_starter)
    train.add_argument("starter", choices=PLANS)
    train.add_argument("directory", type=Path)
    train.add_argument("out", type=Path)
    train.add_argument("--time", type=parse_duration, required=True)
    plan = train.add_mutually_exclusive_group()
    plan.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    plan.add_argument("--resume", action="store_true", help="train OUT further, at half its rate")

    arguments = parser.parse_args()
    try:
        arguments.run(arguments)
    except UserError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
