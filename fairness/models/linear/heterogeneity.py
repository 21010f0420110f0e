"""Whether the difference between two groups varies across strata."""

import numpy as np
from scipy import special

from fairness.sampling_design import SamplingDesign, compute_degrees_of_freedom

PRIOR_DF = 20  # the weight of a group's pooled variance in each cell's, which few respondents estimate poorly


class StratifiedMeans:
    """The means of `y` by `group` and `stratum`; each is (respondents,), and the last two are codes from 0.

    The means are weighted by `sampling`. With clusters, a mean's variance is the linearised one where that is larger.
    """

    def __init__(self, y: np.ndarray, group: np.ndarray, stratum: np.ndarray, sampling: SamplingDesign) -> None:
        shape = (group.max() + 1, stratum.max() + 1)
        cell = group * shape[1] + stratum

        def sum_by_cell(values: np.ndarray) -> np.ndarray:
            return np.bincount(cell, values, shape[0] * shape[1]).reshape(shape)

        totals = sum_by_cell(sampling.weights).ravel()
        self.sizes = np.square(totals).reshape(shape) / np.maximum(sum_by_cell(np.square(sampling.weights)), 1e-300)
        shares = sampling.weights / totals[cell]
        self.means = sum_by_cell(shares * y)
        squares = self.sizes * sum_by_cell(shares * np.square(y - self.means.ravel()[cell]))
        df = np.maximum(self.sizes - 1, 0)
        pooled = squares.sum(axis=1, keepdims=True) / np.maximum(df.sum(axis=1, keepdims=True), 1)
        self.variances = (squares + PRIOR_DF * pooled) / (df + PRIOR_DF) / np.maximum(self.sizes, 1)
        self.df = df.sum(axis=1)
        if sampling.clusters is not None:
            for index in np.flatnonzero(totals):
                rows = np.flatnonzero(cell == index)
                error = sampling.select_rows(rows).compute_mean_error(y[rows])
                self.variances.flat[index] = max(self.variances.flat[index], error**2)
            self.df = np.array(
                [compute_degrees_of_freedom([sampling.select_rows(group == k)]) for k in range(shape[0])]
            )

    def test_heterogeneity(self, focal: int, reference: int) -> tuple[float, float, float]:
        """Return the p of Cochran's Q for `focal` minus `reference`, and the differences' mean and SD.

        The SD excludes sampling error, by DerSimonian and Laird's estimate.
        """
        variances = self.variances[focal] + self.variances[reference]
        is_shared = (self.sizes[focal] > 0) & (self.sizes[reference] > 0) & (variances > 1e-16)
        df1, df2 = is_shared.sum() - 1, min(self.df[focal], self.df[reference])
        if df1 < 1 or df2 < 1:
            return 1.0, 0.0, 0.0
        differences, weights = (self.means[focal] - self.means[reference])[is_shared], 1 / variances[is_shared]
        mean = np.average(differences, weights=weights)
        q = weights @ np.square(differences - mean)
        return float(special.fdtrc(df1, df2, q / df1)), float(mean), float(np.sqrt(max(q - df1, 0) / weights.sum()))
