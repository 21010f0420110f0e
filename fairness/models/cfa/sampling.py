"""R, the correlation matrix of a group's statistics: R = XX′, where column i of X holds respondent i's influences.

R has (T + P)² entries, so a model with more statistics than respondents stores X. The tests need only products.
Below, Δ is the (P, q) Jacobian of the correlations, and Z = blockdiag(I, Δ) takes the thresholds in as well.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.blas import dsyrk, dtrmm

from fairness.models.cfa.products import multiply_transposed

_MIRROR_BLOCK_SIZE = 128


class DenseCovariance:
    """Stores R as a (T + P, T + P) matrix."""

    def __init__(self, influence: Iterator[np.ndarray], diagonal: np.ndarray, threshold_count: int) -> None:
        triangle = np.zeros((len(diagonal),) * 2, order="F")
        for block in influence:
            triangle = dsyrk(1.0, block.T, 1.0, triangle, trans=1, overwrite_c=True)
        r = _mirror_triangle(triangle.T)
        np.fill_diagonal(r, diagonal)
        self._threshold_rows, self._pair_rows = r[:threshold_count], r[threshold_count:]
        among_pairs = r[threshold_count:, threshold_count:]
        self.squares, self.pair_squares = float(np.vdot(r, r)), float(np.vecdot(among_pairs, among_pairs).sum())

    def multiply_jacobian(self, jacobian: np.ndarray) -> np.ndarray:
        """Return the (P, q) product RΔ among the correlations, for the (P, q) `jacobian` Δ."""
        return multiply_transposed(jacobian, self._pair_rows)[:, len(self._threshold_rows) :].T

    def compute_quadratic_forms(self, jacobian: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return Z′RZ and Z′RRZ, each (T + q, T + q), for the (P, q) `jacobian` Δ."""
        threshold_count = len(self._threshold_rows)
        product = np.concatenate([self._threshold_rows, multiply_transposed(jacobian, self._pair_rows)])
        covariance = np.concatenate([product[:, :threshold_count], product[:, threshold_count:] @ jacobian], axis=1)
        return covariance, product @ product.T


class FactoredCovariance:
    """X, and a triangle L such that X′X = L + L′. The squared entries of X′X and of R have the same sum."""

    def __init__(
        self, influence: Iterator[np.ndarray], unknown: np.ndarray, respondent_count: int, threshold_count: int
    ) -> None:
        x = np.zeros((len(unknown), respondent_count + np.count_nonzero(unknown)))
        start = 0
        for block in influence:
            x[:, start : start + block.shape[1]] = block
            start += block.shape[1]
        x[unknown, np.arange(respondent_count, x.shape[1])] = 1  # a column of its own gives an empty row its 1 in R
        self._threshold_rows, self._pair_rows = x[:threshold_count], x[threshold_count:]
        triangle = dsyrk(1.0, self._pair_rows.T)
        self.pair_squares = _sum_squares(triangle)
        self._triangle = dsyrk(1.0, self._threshold_rows.T, 1.0, triangle, overwrite_c=True)
        self.squares = _sum_squares(self._triangle)
        np.fill_diagonal(self._triangle, self._triangle.diagonal() / 2)
        # The thresholds' part of each product is the same for every model.
        self._threshold_stack = self._stack_with_product(self._threshold_rows)
        self._among_thresholds = self._threshold_stack @ self._threshold_rows.T

    def multiply_jacobian(self, jacobian: np.ndarray) -> np.ndarray:
        """Return the (P, q) product RΔ among the correlations, for the (P, q) `jacobian` Δ."""
        return self._pair_rows @ multiply_transposed(jacobian, self._pair_rows).T

    def compute_quadratic_forms(self, jacobian: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return Z′RZ and Z′RRZ, each (T + q, T + q), for the (P, q) `jacobian` Δ."""
        product = multiply_transposed(jacobian, self._pair_rows)
        stacked = self._stack_with_product(product)
        mixed = self._threshold_stack @ product.T
        lower = [mixed[0].T, stacked[1] @ self._threshold_rows.T]
        covariance, half = np.block([[self._among_thresholds, mixed], [np.array(lower), stacked @ product.T]])
        return covariance, half + half.T

    def _stack_with_product(self, rows: np.ndarray) -> np.ndarray:
        """The rows, and the rows times L."""
        return np.array([rows, dtrmm(1.0, self._triangle, rows.T).T])


def _sum_squares(triangle: np.ndarray) -> float:
    """The sum of a symmetric matrix's squared entries, from one triangle."""
    return float(2 * np.vdot(triangle.T, triangle.T) - np.vdot(triangle.diagonal(), triangle.diagonal()))


def _mirror_triangle(lower: np.ndarray) -> np.ndarray:
    """Copy the lower triangle to the upper one, a block at a time, so that no second matrix is needed."""
    for start in range(0, len(lower), _MIRROR_BLOCK_SIZE):
        stop = start + _MIRROR_BLOCK_SIZE
        lower[start:stop, start:] += lower[start:, start:stop].T.copy()
    return lower
