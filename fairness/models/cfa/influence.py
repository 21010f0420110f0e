"""Each respondent's influence on a group's standardised statistics, which is looked up from the responses."""

from collections.abc import Iterator

import numpy as np

from fairness.models.cfa.pairs import ItemPairs
from fairness.sampling_design import SamplingDesign

_CACHE_VALUE_COUNT = 16_000  # influence values that fit the CPU cache; a block is larger if BLAS needs more columns
_CHUNK_VALUE_COUNT = 500_000  # influence values that are summed within clusters at once


class Influence:
    """The (T + P, respondents) weighted influence values of (J, respondents) `responses`, which are never stored.

    `by_threshold` is (T, K + 1) and `by_pair` is (P, (K + 1)²): the influence of each response, or pair of responses.
    """

    def __init__(
        self,
        responses: np.ndarray,
        weights: np.ndarray | None,
        threshold_items: np.ndarray,
        pairs: ItemPairs,
        by_threshold: np.ndarray,
        by_pair: np.ndarray,
    ) -> None:
        self._responses, self._weights, self._first = responses, weights, pairs[0]
        self._threshold_count, self._width = count, width = by_threshold.shape
        self._table = np.concatenate([by_threshold.ravel(), by_pair.ravel()])
        self._offsets = np.concatenate([np.arange(count) * width, count * width + np.arange(len(by_pair)) * width**2])
        self._row_items = np.concatenate([threshold_items, pairs[1]])

    def generate_blocks(self) -> Iterator[np.ndarray]:
        """Yield the (T + P, block size) values of consecutive blocks of respondents."""
        size = len(self._offsets)
        block_size = max(_CACHE_VALUE_COUNT // size, min(size // 4, 256), 64)
        for start in range(0, self._responses.shape[1], block_size):
            yield self._compute_block(0, size, slice(start, start + block_size))

    def compute_cluster_root(self, design: SamplingDesign) -> np.ndarray:
        """Return X, (T + P, clusters), such that XX′ is the covariance of the statistics under `design`."""
        root = np.empty((len(self._offsets), design.unit_count))
        chunk_size = max(_CHUNK_VALUE_COUNT // self._responses.shape[1], 1)
        for start in range(0, len(root), chunk_size):
            values = self._compute_block(start, start + chunk_size, slice(None))
            root[start : start + chunk_size] = design.compute_covariance_root(values.T).T
        return root

    def _compute_block(self, start: int, stop: int, respondents: slice) -> np.ndarray:
        """The values of the statistics from `start` to `stop`."""
        responses = self._responses[:, respondents]
        cells = responses.take(self._row_items[start:stop], axis=0)
        first = self._first[max(start - self._threshold_count, 0) : max(stop - self._threshold_count, 0)]
        cells[len(cells) - len(first) :] += responses.take(first, axis=0) * self._width
        values = self._table.take(cells + self._offsets[start:stop, None])
        return values if self._weights is None else values * self._weights[respondents]
