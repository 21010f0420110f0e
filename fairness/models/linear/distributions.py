"""Tukey's p, and intervals from the noncentral t and F distributions."""

from collections.abc import Callable

import numpy as np
from scipy import special

TAIL = 0.025  # of a two-sided 95% interval
ROOT_TOLERANCE = 1e-11  # relative


def _find_root(function: Callable[[float], float], guess: float, step: float) -> float:
    """Return the root of a decreasing `function`, by the Illinois method.

    scipy.special's inverses stop at a noncentrality of 10,000, and importing scipy.optimize takes a tenth of a build.
    """
    while (old_value := function(guess - step)) < 0 or (value := function(guess + step)) > 0:
        step *= 2
    old, point = guess - step, guess + step
    while value and abs(point - old) > ROOT_TOLERANCE * (1 + abs(point)):
        trial = point - value * (point - old) / (value - old_value)
        trial_value = function(trial)
        old, old_value = (old, old_value / 2) if (trial_value > 0) == (value > 0) else (point, value)
        point, value = trial, trial_value
    return float(point)


def compute_t_quantile(df: float, level: float = 0.95) -> float:
    """Return the half-width, in standard errors on `df`, of a two-sided t interval at `level`."""
    return float(special.stdtrit(df, (1 + level) / 2))


def compute_tukey_p(t: float, group_count: int, df: int) -> float:
    """Return the probability that the largest pairwise |t| on `df` among `group_count` groups exceeds |`t`|."""
    unadjusted = float(2 * special.stdtr(df, -abs(t)))
    if group_count == 2:
        return unadjusted
    # A double integral, over the log of the estimated SD and the largest mean. Both integrands are smooth and
    # vanish at the ends, so even grids converge fast; scipy.stats.studentized_range takes 50 times as long.
    half_width = 7 / np.sqrt(2 * df)
    log_sd = np.linspace(-half_width - 25 / df, half_width, 48 + 400 // df)
    weights = np.exp(df * (log_sd - np.expm1(2 * log_sd) / 2))
    z = np.linspace(-7, 9, 65)
    below = special.ndtr(z)
    within = below - special.ndtr(z - np.sqrt(2) * abs(t) * np.exp(log_sd)[:, None])
    density = group_count * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) * (z[1] - z[0])
    p = weights @ (below ** (group_count - 1) - within ** (group_count - 1)) @ density / weights.sum()
    # Far in the tail, beyond the grids, the unadjusted and the Bonferroni p bound it.
    return float(np.clip(p, unadjusted, min(1, unadjusted * group_count * (group_count - 1) / 2)))


def compute_tukey_critical(alpha: float, group_count: int, df: int) -> float:
    """Return the |t| whose Tukey p-value is `alpha`, for `group_count` groups and `df` degrees of freedom."""
    unadjusted = float(special.stdtrit(df, 1 - alpha / 2))
    if group_count == 2:
        return unadjusted
    return _find_root(lambda t: compute_tukey_p(max(t, 0), group_count, df) - alpha, unadjusted + 0.5, 0.5)


def _replace_nan(value: float, if_underflow: bool) -> float:
    """scipy gives NaN for a noncentral probability that is too close to 0 or 1."""
    return float(if_underflow) if np.isnan(value) else value


def compute_noncentral_t_interval(t: float, df: int) -> tuple[float, float]:
    """Return the 95% interval of the noncentrality of `t` on `df`. A negated `t` gives exactly negated limits."""
    abs_t = abs(t)
    spread = float(np.sqrt(1 + abs_t**2 / (2 * df)))

    def find_limit(probability: float) -> float:
        guess = abs_t - float(special.ndtri(probability)) * spread
        return _find_root(
            lambda value: _replace_nan(special.nctdtr(df, value, abs_t), value < abs_t) - probability, guess, spread / 8
        )

    low, high = find_limit(1 - TAIL), find_limit(TAIL)
    return (low, high) if t >= 0 else (-high, -low)


def find_t_for_upper_limit(noncentrality: float, df: int) -> float:
    """Return the t statistic on `df` whose 95% interval has the upper limit `noncentrality`."""
    return _find_root(
        lambda t: TAIL - _replace_nan(special.nctdtr(df, noncentrality, t), t > noncentrality), noncentrality - 2, 0.5
    )


def compute_eta_squared_interval(f: float, df1: int, df2: int, size: float | None = None) -> tuple[float, float]:
    """Return the 95% interval of (partial) η², from the noncentrality of `f` on `df1` and `df2`.

    `size` is the noncentrality at which η² is a half: by default `df2`, as in a simple random sample.
    """

    def find_limit(probability: float) -> float:
        def compute_excess(value: float) -> float:
            return _replace_nan(special.ncfdtr(df1, df2, max(value, 0), f), value < f * df1) - probability

        noncentrality = _find_root(compute_excess, f * df1, 8 + 4 * (f * df1) ** 0.5) if compute_excess(0) > 0 else 0.0
        return noncentrality / (noncentrality + (size or df2))

    return find_limit(1 - TAIL), find_limit(TAIL)
