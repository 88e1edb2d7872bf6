"""Fit curves for the planner to sweep.csv: python -m tools.planner_fit.fit

The logarithm of the loss is modelled as a response surface. It has an intercept for each cell,
which is a text and a time, and a parabola for each hyperparameter, whose minimum may move with the
time and the size of the text.
"""

import csv
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from engine.training.planning.rules import load_thresholds
from tools.planner_fit.sweep import MAX_FACTORS, SWEEP_FILE

type Trial = dict[str, str]  # a row of sweep.csv
type Array = NDArray[np.float64]

# A perturbation is the logarithm of a trial's factor, scaled to the range from -1 to 1.
_PERTURBATIONS = np.linspace(-1, 1, 21)
# The prior mean of a parabola's coefficients: three for its slope, and its curvature.
_PRIOR_COEFFICIENTS = np.array([0, 0, 0, 0.004])
_MIN_EFFECTIVE_DROPOUT = 0.02
_RIDGE_STRENGTHS = (1, 3, 10, 30, 100, 1e6)  # the last leaves the prior unchanged


def get_cell(trial: Trial) -> tuple[str, str, float]:
    return trial["text"], trial["level"], float(trial["seconds"])


def fit_ridge(design: Array, targets: Array, intercept_count: int) -> tuple[Array, float, float]:
    """Fit a ridge regression that does not penalize the first `intercept_count` columns.

    Return the coefficients with the lowest leave-one-out error, that error, and the prior's error.
    """
    fits = []
    for strength in _RIDGE_STRENGTHS:
        penalty = np.diag(strength * (np.arange(design.shape[1]) >= intercept_count))
        solver = np.linalg.solve(design.T @ design + penalty, design.T)
        hat_matrix = design @ solver
        residuals = (targets - hat_matrix @ targets) / (1 - np.diag(hat_matrix))
        fits.append((solver @ targets, float(np.std(residuals))))
    return *min(fits, key=lambda fit: fit[1]), fits[-1][1]


def print_fit(trials: list[Trial]) -> None:
    """Fit the response surface, and print each hyperparameter's optimum as a power law."""

    def get_column(name: str) -> Array:
        return np.array([float(trial[name]) for trial in trials])

    cells = sorted(set(map(get_cell, trials)))
    membership = np.array([[get_cell(trial) == cell for cell in cells] for trial in trials], float)
    cell_mean = membership.T / membership.sum(0)[:, None]  # [cells, trials]
    log_sizes = np.log([get_column("seconds") / 10, get_column("tokens") / 1e6]).T
    standardized_sizes = (log_sizes - log_sizes.mean(0)) / log_sizes.std(0)
    covariates = np.c_[np.ones(len(trials)), 0.5 * standardized_sizes]
    centers = {name: get_column(name) / get_column(f"{name} factor") for name in MAX_FACTORS}
    is_active = {
        name: center > (_MIN_EFFECTIVE_DROPOUT if "dropout" in name else 0)
        for name, center in centers.items()
    }
    names = [name for name in MAX_FACTORS if is_active[name].any()]

    def build_terms(name: str, perturbation: Array | np.float64) -> Array:
        active = np.asarray(perturbation * is_active[name])
        return np.column_stack([active[:, None] * covariates, active**2])

    terms = [
        build_terms(name, np.log(get_column(f"{name} factor")) / np.log(MAX_FACTORS[name]))
        for name in names
    ]
    targets = np.log(get_column("loss")) - sum(block @ _PRIOR_COEFFICIENTS for block in terms)
    solution, error, prior_error = fit_ridge(np.hstack([membership, *terms]), targets, len(cells))
    print(f"  {len(trials)} trials. Leave-one-out error: {error:.2%}; unfitted, {prior_error:.2%}")
    for number, (text, level, seconds) in enumerate(cells, 1):
        print(f"  cell {number}: {text}, {level}, {seconds:g} s")

    cell_design = np.c_[np.ones(len(cells)), cell_mean @ log_sizes]
    coefficients = solution[len(cells) :].reshape(len(names), -1) + _PRIOR_COEFFICIENTS
    for name, parabola in zip(names, coefficients, strict=True):
        changes = np.array([cell_mean @ build_terms(name, x) @ parabola for x in _PERTURBATIONS])
        is_used = cell_mean @ is_active[name] > 0.5
        factors = np.where(is_used, MAX_FACTORS[name] ** _PERTURBATIONS[changes.argmin(0)], 1)
        optima = (cell_mean @ centers[name] * factors)[is_used]
        print(f"  {name} = {format_power_law(cell_design[is_used], optima)}")
        print("    times the swept value:", *(f"{factor:.2f}" for factor in factors), end="")
        print(f"; gains {-changes.min(0).mean():.2%}")


def format_power_law(design: Array, values: Array) -> str:
    """Fit `log(values)` to the columns of `design`: ones, log seconds and log tokens."""
    log_scale, time_exponent, size_exponent = np.linalg.lstsq(design, np.log(values))[0]
    return (
        f"{np.exp(log_scale):.3g} (seconds / 10)^{time_exponent:.2f} "
        f"(tokens / 1e6)^{size_exponent:.2f}"
    )


def has_large_vocabulary(trial: Trial) -> bool:
    return int(trial["vocabulary"]) > load_thresholds().large_vocabulary_size


def main() -> None:
    with SWEEP_FILE.open() as file:
        trials = sorted(csv.DictReader(file), key=has_large_vocabulary)
    for is_large, group in groupby(trials, has_large_vocabulary):
        print("A large vocabulary" if is_large else "Characters")
        print_fit(list(group))


if __name__ == "__main__":
    main()
