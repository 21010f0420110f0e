"""One group's thresholds and polychoric correlations, and their sampling covariance (Muthén, 1984)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairness.models.cfa.estimates import ResponseCounts, estimate_statistics
from fairness.models.cfa.guessing import estimate_with_guessing
from fairness.models.cfa.influence import Influence
from fairness.models.cfa.pairs import ItemPairs, list_item_pairs
from fairness.models.cfa.polychoric import EMPTY_COUNT, fill_empty_cells
from fairness.models.cfa.sampling import DenseCovariance, FactoredCovariance
from fairness.sampling_design import SamplingDesign

_UNKNOWN_VARIANCE = 1e14  # of an estimate that no answer moves: it is unknown, not exact
_MAX_VARIANCE_RATIO = 4  # of a correlation that is corrected for guessing, to the median one
_BLOCK_SIZE = 4096  # respondents per block
_MIN_DENSE_RATIO = 0.7  # respondents per statistic; with fewer, influence values take less time and memory than R


@dataclass(frozen=True)
class PairFlags:
    """(P,) masks of the pairs whose contingency tables are degenerate."""

    unobserved: np.ndarray  # no respondent answered both
    undetermined: np.ndarray  # see `find_undetermined`
    duplicate: np.ndarray  # either response determines the other
    filled: np.ndarray  # a 2 × 2 table whose empty cell was filled


@dataclass(frozen=True)
class GroupStatistics:
    n: int
    design: SamplingDesign
    pairs: ItemPairs
    values: np.ndarray  # (T + P,)
    variances: np.ndarray  # (T + P,) as if respondents were independent
    diagonal: np.ndarray  # (T + P,) of R for independent respondents: 1, unless `variances` are from fitted cells
    influence: Influence
    asymptotes: np.ndarray | None  # (J,) for which the statistics are corrected
    flags: PairFlags
    uncommon: np.ndarray  # (J,) the effective count of responses outside the item's modal category

    @cached_property
    def sampling(self) -> DenseCovariance | FactoredCovariance:
        """R for independent respondents. It takes most of the time, and only tests need it."""
        size, unknown = len(self.values), self.variances == _UNKNOWN_VARIANCE
        threshold_count = size - len(self.pairs[0])
        if self.n + np.count_nonzero(unknown) < _MIN_DENSE_RATIO * size:
            return FactoredCovariance(self.influence.generate_blocks(), unknown, self.n, threshold_count)
        return DenseCovariance(self.influence.generate_blocks(), self.diagonal, threshold_count)

    @cached_property
    def cluster_root(self) -> np.ndarray:
        """(T + P, clusters) X, such that R = XX′ under a design with clusters."""
        return self.influence.compute_cluster_root(self.design)


def compute_group_statistics(
    codes: np.ndarray,
    categories: np.ndarray,
    design: SamplingDesign | None = None,
    pairs: ItemPairs | None = None,
    asymptotes: np.ndarray | None = None,
) -> GroupStatistics:
    """Return the statistics of (respondents, J) `codes`, from 0 and negative if missing, under any `design`.

    `categories` holds the (J,) category counts, and every category must occur. `pairs` defaults to all pairs. With
    (J,) lower `asymptotes`, the statistics are corrected for guessing.
    """
    width, design = int(categories.max()), design or SamplingDesign.create_simple(len(codes))
    first, second = pairs = pairs or list_item_pairs(len(categories))
    weights = design.weights / design.weights.mean() if np.ptp(design.weights) else None
    responses = np.where(codes < 0, width, codes).T.astype(np.int16, order="C")  # missing is an extra category
    counts = _count_responses(responses, weights, pairs, width + 1)
    margins, tables = counts.margins, counts.tables

    exists = np.arange(width - 1) < categories[:, None] - 1
    filled_tables, filled = fill_empty_cells(tables, (categories[first] == 2) & (categories[second] == 2))
    if asymptotes is None:
        estimates = estimate_statistics(counts, filled_tables, exists)
    else:
        estimates = estimate_with_guessing(counts, exists, asymptotes)

    threshold_items = np.nonzero(exists)[0]
    squared = counts if weights is None else _count_responses(responses, weights**2, pairs, width + 1)
    variances = estimates.compute_variances(squared, threshold_items)
    empirical = replace(estimates, probabilities=None).compute_variances(squared, threshold_items)
    is_unknown = ~(variances > 1 / _UNKNOWN_VARIANCE)
    variances[is_unknown] = empirical[is_unknown] = _UNKNOWN_VARIANCE

    count, sd = len(threshold_items), np.sqrt(variances)[:, None]
    standardised = estimates.by_threshold / sd[:count], estimates.by_pair / sd[count:]
    duplicates = _find_duplicates(tables, pairs, categories)
    return GroupStatistics(
        n=len(codes),
        design=design,
        pairs=pairs,
        values=estimates.values,
        variances=variances,
        diagonal=empirical / variances,
        influence=Influence(responses, weights, threshold_items, pairs, *standardised),
        asymptotes=asymptotes,
        flags=PairFlags(tables.sum((1, 2)) == 0, find_undetermined(variances[count:], asymptotes), duplicates, filled),
        uncommon=(margins.sum(1) - margins.max(1)) * (design.effective_size / len(codes)),
    )


def find_undetermined(variances: np.ndarray, asymptotes: np.ndarray | None) -> np.ndarray:
    """Return the (P,) mask of correlations whose `variances` are too large for them to count in a mean residual.

    After a correction for `asymptotes`, the error of a few hard items would otherwise dominate such a mean.
    """
    return variances > (1 if asymptotes is None else min(_MAX_VARIANCE_RATIO * np.median(variances), 1))


def _count_responses(responses: np.ndarray, weights: np.ndarray | None, pairs: ItemPairs, width: int) -> ResponseCounts:
    item_count, respondent_count = responses.shape
    counts = np.zeros((item_count * width, item_count * width))
    for start in range(0, respondent_count, _BLOCK_SIZE):
        block = slice(start, start + _BLOCK_SIZE)
        matches = (responses[:, None, block] == np.arange(width, dtype=np.int16)[:, None]).reshape(len(counts), -1)
        one_hot = matches.astype(np.float32) if weights is None else matches * np.sqrt(weights[block])
        counts += one_hot @ one_hot.T
    first, second = pairs
    tables = counts.reshape(item_count, width, item_count, width)[first, :, second]
    return ResponseCounts(pairs, counts.diagonal().reshape(item_count, width), tables)


def _find_duplicates(tables: np.ndarray, pairs: ItemPairs, categories: np.ndarray) -> np.ndarray:
    """Pairs whose answers all lie on the table's diagonal, or all on the other diagonal, and fill it."""
    first, second = pairs
    used = tables >= EMPTY_COUNT
    duplicate = (used.sum((1, 2)) == categories[first]) & (categories[first] == categories[second])
    for pair in np.flatnonzero(duplicate):
        size = categories[first[pair]]
        square = used[pair, :size, :size]
        duplicate[pair] = square.diagonal().all() or square[::-1].diagonal().all()
    return duplicate
