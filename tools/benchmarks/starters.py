"""What the starters give a small text, beside the release. docs/starters.md has the results."""

import argparse
import json
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from tools.benchmarks.processes import ProcessResult, check_out_release, run_product

type Runner = Callable[..., ProcessResult]  # runs the command of one version

RELEASE = "f9e472c"
SAMPLES_PER_SCENE = 100
SCENES = {
    "Tavrelin": (
        "It was nearly dark when {0} came up the lane. The old woman had been waiting for "
        "{0} since noon, and she opened the door before he could knock.\n\n"
        "“You are late,” she said.\n\n{0} put down his bag and looked at the fire."
    ),
    "Morwick": (
        '"Where is {0}?" asked the captain. Nobody had seen {0} since the boats were lowered.\n\n'
        "At last {0} climbed over the rail, wet to the skin, and sat down."
    ),
    "Ysmera": (
        "The phone rang twice before {0} picked it up. It was her brother, and he wanted money "
        "again.\n\n“I can't,” {0} said.\n\nHe hung up, and {0} went back to the dishes."
    ),
    "Brandolf": (
        "The guards brought {0} before the council at dawn. For three days {0} had refused to "
        'speak.\n\n"Have you nothing to say, {0}?" the judge asked.'
    ),
}


def run_fine_tune(run_product: Runner, train_path: Path, model_path: Path) -> tuple[float, float]:
    """Train with the defaults, and return the validation bits per character and the seconds."""
    valid_path = train_path.with_name(train_path.name.replace(".train", ".valid"))
    options = ["--valid", valid_path, "--seed", 1, "--out", model_path, "--json"]
    process = run_product("train", train_path, *options)
    return process.result["valid_bits_per_character"], process.seconds


def generate_texts(run_product: Runner, model: str | Path, *options: object) -> list[str]:
    lines = run_product("generate", model, "--seed", 1, "--json", *options).lines
    return [json.loads(line)["continuation"] for line in lines]


def measure_recall(run_product: Runner, model: str | Path) -> str:
    """Describe how often the name in a scene comes back within 150 tokens."""
    recalled = misused = looping = 0
    for name, scene in SCENES.items():
        options = ["--prompt", scene.format(name), "--length", 150, "--count", SAMPLES_PER_SCENE]
        for text in generate_texts(run_product, model, *options):
            use_count, words = len(re.findall(rf"\b{name}\b", text)), text.split()
            six_grams = [tuple(words[index : index + 6]) for index in range(len(words) - 5)]
            recalled += use_count > 0
            misused += use_count > 5 or text.count(name) > use_count
            looping += len(six_grams) - len(set(six_grams)) > 5
    total = SAMPLES_PER_SCENE * len(SCENES)
    return f"of {total} samples, {recalled} recall the name, {misused} misuse it, {looping} loop"


def count_well_formed(run_product: Runner, model: str | Path) -> str:
    names = run_product("generate", model, "--count", 500, "--seed", 1).lines
    count = sum(bool(re.fullmatch(r"[A-Z][a-z]{3,24}\n", name)) for name in names)
    return f"{count} of {len(names)} are one capitalised word"


def compare_versions(
    train_paths: list[Path], versions: dict[str, Runner], model_directory: Path
) -> None:
    """Print every figure. `versions` maps "release" and "now" to their commands."""

    def get_model_path(version: str, text: str) -> Path:
        return model_directory / f"{version}-{text}.safetensors"

    print("Validation bits per character, and seconds")
    ratios = {}
    for path in train_paths:
        text = path.name.removesuffix(".train.txt")
        results = [
            run_fine_tune(run, path, get_model_path(key, text)) for key, run in versions.items()
        ]
        ratios[text] = results[1][0] / results[0][0]
        cells = (f"{bits:.3f} in {seconds:.0f} s" for bits, seconds in results)
        print(f"  {text}: {' -> '.join(cells)}, ratio {ratios[text]:.3f}", flush=True)
    print(f"  geometric mean of the ratios: {geometric_mean(ratios.values()):.3f}")
    for key, run in versions.items():
        print(f"{key}, starter-mixed: {measure_recall(run, 'starter-mixed')}", flush=True)
        for text, measure in (("fiction", measure_recall), ("dinosaurs", count_well_formed)):
            if text in ratios:
                print(f"{key}, {text}: {measure(run, get_model_path(key, text))}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="NAME.train.txt, beside NAME.valid.txt")
    train_paths = [path.resolve() for path in parser.parse_args().paths]
    with check_out_release(RELEASE) as checkout, tempfile.TemporaryDirectory() as model_directory:
        versions: dict[str, Runner] = {
            "release": partial(run_product, checkout=checkout),
            "now": run_product,
        }
        compare_versions(train_paths, versions, Path(model_directory))


if __name__ == "__main__":
    main()
