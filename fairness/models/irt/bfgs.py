"""BFGS for a batch of maximisations, each of which starts with an approximation of its inverse information."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MAX_STEP = 2.0  # in any one parameter; the likelihood is not quadratic over more logits than this

# (points (n, size), their indices in the batch) -> values, -inf where a point is inadmissible, and gradients
type Objective = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
# gradients (batch, size) -> Newton steps
type Solver = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class BfgsResult:
    """Where converged, the last small step is not evaluated, and its predicted gain is added to the value."""

    points: np.ndarray  # (batch, size)
    values: np.ndarray
    converged: np.ndarray


def maximise_bfgs(
    objective: Objective, start: np.ndarray, solve: Solver, tolerance: float, max_iterations: int
) -> BfgsResult:
    """Maximise `objective` from `start` (batch, size) until the Newton decrement (a χ²) is below `tolerance`."""
    points = start.copy()
    values, gradients = objective(points, np.arange(len(points)))
    step_scale = np.ones(len(points))
    history: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    while True:
        direction = _compute_direction(gradients, history, solve)
        decrement = np.vecdot(gradients, direction)
        converged = np.isfinite(values) & (np.abs(decrement) < tolerance)
        active = np.flatnonzero(np.isfinite(values) & (decrement >= tolerance))
        if not len(active) or len(history) == max_iterations:
            points[converged] += direction[converged]
            return BfgsResult(points, values + converged * decrement / 2, converged)
        length = step_scale[active] * np.minimum(1, MAX_STEP / np.abs(direction[active]).max(axis=1))
        step = direction[active] * length[:, None]
        new_values, new_gradients = objective(points[active] + step, active)
        improved = new_values >= values[active]
        accepted = active[improved]
        step_scale[active] = np.where(improved, 1, step_scale[active] / 3)
        change, gradient_change = np.zeros_like(points), np.zeros_like(points)
        change[accepted], gradient_change[accepted] = step[improved], gradients[accepted] - new_gradients[improved]
        curvature = np.vecdot(change, gradient_change)
        history.append((change, gradient_change, 1 / np.where(curvature > 0, curvature, np.inf)))
        points += change
        values[accepted], gradients[accepted] = new_values[improved], new_gradients[improved]


def _compute_direction(
    gradients: np.ndarray, history: list[tuple[np.ndarray, np.ndarray, np.ndarray]], solve: Solver
) -> np.ndarray:
    """The two-loop recursion, which applies the BFGS updates without forming a matrix."""
    coefficients = []
    for change, gradient_change, weight in reversed(history):
        coefficients.append(weight * np.vecdot(change, gradients))
        gradients = gradients - coefficients[-1][:, None] * gradient_change
    direction = solve(gradients)
    for (change, gradient_change, weight), coefficient in zip(history, reversed(coefficients), strict=True):
        direction += (coefficient - weight * np.vecdot(gradient_change, direction))[:, None] * change
    return direction
