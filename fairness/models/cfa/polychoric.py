"""Polychoric correlations of many pairs of items at once, with the thresholds fixed (Olsson, 1979)."""

import numpy as np
from scipy.special import ndtr, owens_t

LIMIT = 0.999  # the largest correlation that is reported
EMPTY_COUNT = 0.01  # a cell with a smaller sum of weights, whose mean is 1, counts as empty
_MIN_PROBABILITY = 1e-14  # below it, a difference of CDF values is rounding error
_STEP_TOLERANCE = 1e-5  # Newton's method squares the error, so a step this small leaves about 1e-10
_GAIN_TOLERANCE = 1e-9  # in log-likelihood; a sparse table's likelihood can flatten out on the way to ±1
_MAX_ITERATIONS = 60


def estimate_correlations(tables: np.ndarray, rows: np.ndarray, columns: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Return (P,) ML correlations for (P, K, K) `tables`, from (P,) `start` values.

    `rows` and `columns` are the (P, K − 1) thresholds of each table's two items.
    """
    rho = np.clip(start, -0.95, 0.95)
    low, high = np.full_like(rho, -LIMIT), np.full_like(rho, LIMIT)
    active = np.arange(len(rho))
    for _ in range(_MAX_ITERATIONS):
        current, counts = rho[active], tables[active]
        probability, slope, curvature = compute_cell_probabilities(rows[active], columns[active], current)
        score = slope / probability
        gradient = (counts * score).sum((1, 2))
        information = (counts * (score * score - curvature / probability)).sum((1, 2))

        # An observed cell with zero probability has no usable score, and shows that the correlation overshot.
        overshot = ((probability <= _MIN_PROBABILITY) & (counts > 0)).any((1, 2))
        increasing = np.where(overshot, current < 0, gradient > 0)
        low[active] = below = np.where(increasing, current, low[active])
        high[active] = above = np.where(increasing, high[active], current)
        newton = current + gradient / np.maximum(information, 1e-100)
        in_bracket = (newton >= below) & (newton <= above) & ~overshot
        rho[active] = updated = np.where(in_bracket, newton, (below + above) / 2)
        step = np.abs(updated - current)
        active = active[(step > _STEP_TOLERANCE) & (overshot | (step * np.abs(gradient) > _GAIN_TOLERANCE))]
        if not active.size:
            break
    return rho


def compute_cell_probabilities(rows: np.ndarray, columns: np.ndarray, rho: np.ndarray) -> np.ndarray:
    """Return (3, P, K, K) cell probabilities and their first and second derivatives in (P,) `rho`.

    `rows` and `columns` are (P, K − 1) thresholds.
    """
    h, k, r = rows[:, :, None], columns[:, None, :], rho[:, None, None]
    variance, product = 1 - r * r, h * k
    distance = (h * h + k * k - 2 * r * product) / variance
    density = np.exp(-0.5 * distance) / (2 * np.pi * np.sqrt(variance))

    size = rows.shape[1] + 2
    corners = np.zeros((3, len(rho), size, size))  # at −∞, the thresholds, and +∞
    corners[0, :, 1:-1, 1:-1] = compute_bivariate_cdf(h, k, r)
    corners[0, :, 1:-1, -1] = ndtr(rows)
    corners[0, :, -1, 1:-1] = ndtr(columns)
    corners[0, :, -1, -1] = 1
    corners[1, :, 1:-1, 1:-1] = density
    corners[2, :, 1:-1, 1:-1] = density * (r + product - r * distance) / variance
    row_differences = corners[:, :, 1:] - corners[:, :, :-1]
    cells = row_differences[..., 1:] - row_differences[..., :-1]
    np.maximum(cells[0], _MIN_PROBABILITY, out=cells[0])
    return cells


def compute_bivariate_cdf(h: np.ndarray, k: np.ndarray, rho: np.ndarray) -> np.ndarray:
    """Return the standard bivariate normal CDF at `h`, `k` with correlation `rho` (broadcast), by Owen's T."""
    h, k = np.where(h == 0, 1e-20, h), np.where(k == 0, 1e-20, k)  # the formula divides by both
    root = np.sqrt(1 - rho * rho)
    owen_terms = owens_t(h, (k / h - rho) / root) + owens_t(k, (h / k - rho) / root)
    return 0.5 * (ndtr(h) + ndtr(k) - (h * k < 0)) - owen_terms


def fill_empty_cells(tables: np.ndarray, two_by_two: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add 0.5 to the only empty cell of those (P, K, K) `tables` that (P,) `two_by_two` marks, keeping the margins.

    Returns the tables and a (P,) mask of those that changed.
    """
    empty = tables[:, :2, :2] < EMPTY_COUNT
    filled = two_by_two & (empty.sum((1, 2)) == 1)
    if not filled.any():
        return tables, filled
    amount = np.where(empty, 0.5, np.minimum(tables[:, :2, :2], 0.5)).min((1, 2))  # no weighted cell turns negative
    direction = np.where(empty[:, 0, 0] | empty[:, 1, 1], amount, -amount) * filled
    tables = tables.copy()
    tables[:, :2, :2] += direction[:, None, None] * np.array([[1, -1], [-1, 1]])
    return tables, filled
