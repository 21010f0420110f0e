"""Products with the Jacobians of constraints, which have at most three entries in a row."""

from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array

SPARSE_SIZE = 100_000  # entries, from which a sparse product saves more than its overhead


def compress_matrix(matrix: np.ndarray) -> Any:
    """Return the mostly zero, two-dimensional `matrix` in the form whose products with arrays are fastest."""
    return csr_array(matrix) if matrix.size > SPARSE_SIZE else matrix
