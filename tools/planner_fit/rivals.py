"""Train the default plan, and rivals that each change one thing about it, at one budget."""

import argparse
import json
from collections.abc import Callable, Iterable
from typing import Any

from tools.benchmarks.processes import ProcessResult, run_product

type FlatPlan = dict[str, Any]

DROPOUTS = ("dropout", "input_dropout", "weight_dropout")
RIVALS: dict[str, Callable[[FlatPlan], FlatPlan]] = {
    "narrower": lambda plan: {"hidden": 16 * round(plan["hidden"] * 0.7 / 16)},
    "wider": lambda plan: {"hidden": 16 * round(plan["hidden"] * 1.4 / 16)},
    "larger-batch": lambda plan: {"batch": plan["batch"] * 2},
    "lower-rate": lambda plan: {"rate": plan["rate"] / 2},
    "higher-rate": lambda plan: {"rate": plan["rate"] * 1.7, "cooldown": 1},
    "more-dropout": lambda plan: {name: plan[name] + 0.1 for name in DROPOUTS},
    "less-dropout": lambda plan: {name: plan[name] / 2 for name in DROPOUTS},
    "other-table": lambda plan: {"ngram_buckets": 0 if plan["ngram_buckets"] else 4096},
}


def train_model(train_arguments: list[str], overrides: FlatPlan) -> ProcessResult:
    options = [f"--set={name}={value}" for name, value in overrides.items()]
    return run_product("train", *train_arguments, "--scratch", "--seed", 1, "--json", *options)


def compare_rivals(train_arguments: list[str], rival_names: Iterable[str]) -> None:
    process = train_model(train_arguments, {})
    plan, loss = json.loads(process.lines[0])["plan"], process.result["valid_loss"]
    print(*train_arguments)
    print(f"  {plan['layers']}×{plan['hidden']}: {loss:.4f}, in {process.result['seconds']:.1f} s")
    for name in rival_names:
        overrides = {"hidden": plan["hidden"], "layers": plan["layers"]} | RIVALS[name](plan)
        rival_loss = train_model(train_arguments, overrides).result["valid_loss"]
        print(f"  {name}: {rival_loss:.4f}, {rival_loss / loss - 1:+.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="The rest goes to `train`.")
    parser.add_argument("--rivals", nargs="*", choices=RIVALS, default=RIVALS)
    arguments, train_arguments = parser.parse_known_args()
    compare_rivals(train_arguments, arguments.rivals)


if __name__ == "__main__":
    main()
