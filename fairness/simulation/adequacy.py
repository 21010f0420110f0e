"""How the probability of adequate tests, power .80 with Type I error .05, depends on test length and sample size."""

import math
import warnings
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit
lazy from matplotlib import colormaps
lazy from matplotlib.figure import Figure
lazy from statsmodels.genmod.families import Binomial
lazy from statsmodels.genmod.generalized_linear_model import GLM

from fairness.results.common import Cell, DataTable
from fairness.simulation.design import Design
from fairness.simulation.runs import Run

MIN_POWER, MAX_TYPE_1 = 0.8, 0.05
TERMS = ("intercept", "per_10_items", "per_100_people")
UNITS = np.array([1, 10, 100])
BIN_COUNT = 40  # of sample size; replications of one length and bin are pooled, so that memory use is constant
MAX_COLUMNS = 3


@dataclass(frozen=True)
class AdequacyModel:
    """By TERMS. A predictor that the design holds constant has a coefficient of 0 and an error of NaN."""

    coefficients: np.ndarray
    errors: np.ndarray

    def predict_probability(self, item_count: int, focal_size: np.ndarray) -> np.ndarray:
        """Return P(adequate) for a scale of `item_count` items, at each `focal_size`."""
        intercept, by_item, by_respondent = self.coefficients / UNITS
        return expit(intercept + by_item * item_count + by_respondent * focal_size)


def fit_adequacy(run: Run, design: Design) -> dict[str, AdequacyModel | None]:
    """Fit a model to each method of `run`; None where it is not estimable. A failed fit counts as not adequate."""
    cells: dict[str, dict[tuple[int, int], np.ndarray]] = defaultdict(lambda: defaultdict(lambda: np.zeros(4)))
    for row in run.read_rows():
        item_count, focal_size = int(row["items"]), int(row["people"])
        adequate = bool(row["power"]) and float(row["power"]) >= MIN_POWER and float(row["type_1"]) <= MAX_TYPE_1
        cells[row["method"]][item_count, focal_size * BIN_COUNT // design.focal_size_range[1]] += (
            1,
            item_count,
            focal_size,
            adequate,
        )
    return {
        method: _fit_logistic_model(np.array(list(method_cells.values()))) for method, method_cells in cells.items()
    }


def _fit_logistic_model(cells: np.ndarray) -> AdequacyModel | None:
    sizes, adequate = cells[:, 0], cells[:, 3]
    predictors = cells[:, :3] / sizes[:, None] / UNITS
    used = np.array([True, *(np.ptp(predictors[:, 1:], axis=0) > 0)])
    with warnings.catch_warnings(action="ignore"):  # of separation, which shows below as a probability of 0 or 1
        fit = GLM(np.column_stack([adequate, sizes - adequate]), predictors[:, used], Binomial()).fit()
        if not fit.converged or not (fit.bse < 100).all() or len(cells) < used.sum():
            return None
    coefficients, errors = np.zeros(len(TERMS)), np.full(len(TERMS), np.nan)
    coefficients[used], errors[used] = fit.params, fit.bse
    return AdequacyModel(coefficients, errors)


def build_adequacy_table(models: dict[str, AdequacyModel | None]) -> DataTable:
    """Return a row for each estimated term of `models`."""
    rows: list[dict[str, Cell]] = [
        {"method": method, "term": term, "log_odds": float(value), "se": float(error)}
        for method, model in models.items()
        if model
        for term, value, error in zip(TERMS, model.coefficients, model.errors, strict=True)
        if np.isfinite(error)
    ]
    return DataTable(("method", "term", "log_odds", "se"), rows)


def plot_adequacy(models: dict[str, AdequacyModel | None], design: Design, path: Path) -> None:
    """Save a panel for each of `models` to `path`, over the ranges of `design`."""
    column_count = min(MAX_COLUMNS, len(models))
    row_count = math.ceil(len(models) / column_count)
    figure = Figure((max(2.8 * column_count, 6), 1 + 1.7 * row_count), layout="constrained")
    lengths = np.unique(np.linspace(*design.item_count_range, 4).round().astype(int))
    focal_size = np.linspace(*design.focal_size_range, 50)
    for index, (method, model) in enumerate(models.items(), 1):
        panel = figure.add_subplot(row_count, column_count, index, ylim=(0, 1))
        panel.set_title(method, fontsize=10)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(axis="y", color="0.9")
        if model is None:
            panel.text(0.5, 0.5, "No model: too few cases\nof one outcome", ha="center", transform=panel.transAxes)
            continue
        for item_count, colour in zip(lengths, colormaps["viridis"](np.linspace(0.85, 0, len(lengths))), strict=True):
            marker = "o" if focal_size[0] == focal_size[-1] else ""
            probabilities = model.predict_probability(item_count, focal_size)
            panel.plot(focal_size, probabilities, color=colour, marker=marker, label=f"{item_count} items")
        if not figure.legends:
            figure.legend(loc="outside upper center", ncols=len(lengths), frameon=False)
    figure.supxlabel("People in the focal group", fontsize=10)
    figure.supylabel("Chance of power ≥ .80\nwith Type I error ≤ .05", fontsize=10)
    figure.savefig(path, dpi=110, metadata={"Software": None})
