"""The posterior of a focal group's mean or SD, from the value that each item implies by itself.

Anchors chosen from the data carry their own undetected DIF into the link. The anchored model's standard errors do not
include that error; this posterior does. An ordinary item implies the true value plus sampling error and a little
background DIF. A biased item adds a shift.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from fairness.models.linking.likelihood import ItemDifferences, mix_densities

RELATIVE_SHIFT_SD = 0.3  # the SD of the biased items' shifts, as a share of the typical one
UPWARD_SHARES = (0.02, 0.5, 0.98)  # of the biased items, those that are easier for the focal group
CELL_COUNT = 60
RELATED_TRAIT_PRIOR = ((0.7, 0.15), (0.3, 0.7))  # weights and SDs of a focal mean around that of the other traits


@dataclass(frozen=True)
class LinkPrior:
    """The hypotheses, whose combinations are equally probable. Shifts and SDs are in trait SDs."""

    biased_shares: tuple[float, ...]
    shifts: tuple[float, ...]  # of a typical biased item
    background_sds: tuple[float, ...]  # of the DIF that every item has
    requires_majority: bool = False  # at least half of the items are ordinary


EXACT_PRIOR = LinkPrior((0.02, 0.1, 0.2, 0.35), (0.25, 0.4, 0.6, 1.0), (0.0,))  # as the published criteria assume
CONSENSUS_PRIOR = LinkPrior((0.02, 0.1, 0.3), (0.4, 0.7, 1.2, 2.0), (0.0, 0.04, 0.08, 0.16), requires_majority=True)


@dataclass(frozen=True)
class ImpliedLinks:
    """The focal mean and SD if an item had no DIF, minus those at which the differences were taken."""

    means: np.ndarray  # (items,), given the SD that all items imply together
    mean_variances: np.ndarray
    sds: np.ndarray  # (items,), whatever the item's mean
    sd_variances: np.ndarray
    mean_by_sd: float  # the derivative of the pooled mean by the SD
    pooling_weights: np.ndarray  # (items, width, 2): the derivatives of the pooled mean and SD by the differences


@dataclass(frozen=True)
class LinkPosterior:
    edges: np.ndarray  # (cells + 1,)
    mass: np.ndarray  # (cells,), which sums to 1

    def draw_values(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return (`count`,) stratified draws, in an order from `rng`."""
        return np.interp(rng.permutation(count) + 0.5, np.r_[0, self.mass.cumsum() * count], self.edges)

    def find_centre(self, radius: float = 0.1) -> float:
        """Return the mean within `radius` of the most probable interval: a mode, never a point between two modes."""
        values = np.interp(np.linspace(0, 1, 201)[1:-1], np.r_[0, self.mass.cumsum()], self.edges)
        weights = np.exp(-(((values[:, None] - values) / radius) ** 2) / 2)
        return float(np.average(values, weights=weights[weights.sum(axis=1).argmax()]))


def compute_implied_links(differences: ItemDifferences, pool_sd: bool = True) -> ImpliedLinks:
    """Return each item's GLS estimates from `differences`. Unless `pool_sd`, the means keep the SD as it is."""
    forms = differences.compute_quadratic_forms()
    precisions, scores = forms[:, 1:, 1:], -forms[:, 1:, 0]
    pooled_covariance = np.linalg.inv(precisions.sum(axis=0))
    sd_change = pooled_covariance[1] @ scores.sum(axis=0) * pool_sd
    variances, ratios = 1 / precisions[:, 0, 0], precisions[:, 0, 1] / precisions[:, 0, 0]
    sd_variances = 1 / np.maximum(precisions[:, 1, 1] - ratios * precisions[:, 0, 1], 1e-9)
    return ImpliedLinks(
        means=scores[:, 0] * variances - ratios * sd_change,
        mean_variances=variances,
        sds=(scores[:, 1] - ratios * scores[:, 0]) * sd_variances,
        sd_variances=sd_variances,
        mean_by_sd=float(pooled_covariance[0, 1] / pooled_covariance[1, 1]),
        pooling_weights=np.linalg.solve(differences.covariances, differences.by_linking) @ pooled_covariance,
    )


def compute_link_posterior(
    values: np.ndarray, variances: np.ndarray, prior: LinkPrior, centre: float | None = None
) -> LinkPosterior:
    """Return the posterior of the value that ordinary items share, from (items,) `values` and `variances`.

    `centre` is that value on the scale's other traits. Their items are evidence too, and replace the majority rule.
    """
    margin = 2 * np.sqrt(variances.min() + max(prior.background_sds) ** 2)
    knots = np.sort([*values, values.min() - margin, values.max() + margin])
    edges = np.interp(np.linspace(0, len(knots) - 1, CELL_COUNT + 1), np.arange(len(knots)), knots)
    residuals = values - (edges[1:, None] + edges[:-1, None]) / 2  # (cells, items); cells narrow where values are dense
    shares = np.array([(share * (1 - up), share * up) for share in prior.biased_shares for up in UPWARD_SHARES])

    def compute_densities(shifts: np.ndarray, background_sd: float) -> np.ndarray:
        variance = variances + background_sd**2 + (RELATIVE_SHIFT_SD * shifts[:, None, None]) ** 2
        return np.exp(-np.minimum((residuals - shifts[:, None, None]) ** 2 / variance / 2, 30)) / np.sqrt(variance)

    def compute_log_likelihoods(background_sd: float) -> np.ndarray:
        ordinary, harder, easier = (compute_densities(shifts, background_sd) for shifts in kinds)
        mixture = mix_densities(shares, ordinary, harder, easier)
        log_likelihoods = np.log(mixture).sum(axis=-1)
        if prior.requires_majority and centre is None:
            is_ordinary = (1 - shares.sum(axis=1))[:, None, None, None] * ordinary / mixture
            log_likelihoods += _compute_log_majority_probability(is_ordinary)
        return log_likelihoods

    kinds = (np.zeros(1), -np.array(prior.shifts), np.array(prior.shifts))
    log_likelihoods = np.reshape([compute_log_likelihoods(sd) for sd in prior.background_sds], (-1, CELL_COUNT))
    mass = np.exp(log_likelihoods - log_likelihoods.max()).sum(axis=0) * np.diff(edges)
    if centre is not None:
        distances = (edges[1:] + edges[:-1]) / 2 - centre
        mass *= sum(weight / sd * np.exp(-((distances / sd) ** 2) / 2) for weight, sd in RELATED_TRAIT_PRIOR) + 1e-9
    return LinkPosterior(edges, mass / mass.sum())


def _compute_log_majority_probability(probabilities: np.ndarray) -> np.ndarray:
    """Return log P(at least half of the events occur), for independent `probabilities` (..., items), as if normal."""
    threshold = (probabilities.shape[-1] + 1) // 2 - 0.5
    variance = np.vecdot(probabilities, 1 - probabilities) + 1e-2
    return log_ndtr((probabilities.sum(axis=-1) - threshold) / np.sqrt(variance))
