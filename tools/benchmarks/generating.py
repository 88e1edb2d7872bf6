"""Tokens a second, against a PyTorch token loop of the same shape."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from engine.model import Snapshot
from tools.benchmarks.processes import format_ratios, run_module, run_product


def prepare_product(snapshot: Snapshot, length: int) -> Callable[[], object]:
    from engine.generation import Request, generate

    return lambda: generate(snapshot, Request(length=length))


def prepare_pytorch(snapshot: Snapshot, length: int) -> Any:
    import torch

    from tools.benchmarks.peers import Peer

    shape = snapshot.architecture
    model = Peer(shape.vocabulary, shape.embedding, shape.hidden, shape.layers, tied=shape.tied)
    model.eval()

    @torch.inference_mode()
    def generate_tokens() -> None:
        token, state = torch.ones((1, 1), dtype=torch.long), None
        for _ in range(length):
            y, state = model.lstm(model.embed(token), state)
            token = torch.multinomial(torch.softmax(model.output(y[0]) / 0.8, -1), 1)

    return generate_tokens


def benchmark_generating(data: Path, rounds: int) -> None:
    from engine.store import list_starters

    print("Generating, tokens a second, from models of the size that a minute trains")
    for level, source in (
        ("char", "speeches"),
        ("subword", "speeches:all"),
        ("word", "speeches:all"),
    ):
        with tempfile.TemporaryDirectory() as directory:
            model = Path(directory) / f"{level}.safetensors"
            _train_briefly(source, level, model)
            _compare_with_peer(model, rounds)
    print("And from the starters for text")
    for model in list_starters():
        if model.stem != "starter-names":
            _compare_with_peer(model, rounds)


def _compare_with_peer(model: Path, rounds: int) -> None:
    loops, commands, speeds = [], [], []
    for _ in range(rounds):
        speed, peer = (run_module(__name__, name, model).result for name in ("ours", "pytorch"))
        length = int(speed * 3)
        process = run_product("generate", model, "--length", length)
        speeds.append(speed)
        loops.append(speed / peer)
        commands.append(length / process.seconds / peer)
    lead = f"{format_ratios(loops)}; whole command {format_ratios(commands)}"
    print(f"  {model.stem}: {median(speeds):,.0f}; {lead}")


def _train_briefly(source: str, level: Any, model: Path) -> None:
    from engine.corpus import load_corpus
    from engine.runs import forecast_run
    from engine.training import NETWORK_FIELDS, Settings

    plan = forecast_run(load_corpus([source]), Settings(level=level)).plan
    shape = [f"--set={name}={plan.to_flat()[name]}" for name in NETWORK_FIELDS]
    run_product("train", source, "--level", level, "--time", "2s", "--out", model, *shape)


if __name__ == "__main__":
    from engine.store import load_model

    snapshot, tokens = load_model(Path(sys.argv[2])).snapshot, 3000
    prepare = {"ours": prepare_product, "pytorch": prepare_pytorch}[sys.argv[1]]
    prepare(snapshot, 100)()
    timed, started = prepare(snapshot, tokens), time.perf_counter()
    timed()
    print(json.dumps(tokens / (time.perf_counter() - started)))
