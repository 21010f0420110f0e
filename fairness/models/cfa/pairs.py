"""The pairs of items whose correlations a model fits: all of them or, with booklets, those answered together."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

type ItemPairs = tuple[np.ndarray, np.ndarray]  # (P,) indices of the first and of the second item

MINIMUM_OVERLAP = 20  # respondents of each group who answered both items, where some pairs have none
MINIMUM_PARTNERS = 2  # pairs that an item needs for its loading
_BLOCK_SIZE = 4096  # respondents per block


@lru_cache(maxsize=32)
def list_item_pairs(item_count: int) -> ItemPairs:
    """Return the (P,) indices of the first and of the second item of each pair among `item_count` items."""
    first, second = np.triu_indices(item_count, 1)
    return first, second


def select_item_pairs(group_codes: Sequence[np.ndarray]) -> ItemPairs:
    """Return the pairs to fit, for each group's (respondents, J) codes in `group_codes`, negative if missing.

    If nobody in some group answered a pair, those with enough overlap are selected, provided that they cover the items.
    """
    first, second = pairs = list_item_pairs(group_codes[0].shape[1])
    if all(codes.min() >= 0 for codes in group_codes):
        return pairs
    overlap = np.min([_count_overlap(codes)[pairs] for codes in group_codes], axis=0)
    selected = first[overlap >= MINIMUM_OVERLAP], second[overlap >= MINIMUM_OVERLAP]
    partner_counts = np.bincount(np.concatenate(selected), minlength=group_codes[0].shape[1])
    return pairs if overlap.all() or partner_counts.min() < MINIMUM_PARTNERS else selected


def build_pair_matrix(statistics: np.ndarray, pairs: ItemPairs, fill: float = 0.0) -> np.ndarray:
    """Return the last entries of `statistics`, one for each of `pairs`, as a (J, J) matrix with `fill` elsewhere."""
    first, second = pairs
    matrix = np.full((second.max() + 1,) * 2, fill)
    matrix[first, second] = matrix[second, first] = statistics[-len(first) :]
    return matrix


def _count_overlap(codes: np.ndarray) -> np.ndarray:
    counts = np.zeros((codes.shape[1],) * 2)
    for start in range(0, len(codes), _BLOCK_SIZE):
        is_answered = (codes[start : start + _BLOCK_SIZE] >= 0).astype(np.float32)
        counts += is_answered.T @ is_answered
    return counts
