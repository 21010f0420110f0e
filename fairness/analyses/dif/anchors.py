"""The criteria that turn a screen into anchors. An item whose screen failed is never an anchor."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairness.analyses.dif.procedure import Anchors, Screening
from fairness.results.dif import Fallback

PublishedCriterion = Literal["nonsig_max_a", "min_chisq", "nonsig"]


@dataclass(frozen=True)
class AnchorSelection:
    anchors: Anchors  # empty if no item could be screened
    ranking: tuple[int, ...]  # the items that the criterion would accept, best first; the anchors come first
    fallback: Fallback | None = None


def get_anchor_count(item_count: int, share: float, count: int | None = None) -> int:
    """Return `count`, or `share` of `item_count` rounded up; at least one item is left to test."""
    # 0.2 × 15 is a little over 3 in floating point.
    return max(1, min(count or math.ceil(item_count * share - 1e-9), item_count - 1))


def select_top_ranked(ranking: np.ndarray, anchor_count: int, fallback: Fallback | None = None) -> AnchorSelection:
    """Select the first `anchor_count` item indices of `ranking`, and record `fallback`."""
    return AnchorSelection(tuple(sorted(ranking[:anchor_count].tolist())), tuple(ranking.tolist()), fallback)


def select_published_anchors(
    screening: Screening, criterion: PublishedCriterion, anchor_count: int, alpha: float = 0.05
) -> AnchorSelection:
    """Select `anchor_count` anchors from `screening` by `criterion`, at significance level `alpha`."""
    p = screening.tests.p
    screened = np.flatnonzero(np.isfinite(p))
    by_statistic = screened[np.argsort(screening.tests.chisq[screened], kind="stable")]
    if criterion == "min_chisq":
        return select_top_ranked(by_statistic, anchor_count)
    nonsignificant = by_statistic[p[by_statistic] >= alpha]
    by_slope = nonsignificant[np.argsort(-screening.slopes[nonsignificant], kind="stable")]
    if len(nonsignificant) == 0:
        return select_top_ranked(by_statistic, anchor_count, "none_qualified")
    if criterion == "nonsig_max_a":
        return select_top_ranked(
            by_slope, anchor_count, "fewer_qualified" if len(nonsignificant) < anchor_count else None
        )
    if len(nonsignificant) == len(screened):
        return select_top_ranked(by_slope, anchor_count, "all_qualified")
    return select_top_ranked(by_slope, len(nonsignificant))
