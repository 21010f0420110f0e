"""semopy refits each group's configural model, from this program's polychoric correlations and their variances."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
import semopy

from fairness.analyses.polychorics import compute_sample_statistics
from fairness.audit.compare import Tolerance, format_place, format_value
from fairness.audit.outcome import Check
from fairness.models.cfa.statistics import GroupStatistics
from fairness.results.invariance import InvarianceResult
from fairness.results.structure import ScaleStructure
from fairness.results.study import Results
from fairness.study.prepare import PreparedStudy
from fairness.study.samples import ModelSample

LOADING_TOLERANCE = Tolerance(absolute=1e-4)
CHISQ_TOLERANCE = Tolerance(absolute=1e-3, relative=1e-5)


class _WeightedModel(semopy.Model):  # type: ignore[misc]
    """A model with supplied `weights`; semopy would compute them from raw scores treated as continuous."""

    weights: pd.DataFrame

    def prepare_wls(self, *_: object) -> None:
        """Override semopy's hook to take the diagonal weight matrix from `weights`."""
        observed = self.vars["observed"]
        self.inds_triu_sigma = np.triu_indices(len(observed))
        self.mx_vech_s = self.mx_cov[self.inds_triu_sigma]
        self.mx_w_inv = self.weights.loc[observed, observed].to_numpy()[self.inds_triu_sigma]


@dataclass(frozen=True)
class _Refit:
    loadings: list[float]  # by factor, then item
    chisq: float  # the group's share of the unscaled statistic


def check_with_semopy(prepared: PreparedStudy, results: Results) -> Check:
    """Refit each admissible configural model of `results` to the samples of `prepared`, and compare estimates."""
    samples = {sample.place: sample for sample in prepared.samples.get("invariance", ())}
    comparisons: list[tuple[str, float, float, Tolerance]] = []
    skipped = []
    for result in results.invariance:
        sample, configural = samples.get(result.place), result.steps[0]
        is_same_sample = sample and (sample.items, sample.groups) == (result.items, result.groups)
        is_plain = not (result.is_guessing_corrected or result.omitted_pair_count or configural.problems)
        if sample and is_same_sample and not sample.skip_reason and configural.fit and is_plain:
            comparisons += _iter_comparisons(sample, result, configural.fit.chisq_unscaled)
        else:
            skipped.append(format_place(result.place))
    if not comparisons:
        return Check("semopy", "nothing was compared, since the report has no admissible configural model")
    differences = tuple(
        f"{location}: {format_value(reported)} in the report, {format_value(refitted)} in semopy"
        for location, reported, refitted, tolerance in comparisons
        if not tolerance.is_close(reported, refitted)
    )
    largest = max(
        abs(reported - refitted) for _, reported, refitted, tolerance in comparisons if tolerance is LOADING_TOLERANCE
    )
    summary = (
        f"{len(comparisons):,} loadings and unscaled chi-squares of {len(results.invariance) - len(skipped)} "
        f"configural models, with semopy {semopy.__version__}; loadings within {LOADING_TOLERANCE.absolute:g} "
        f"(the largest gap: {largest:.1g})"
    )
    notes = (
        (f"No admissible model to refit without booklets or guessing ({len(skipped)}): {'; '.join(skipped)}.",)
        if skipped
        else ()
    )
    return Check("semopy", summary, differences, notes, "semopy_differs")


def _iter_comparisons(
    sample: ModelSample, result: InvarianceResult, chisq: float
) -> Iterator[tuple[str, float, float, Tolerance]]:
    location = f"[{format_place(result.place)}]"
    refits = [_refit_group(sample, x, result.structure or sample.structure) for x in compute_sample_statistics(sample)]
    yield f"{location} unscaled chi-square", chisq, sum(refit.chisq for refit in refits), CHISQ_TOLERANCE
    scales = np.array([loading.scale for loading in result.loadings])
    for index, (group, refit) in enumerate(zip(result.groups, refits, strict=True)):
        reported, refitted = np.array([loading.values[index] for loading in result.loadings]), np.array(refit.loadings)
        for scale in set(scales):  # a factor's sign is arbitrary
            refitted[scales == scale] *= np.sign(reported[scales == scale] @ refitted[scales == scale])
        for loading, expected, actual in zip(result.loadings, reported.tolist(), refitted.tolist(), strict=True):
            yield f"{location} loading of {loading.item} in {group}", expected, actual, LOADING_TOLERANCE


@contextmanager
def _suppress_log_warnings() -> Iterator[None]:
    """Silence semopy's root-logger warning for each factor scaled by its variance. A poor fit shows as a difference."""
    previous_level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(previous_level)


@_suppress_log_warnings()
def _refit_group(sample: ModelSample, statistics: GroupStatistics, structure: ScaleStructure) -> _Refit:
    names = [f"v{index}" for index in range(len(sample.items))]  # semopy reads a name such as Q-1 as syntax
    first, second = statistics.pairs
    correlations, weights = np.eye(len(names)), np.eye(len(names))
    correlations[first, second] = correlations[second, first] = statistics.values[-len(first) :]
    weights[first, second] = weights[second, first] = 1 / (statistics.n * statistics.variances[-len(first) :])

    factors = {f"f{k}": [names[sample.items.index(item)] for item in x.items] for k, x in enumerate(structure.factors)}
    lines = [
        f"{f} =~ {' + '.join(f'{f}_{item}*{item}' for item in items)}\n{f} ~~ 1*{f}" for f, items in factors.items()
    ]
    lines += [" ~~ ".join(names[sample.items.index(item)] for item in pair) for pair in structure.pairs]
    lines += [f"f{k} ~~ 0*f{other}" for k in range(len(structure.traits), len(factors)) for other in range(k)]
    lines.append(f"START(0.5) {' '.join(f'{f}_{item}' for f, items in factors.items() for item in items)}")
    model = _WeightedModel("\n".join(lines))
    model.weights = pd.DataFrame(weights, names, names)
    solution = model.fit(
        cov=pd.DataFrame(correlations, names, names), n_samples=statistics.n, obj="DWLS", options={"ftol": 1e-14}
    )
    loadings = model.inspect("mx")["Lambda"]
    return _Refit(
        [loadings.loc[item, f] for f, items in factors.items() for item in items], solution.fun * (statistics.n - 1)
    )
