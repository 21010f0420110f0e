"""Thresholds and polychoric correlations from a group's tables, with the influence of each response on them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from fairness.models.cfa.pairs import ItemPairs
from fairness.models.cfa.polychoric import compute_cell_probabilities, estimate_correlations

_PADDING_THRESHOLD = 12.0  # stands for the thresholds that an item with fewer categories lacks


@dataclass(frozen=True)
class ResponseCounts:
    """Weighted counts, in which a missing response is the extra category K."""

    pairs: ItemPairs
    all_margins: np.ndarray  # (J, K + 1)
    all_tables: np.ndarray  # (P, K + 1, K + 1)

    @property
    def margins(self) -> np.ndarray:
        return self.all_margins[:, :-1]

    @property
    def tables(self) -> np.ndarray:
        return np.ascontiguousarray(self.all_tables[:, :-1, :-1])

    def sum_values(self, items: np.ndarray, by_threshold: np.ndarray, by_pair: np.ndarray) -> np.ndarray:
        """Return the (T + P,) sums over respondents of the tables of `Estimates`, for the (T,) threshold `items`."""
        tables = self.all_tables.reshape(by_pair.shape)
        return np.concatenate([np.vecdot(self.all_margins[items], by_threshold), np.vecdot(tables, by_pair)])


@dataclass(frozen=True)
class Estimates:
    values: np.ndarray  # (T + P,)
    by_threshold: np.ndarray  # (T, K + 1) the influence of each response
    by_pair: np.ndarray  # (P, (K + 1)²) the influence of each pair of responses
    probabilities: np.ndarray | None = None  # (P, K, K) fitted cells, if they and not the counts give the variances

    def compute_variances(self, counts: ResponseCounts, items: np.ndarray) -> np.ndarray:
        """Return the (T + P,) variances, from the `counts` of squared weights and the (T,) threshold `items`."""
        if self.probabilities is not None:
            tables = counts.all_tables.copy()
            tables[:, :-1, :-1] = self.probabilities * counts.tables.sum((1, 2), keepdims=True)
            counts = replace(counts, all_tables=tables)
        return counts.sum_values(items, self.by_threshold**2, self.by_pair**2)


def estimate_statistics(counts: ResponseCounts, filled_tables: np.ndarray, exists: np.ndarray) -> Estimates:
    """Return the ML estimates for `counts` and its (P, K, K) `filled_tables`; (J, K − 1) `exists` marks thresholds."""
    first, second = counts.pairs
    tables, answered = counts.tables, counts.margins.sum(1, keepdims=True)
    cumulative = counts.margins.cumsum(1)[:, :-1] / answered
    thresholds, density = compute_thresholds(cumulative, exists)
    start = _approximate_correlations(tables, counts.pairs, counts.margins / answered, density)
    rho = estimate_correlations(filled_tables, thresholds[first], thresholds[second], start)

    shifts = compute_proportion_influence(cumulative, answered)
    probability, slope, _ = compute_cell_probabilities(thresholds[first], thresholds[second], rho)
    score = slope / probability
    information = (tables * score * score).sum((1, 2))
    by_pair = compute_correlation_influence(
        counts.pairs, thresholds, rho, shifts, score, tables * score / probability, information
    )
    return Estimates(np.concatenate([thresholds[exists], rho]), shifts[exists] / density[exists][:, None], by_pair)


def compute_thresholds(cumulative: np.ndarray, exists: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the thresholds of the (J, K − 1) `cumulative` proportions that `exists` marks, and the densities there."""
    thresholds = np.where(exists, ndtri(cumulative), _PADDING_THRESHOLD)
    return thresholds, np.exp(-0.5 * thresholds**2) / np.sqrt(2 * np.pi)


def compute_proportion_influence(cumulative: np.ndarray, answered: np.ndarray) -> np.ndarray:
    """Return the (J, K − 1, K + 1) influence of a response on the `cumulative` proportions of (J, 1) `answered`."""
    item_count, threshold_count = cumulative.shape
    shifts = np.zeros((item_count, threshold_count, threshold_count + 2))
    shifts[:, :, :-1] = (np.tri(threshold_count, threshold_count + 1) - cumulative[:, :, None]) / answered[:, :, None]
    return shifts


def compute_correlation_influence(
    pairs: ItemPairs,
    thresholds: np.ndarray,
    rho: np.ndarray,
    shifts: np.ndarray,
    score: np.ndarray,
    weights: np.ndarray,
    information: np.ndarray,
) -> np.ndarray:
    """Return the (P, (K + 1)²) influence of a pair of responses on `rho`, directly and through the `thresholds`.

    `shifts` is the influence on the cumulative proportions. `score` holds the (P, K, K) scores of the correlations,
    `weights` the derivatives of their negative sum in the cell probabilities, and `information` is (P,).
    """
    first, second = pairs
    rows, columns = thresholds[first], thresholds[second]
    width = score.shape[1] + 1
    influence = np.zeros((len(rho), width, width))
    influence[:, :-1, :-1] = score
    influence -= (_compute_cross_information(weights, rows, columns, rho) @ shifts[first]).mT
    influence -= _compute_cross_information(weights.mT, columns, rows, rho) @ shifts[second]
    return influence.reshape(len(rho), -1) / np.maximum(information, 1e-30)[:, None]


def _approximate_correlations(
    tables: np.ndarray, pairs: ItemPairs, proportions: np.ndarray, density: np.ndarray
) -> np.ndarray:
    """Starting values: the covariance of the categories' normal scores, corrected for coarseness."""
    first, second = pairs
    scores = np.zeros_like(proportions)
    scores[:, 1:] = density
    scores[:, :-1] -= density
    scores /= np.maximum(proportions, 1e-12)
    scores /= (proportions * scores**2).sum(1, keepdims=True)
    return np.einsum("pa,pab,pb->p", scores[first], tables, scores[second]) / np.maximum(tables.sum((1, 2)), 1)


def _compute_cross_information(
    weights: np.ndarray, thresholds_a: np.ndarray, thresholds_b: np.ndarray, rho: np.ndarray
) -> np.ndarray:
    """(P, 1, K − 1): summed products of the correlation's score with those of one item's cumulative proportions."""
    r = rho[:, None, None]
    other_below = ndtr((thresholds_b[:, None, :] - r * thresholds_a[:, :, None]) / np.sqrt(1 - r * r))
    differences = weights[:, :-1] - weights[:, 1:]
    return (((differences[..., :-1] - differences[..., 1:]) * other_below).sum(2) + differences[..., -1])[:, None, :]
