"""Thresholds and correlations of the latent responses of items that can be guessed (Carroll, 1945).

A respondent below an item's threshold answers correctly with the probability of its lower asymptote. Removing those
guesses can leave a cell or a margin negative, where the ML estimate lies on its boundary and has no usable variance.
So each statistic takes one scoring step from an interior point: it is unbounded and close to linear in the counts, and
tends to the ML estimate as the sample grows. Its weight comes from the fitted cells, since an empty observed cell would
make an extreme estimate look precise.
"""

import numpy as np

from fairness.models.cfa.estimates import (
    Estimates,
    ResponseCounts,
    compute_correlation_influence,
    compute_proportion_influence,
    compute_thresholds,
)
from fairness.models.cfa.polychoric import compute_cell_probabilities

_MIN_STANDARD_ERRORS = 2.0  # of the proportion who know the answer, at the interior point
_PRIOR_SD = 0.15  # with which the interior point's correlations are shrunk to their mean
_MAX_CORRELATION = 0.95
_ITERATIONS = 4


def estimate_with_guessing(counts: ResponseCounts, exists: np.ndarray, asymptotes: np.ndarray) -> Estimates:
    """Return the estimates for `counts` with (J,) lower `asymptotes`; (J, K − 1) `exists` marks the thresholds."""
    first, second = counts.pairs
    answered, miss_rates = counts.margins.sum(1, keepdims=True), 1 - asymptotes[:, None]
    errors = np.sqrt(asymptotes[:, None] * miss_rates / answered)
    maximum = np.maximum(miss_rates - _MIN_STANDARD_ERRORS * errors, miss_rates / 2)
    cumulative = np.minimum(counts.margins.cumsum(1)[:, :-1] / answered, np.where(exists, maximum, 1))
    thresholds, density = compute_thresholds(cumulative / miss_rates, exists)
    shifts = compute_proportion_influence(cumulative, answered) / miss_rates[:, :, None]
    by_threshold, threshold_items = shifts[exists] / density[exists][:, None], np.nonzero(exists)[0]

    transitions = np.tile(np.eye(exists.shape[1] + 1), (len(exists), 1, 1))  # (J, observed, latent)
    transitions[:, 0, 0], transitions[:, 1, 0] = 1 - asymptotes, asymptotes
    left, right = transitions[first], transitions[second]
    pair_counts = counts.tables.sum((1, 2))

    def linearise_at(rho: np.ndarray) -> Estimates:
        probability, slope = (
            left @ compute_cell_probabilities(thresholds[first], thresholds[second], rho)[:2] @ right.mT
        )
        score = slope / probability
        weights = pair_counts[:, None, None] * (left.mT @ score @ right)
        information = pair_counts * (slope * score).sum((1, 2))
        by_pair = compute_correlation_influence(counts.pairs, thresholds, rho, shifts, score, weights, information)
        step = counts.sum_values(threshold_items, by_threshold, by_pair)
        means = np.split(step[:, None] / counts.all_margins[0].sum(), [len(threshold_items)])
        values = np.concatenate([thresholds[exists], rho]) + step
        return Estimates(values, by_threshold - means[0], by_pair - means[1], probability)

    rho = np.zeros(len(first))
    for _ in range(_ITERATIONS):
        estimates = linearise_at(rho)
        variances = estimates.compute_variances(counts, threshold_items)[-len(rho) :]
        values, reliability = estimates.values[-len(rho) :], _PRIOR_SD**2 / (_PRIOR_SD**2 + variances)
        mean = np.average(values, weights=reliability)
        rho = np.clip(mean + reliability * (values - mean), -_MAX_CORRELATION, _MAX_CORRELATION)
    return estimates
