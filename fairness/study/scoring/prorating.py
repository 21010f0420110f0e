"""The one rule for a total with unanswered items."""

import numpy as np


def has_enough_answers(answer_counts: np.ndarray, item_count: int | np.ndarray, answered_share: float) -> np.ndarray:
    """Return a (respondents,) mask of `answer_counts` that reach `answered_share` of `item_count`."""
    return answer_counts >= answered_share * item_count - 1e-9


def prorate_totals(totals: np.ndarray, answer_counts: np.ndarray, item_count: int, answered_share: float) -> np.ndarray:
    """Return (respondents,) `totals` of `answer_counts` items, scaled to `item_count`; NaN under `answered_share`."""
    is_scored = has_enough_answers(answer_counts, item_count, answered_share)
    return np.where(is_scored, totals * item_count / np.maximum(answer_counts, 1), np.nan)


def prorate_by_range(
    totals: np.ndarray, answered_ends: np.ndarray, scale_ends: np.ndarray, is_scored: np.ndarray
) -> np.ndarray:
    """Return (respondents,) `totals` at the same fraction of the scale's range as of the answered items' range.

    `answered_ends` is (2, respondents) and `scale_ends` (2,): the lowest and highest possible totals. The result is
    NaN outside the mask `is_scored`, and equals `prorate_totals` where all items have the same range.
    """
    lowest, highest = answered_ends
    answered_range = np.where(is_scored, highest - lowest, np.nan)
    return scale_ends[0] + (totals - lowest) * (scale_ends[1] - scale_ends[0]) / answered_range
