"""Names a second through the whole command, against a batched PyTorch loop of the same shape."""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from engine.model import Snapshot
from tools.benchmarks.processes import PRECISIONS, format_ratios, run_module, run_product

NAMES, ROWS = 500_000, 1000


def time_pytorch(snapshot: Snapshot, precision: str) -> float:
    """Return the names a second, in batches of `ROWS`, with the product's own weights."""
    import torch

    from tools.benchmarks.peers import Peer

    shape, token_texts = snapshot.architecture, snapshot.tokenizer.token_texts
    model = Peer(shape.vocabulary, shape.embedding, shape.hidden, 1).eval()
    weights = {name: torch.tensor(weight) for name, weight in snapshot.weights.items()}
    model.load_state_dict(
        {
            "embed.weight": weights["embedding"],
            "lstm.weight_ih_l0": weights["lstm0.kernel"].T,
            "lstm.weight_hh_l0": weights["lstm0.recurrent"].T,
            "lstm.bias_ih_l0": weights["lstm0.bias"],
            "lstm.bias_hh_l0": weights["lstm0.bias"] * 0,
            "output.weight": weights["output"],
            "output.bias": weights["output_bias"],
        }
    )

    @torch.inference_mode()
    @torch.autocast("cpu", enabled=precision == "bfloat16")
    def generate_batch() -> list[str]:
        token, state, drawn = torch.ones((1, ROWS), dtype=torch.long), None, []
        ended = torch.zeros(ROWS, dtype=torch.bool)
        while not ended.all():
            y, state = model.lstm(model.embed(token), state)
            token = torch.multinomial(torch.softmax(model.output(y[0]).float() / 0.8, -1), 1).T
            drawn.append(token[0])
            ended |= token[0] == 1
        rows = torch.stack(drawn, 1).tolist()
        return ["".join([token_texts[token] for token in row[: row.index(1)]]) for row in rows]

    generate_batch()
    started = time.perf_counter()
    return sum(len(generate_batch()) for _ in range(50)) / (time.perf_counter() - started)


def benchmark_items(data: Path, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as directory:
        model = Path(directory) / "names.safetensors"
        shape = [f"--set={pair}" for pair in ("hidden=128", "ngram_buckets=0", "norm=false")]
        run_product("train", data / "names.txt", "--time", "5s", "--out", model, *shape)
        speeds, ratios = [], []
        for _ in range(rounds):
            peer = max(run_module(__name__, model, precision).result for precision in PRECISIONS)
            speeds.append(
                NAMES / run_product("generate", model, "--count", NAMES, "--repeats").seconds
            )
            ratios.append(speeds[-1] / peer)
    print(f"Names a second from 1×128: {median(speeds):,.0f}; {format_ratios(ratios)}")


if __name__ == "__main__":
    from engine.store import load_model

    print(json.dumps(time_pytorch(load_model(Path(sys.argv[1])).snapshot, sys.argv[2])))
