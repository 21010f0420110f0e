"""Fit indices, from scaled statistics."""

import math

import numpy as np
from scipy.special import chdtr, chndtrinc

from fairness.models.cfa.estimation import ObservedStatistics
from fairness.models.cfa.fit import CfaSolution, ChiSquare


def compute_cfi(test: ChiSquare, baseline: ChiSquare) -> float:
    """Return the comparative fit index of `test` against `baseline`."""
    misfit = max(test.value - test.df, 0)
    return 1 - misfit / max(baseline.value - baseline.df, misfit) if misfit else 1.0


def compute_tli(test: ChiSquare, baseline: ChiSquare) -> float | None:
    """Return the Tucker-Lewis index of `test`, or None if the χ² of `baseline` does not exceed its df."""
    if test.df == 0:
        return 1.0
    if baseline.value <= baseline.df:
        return None
    return 1 - (test.value / test.df - 1) / (baseline.value / baseline.df - 1)


def compute_rmsea(test: ChiSquare, sizes: np.ndarray) -> float:
    """Return the RMSEA of a model's or a difference's `test`, for (G,) group `sizes`."""
    return _convert_to_rmsea(max(test.value - test.df, 0), test.df, sizes)


def compute_rmsea_interval(test: ChiSquare, sizes: np.ndarray) -> tuple[float, float]:
    """Return the 90% interval of the RMSEA of `test`, for (G,) group `sizes`."""
    value = max(test.value, 0)
    central = chdtr(test.df, value)
    low, high = (chndtrinc(value, test.df, level) if central > level else 0.0 for level in (0.95, 0.05))
    return _convert_to_rmsea(low, test.df, sizes), _convert_to_rmsea(high, test.df, sizes)


def compute_correlation_residuals(observed: ObservedStatistics, solution: CfaSolution) -> np.ndarray:
    """Return the (G, P) correlations in `observed` minus those that `solution` implies."""
    return (observed.values - solution.point.moments.implied)[:, solution.table.structure.thresholds :]


def compute_determined_residuals(observed: ObservedStatistics, solution: CfaSolution) -> np.ndarray:
    """Return the (G, P) residuals of `solution`, with 0 for correlations that `observed` leaves undetermined."""
    return compute_correlation_residuals(observed, solution) * [~group.flags.undetermined for group in observed.groups]


def compute_srmr(observed: ObservedStatistics, solution: CfaSolution) -> float:
    """Return the SRMR of `solution` against `observed`, averaged over the groups by size."""
    squares = (compute_correlation_residuals(observed, solution) ** 2).sum(1)
    return float(_compute_root_mean(squares, solution) @ observed.sizes / observed.sizes.sum())


def compute_unbiased_srmr(observed: ObservedStatistics, solution: CfaSolution) -> np.ndarray:
    """Return the (G,) SRMRs of the configural `solution` against `observed`, less the expected sampling error.

    With weights W and hat matrix H, the residuals have the covariance W^−½(I − H)R(I − H)W^−½.
    """
    table, threshold_count = solution.table, solution.table.structure.thresholds
    inverse = np.pad(solution.inverse, (0, 1))
    sampling_variance = np.empty(len(observed.groups))
    for g, group in enumerate(observed.groups):
        correlations = solution.point.weighted.correlations[g]
        chain = solution.point.weighted.chain[g, threshold_count:]
        projection = correlations @ (chain @ inverse[np.ix_(table.index[g], table.index[g])] @ chain.T)
        product = observed.covariance.multiply_jacobian(g, correlations)
        diagonal = observed.covariance.diagonal[g, threshold_count:]
        variance_ratio = diagonal + (projection * (projection @ (correlations.T @ product) - 2 * product)).sum(1)
        sampling_variance[g] = variance_ratio @ (group.variances[threshold_count:] * ~group.flags.undetermined)
    squares = (compute_determined_residuals(observed, solution) ** 2).sum(1)
    return _compute_root_mean(np.maximum(squares - sampling_variance, 0), solution)


def _compute_root_mean(squares: np.ndarray, solution: CfaSolution) -> np.ndarray:
    structure = solution.table.structure
    return np.sqrt(squares / (len(structure.first) + structure.items))


def _convert_to_rmsea(noncentrality: float, df: int, sizes: np.ndarray) -> float:
    return math.sqrt(len(sizes) * noncentrality / (df * (int(sizes.sum()) - len(sizes)))) if df else 0.0
