"""Whether the same raw score gets different T-scores in different groups, as with norms by gender."""

import numpy as np

from fairness.analyses.means.matching import encode_cells
from fairness.models.linear.least_squares import (
    build_indicators,
    build_interactions,
    compute_nested_test,
    fit_least_squares,
    standardise_values,
)
from fairness.models.linear.survey import SurveyGroupModel
from fairness.study.samples import MeansSample, ScaleScores

MIN_GAP = 0.02  # in SDs of the T-score; rounding and a nonlinear norm table leave less than this
MINIMUM_Z = 3.0  # of the gap beyond what regression explains
ALPHA = 0.001
CLUSTERED_ALPHA = 0.01  # of the confirming test, which may have few degrees of freedom


def has_separate_norms(sample: MeansSample, scores: ScaleScores, indices: np.ndarray) -> bool:
    """Test whether the groups of `sample` predict reported `scores` beyond raw ones, among the rows at `indices`.

    Each cell of the covariates has its own regression line, since norms by age are valid in a comparison by gender.
    """
    indices = indices[~np.isnan(scores.raw[indices])]
    if len(indices) < 3:
        return False
    raw, t = standardise_values(scores.raw[indices]), standardise_values(scores.reported[indices])
    if np.abs(t - raw).max() < 1e-9:
        return False
    cell = encode_cells([c.level[indices] for c in sample.covariates if c.level is not None], len(indices))
    linear_terms = np.stack([np.ones_like(raw), raw], axis=1)
    numbers = [
        standardise_values(c.numbers[indices])[:, None] * linear_terms
        for c in sample.covariates
        if c.numbers is not None
    ]
    common = np.column_stack([raw**2, raw**3, *numbers])
    indicators = build_indicators(sample.group[indices])
    interactions = build_interactions(indicators, linear_terms)
    columns = _residualise_within_cells(np.column_stack([t, common, interactions]), cell, raw)
    design = np.column_stack([linear_terms[:, 0], columns[:, 1:]])
    full = fit_least_squares(design, columns[:, 0])
    reduced = fit_least_squares(design[:, : 1 + common.shape[1]], columns[:, 0])
    # The mean square of the gap in the smallest group: a large group's own norms are nearly the pooled ones.
    sizes = indicators.sum(axis=0)
    contrast_size = sizes.min() * (1 - sizes.min() / sizes.sum())
    gap = (max(reduced.residual_sum_of_squares - full.residual_sum_of_squares, 0) / contrast_size) ** 0.5
    # A score that is no conversion of the raw one regresses to each group's own mean, by the unexplained share.
    unexplained_share = full.residual_sum_of_squares / len(t)
    regression_gap = unexplained_share * np.ptp(t @ indicators / sizes)
    if gap - regression_gap < max(MIN_GAP, MINIMUM_Z * (unexplained_share / contrast_size) ** 0.5):
        return False
    if sample.design.clusters is not None:  # a supplied score may have a part that whole clusters share
        group = np.unique(sample.group[indices], return_inverse=True)[1]
        clustered = SurveyGroupModel(reduced.residuals, group, (), sample.design.select_rows(indices)).test
        if clustered and clustered.p >= CLUSTERED_ALPHA:
            return False
    test = compute_nested_test(full, reduced, absorbed=2 * int(cell.max()) + 1)
    return full.residual_sum_of_squares < 1e-12 if test is None else test.p < ALPHA


def _residualise_within_cells(columns: np.ndarray, cell: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """Residualise (respondents, k) `columns` on `raw` within each `cell`, without a design column per cell."""

    def average_by_cell(values: np.ndarray) -> np.ndarray:
        return (np.bincount(cell, values) / np.bincount(cell))[cell]

    raw = raw - average_by_cell(raw)
    variance = np.maximum(average_by_cell(raw**2), 1e-12)
    return np.stack([c - average_by_cell(c) - raw * average_by_cell(raw * c) / variance for c in columns.T], axis=1)
