"""Proportions as the results of impact and prediction hold them."""

from fairness.models.decisions.proportions import Proportion, compute_wilson_limits
from fairness.results.common import Interval
from fairness.results.estimate import Estimate


def describe_proportion(proportion: Proportion | None) -> Estimate | None:
    """Return `proportion` with its interval, which needs enough clusters."""
    if proportion is None:
        return None
    has_interval = proportion.design.has_enough_clusters
    return Estimate(proportion.value, Interval(*compute_wilson_limits(proportion)) if has_interval else None)
