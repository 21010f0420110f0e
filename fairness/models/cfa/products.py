"""Products with a Jacobian, which has only a few entries to a row."""

import numpy as np
lazy from scipy.sparse import coo_array

_MIN_SPARSE_MULTIPLICATIONS = 6_000_000  # below this, the dense product is faster


def multiply_transposed(sparse: np.ndarray, dense: np.ndarray) -> np.ndarray:
    """Return the (..., m, k) product of (..., n, m) `sparse`, transposed, and (..., n, k) `dense`."""
    *stack, row_count, column_count = sparse.shape
    width = dense.shape[-1]
    if sparse.size * width < _MIN_SPARSE_MULTIPLICATIONS:
        return sparse.mT @ dense
    nonzero = np.flatnonzero(sparse != 0)
    row, column = np.divmod(nonzero, column_count)
    shape = (sparse.size // row_count, sparse.size // column_count)  # a stack is one block-diagonal matrix
    transposed = coo_array((sparse.take(nonzero), (column + row // row_count * column_count, row)), shape)
    return (transposed @ dense.reshape(-1, width)).reshape(*stack, column_count, width)
