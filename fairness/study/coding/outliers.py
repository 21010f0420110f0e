"""Detects extreme values of a number covariate, such as a birth year among ages, which would undo an adjustment."""

import numpy as np

# An outlier is beyond a gap of GAP_IN_RANGES times the range of the other values. It also differs from the nearest of
# them by the factor MAGNITUDE_RATIO, as a mature student's age does not, or else the gap is WIDE_GAP_IN_RANGES.
GAP_IN_RANGES, MAGNITUDE_RATIO, WIDE_GAP_IN_RANGES = 1.5, 2.5, 20
LOG_Z = 5  # on a logarithmic scale, on which the tail of an income or a count is not extreme
Z_AT_P_95 = 1.645
MINIMUM_DISTINCT_COUNT = 4


def find_outliers(numbers: np.ndarray) -> np.ndarray:
    """Return the (respondents,) mask of `numbers` that are far from most others; NaN is no outlier."""
    values = np.sort(numbers[~np.isnan(numbers)])
    return (numbers > _find_upper_limit(values)) | (numbers < -_find_upper_limit(-values[::-1]))


def _find_upper_limit(values: np.ndarray) -> float:
    """Return the highest of the sorted `values` that is no outlier, or infinity if none is one."""
    if len(values) < 20:
        return np.inf
    first = len(values) // 20  # leaves out outliers at the other end
    ranges, gaps = values[:-1] - values[first], np.diff(values)
    for last in np.flatnonzero(gaps > GAP_IN_RANGES * ranges):
        inliers, outlier = values[first : last + 1], values[last + 1]
        if last < len(values) // 3 or len(np.unique(inliers)) < MINIMUM_DISTINCT_COUNT:
            continue
        smaller, larger = sorted(map(abs, (inliers[-1], outlier)))
        unit = np.median(np.abs(inliers[inliers != 0])) / 10
        median, high = np.quantile(np.arcsinh(inliers / unit), [0.5, 0.95])
        is_extreme = np.arcsinh(outlier / unit) - median > LOG_Z * (high - median) / Z_AT_P_95
        if is_extreme and (larger > MAGNITUDE_RATIO * smaller or gaps[last] > WIDE_GAP_IN_RANGES * ranges[last]):
            return float(inliers[-1])
    return np.inf
