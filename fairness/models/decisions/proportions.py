"""Proportions and areas under ROC curves, with the intervals of their differences and ratios."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special
lazy from scipy.stats import fisher_exact

from fairness.models.linear.distributions import compute_t_quantile
from fairness.sampling_design import SamplingDesign, compute_degrees_of_freedom

SMALL_CELL_COUNT = 10  # below which a Wald test under a design must be confirmed by the exact test

type Limits = tuple[float, float]


@dataclass(frozen=True)
class Proportion:
    value: float
    variance: float
    design: SamplingDesign  # of the denominator
    root: np.ndarray | None = None  # (form's clusters,) of the covariance between groups; None without clusters
    counts: tuple[int, int] | None = None  # unweighted successes and failures; None for an AUC

    def compute_covariance(self, other: Proportion) -> float:
        """Return the covariance with the proportion `other`, of another group."""
        return 0.0 if self.root is None or other.root is None else float(self.root @ other.root)


def compute_test_df(*designs: SamplingDesign) -> float:
    """Return the degrees of freedom for the groups with `designs`: infinite in a simple random sample."""
    return math.inf if designs[0].is_simple else round(compute_degrees_of_freedom(designs))


def compute_wald_p(value: float, variance: float, df: float) -> float:
    """Return the two-sided p of `value` against 0, given its `variance` on `df`; 1 without a variance."""
    return float(2 * special.stdtr(df, -abs(value) / math.sqrt(variance))) if variance > 0 else 1.0


def estimate_proportion(is_success: np.ndarray, design: SamplingDesign) -> Proportion:
    """Return the weighted share of the (respondents,) mask `is_success` under `design`."""
    success_count, size = int(np.count_nonzero(is_success)), len(is_success)
    counts = success_count, size - success_count
    if design.is_simple:
        return Proportion(success_count / size, counts[0] * counts[1] / size**3, design, counts=counts)
    value = design.compute_mean(is_success)
    return _linearise_proportion(value, design.weights * (is_success - value) / design.weights.sum(), design, counts)


def _linearise_proportion(
    value: float, influence: np.ndarray, design: SamplingDesign, counts: tuple[int, int] | None = None
) -> Proportion:
    root = design.compute_covariance_root(influence[:, None])[:, 0]
    return Proportion(value, float(root @ root), design, None if design.clusters is None else root, counts)


def estimate_roc(
    scores: np.ndarray, is_positive: np.ndarray, design: SamplingDesign
) -> tuple[Proportion, np.ndarray, np.ndarray]:
    """Return the AUC of (respondents,) `scores` for the mask `is_positive`, and the curve's x and y coordinates.

    Ties count as a half. The variance is DeLong's in a simple random sample, and else linearised under `design`.
    """
    levels = np.unique(-scores, return_inverse=True)[1]
    classes = (~is_positive, is_positive)
    totals = np.array([np.bincount(levels[rows], design.weights[rows], levels.max() + 1) for rows in classes])
    shares = totals / totals.sum(axis=1, keepdims=True)  # (class, levels), the highest score first
    above = shares.cumsum(axis=1) - shares / 2
    placements = np.where(is_positive, 1 - above[0, levels], above[1, levels])
    value = float(np.clip(shares[0] @ above[1], 0, 1))
    if design.is_simple:
        auc = Proportion(value, float(sum(placements[rows].var(ddof=1) / rows.sum() for rows in classes)), design)
    else:
        class_weights = totals.sum(axis=1)[is_positive.astype(int)]
        auc = _linearise_proportion(value, design.weights * (placements - value) / class_weights, design)
    false_positive_rates, sensitivities = np.pad(shares.cumsum(axis=1), ((0, 0), (1, 0)))
    return auc, false_positive_rates, sensitivities


def compute_wilson_limits(proportion: Proportion) -> Limits:
    """Return Wilson's 95% interval of `proportion`, at the sample size that its variance implies."""
    value, design = proportion.value, proportion.design
    has_variance = 0 < value < 1 and proportion.variance > 0
    size = value * (1 - value) / proportion.variance if has_variance else design.effective_cluster_count
    shrinkage = compute_t_quantile(compute_test_df(design)) ** 2 / size
    centre = (value + shrinkage / 2) / (1 + shrinkage)
    margin = math.sqrt(shrinkage * (value * (1 - value) + shrinkage / 4)) / (1 + shrinkage)
    return max(centre - margin, 0.0), min(centre + margin, 1.0)


def compute_difference_limits(focal: Proportion, reference: Proportion) -> Limits:
    """Return Newcombe's 95% interval of `focal` minus `reference`, which combines their Wilson intervals."""
    variance_product = focal.variance * reference.variance
    correlation = focal.compute_covariance(reference) / math.sqrt(variance_product) if variance_product else 0.0
    focal_margins, reference_margins = (
        np.abs(np.array(compute_wilson_limits(x)) - x.value) for x in (focal, reference)
    )
    first, second = focal_margins, reference_margins[::-1]
    lower, upper = np.sqrt(np.maximum(first**2 + second**2 - 2 * correlation * first * second, 0)).tolist()
    return focal.value - reference.value - lower, focal.value - reference.value + upper


def compute_ratio_limits(focal: Proportion, reference: Proportion) -> Limits | None:
    """Return the 95% interval of `focal` over `reference`, from its logarithm; None if either is 0."""
    if not (focal.value and reference.value):
        return None
    variance = focal.variance / focal.value**2 + reference.variance / reference.value**2
    variance -= 2 * focal.compute_covariance(reference) / (focal.value * reference.value)
    critical_value = compute_t_quantile(compute_test_df(focal.design, reference.design))
    factor = math.exp(critical_value * math.sqrt(max(variance, 0)))
    return focal.value / reference.value / factor, focal.value / reference.value * factor


def compute_difference_p(focal: Proportion, reference: Proportion) -> float:
    """Return the p of equal `focal` and `reference`: by Fisher's exact test, or for an AUC or a design by Wald's."""
    variance = focal.variance + reference.variance - 2 * focal.compute_covariance(reference)
    wald_p = compute_wald_p(focal.value - reference.value, variance, compute_test_df(focal.design, reference.design))
    if focal.counts is None or reference.counts is None:
        return wald_p
    if not focal.design.is_simple and min(*focal.counts, *reference.counts) >= SMALL_CELL_COUNT:
        return wald_p
    exact_p = float(fisher_exact([focal.counts, reference.counts]).pvalue)
    return exact_p if focal.design.is_simple or not variance else max(exact_p, wald_p)
