"""The reliability of a sum of items."""

from collections.abc import Sequence

import numpy as np

from fairness.models.cfa.moments import Moments

_BLOCK_SIZE = 4096  # respondents per block


def compute_cronbach_alpha(codes: np.ndarray, points: Sequence[np.ndarray], weights: np.ndarray) -> float | None:
    """Return α of (respondents, J) `codes`, scored by `points`, from pairwise covariances with `weights`, or None."""
    roots = np.sqrt(weights / weights.mean())
    pair_counts, sums, products = np.zeros((3, len(points), len(points)))
    for start in range(0, len(codes), _BLOCK_SIZE):
        by_item = np.ascontiguousarray(codes[start : start + _BLOCK_SIZE].T)
        answered = (by_item >= 0) * roots[start : start + _BLOCK_SIZE]
        scores = np.array([values.take(row) for values, row in zip(points, by_item, strict=True)]) * answered
        pair_counts += answered @ answered.T
        sums += scores @ answered.T
        products += scores @ scores.T
    if pair_counts.min() < 2:
        return None
    covariance = (products - sums * sums.T / pair_counts) / (pair_counts - 1)
    if covariance.sum() <= 1e-12:
        return None
    return float(len(points) / (len(points) - 1) * (1 - covariance.trace() / covariance.sum()))


def compute_ordinal_omega(moments: Moments) -> np.ndarray:
    """Return the (G,) proportions of the summed latent responses' variance that the factors in `moments` explain."""
    s = moments.structure
    common = np.vecdot(moments.scaled_psi.sum(1), moments.scaled.sum(1))
    residual = (1 - moments.compute_communalities()).sum(1) + 2 * moments.parameters[:, s.residual].sum(1)
    return common / (common + residual)
