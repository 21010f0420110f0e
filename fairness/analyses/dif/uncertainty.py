"""A focal group's effect sizes, and their spread over draws of the parameters (Chalmers, Counsell & Flora, 2016)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from fairness.models.irt.calibration import IrtFit
from fairness.models.irt.constraints import MEAN
from fairness.models.irt.effects import ScoreDifferences, TraitScores, compute_score_differences, estimate_trait_scores
from fairness.models.irt.relinking import relink_draws
from fairness.models.linking.posterior import CONSENSUS_PRIOR, EXACT_PRIOR

CHUNK_CELLS = 2**12  # draws at a time times parameters, so that their curves stay in the processor's cache


@dataclass(frozen=True)
class DtfContrast:
    focal: int
    estimate: ScoreDifferences
    draws: ScoreDifferences  # the first axis runs over the draws
    traits: TraitScores

    @cached_property
    def standardised_limits(self) -> np.ndarray:
        return compute_limits(self.estimate.standardised, self.draws.standardised)


def draw_group_parameters(
    fit: IrtFit, count: int, rng: np.random.Generator, criterion: str, related_means: np.ndarray | None = None
) -> np.ndarray:
    """Draw group parameters (`count`, groups, size + 2) from the normal approximation of `fit`, in antithetic pairs.

    Under the `criterion` "consensus", every draw takes its link from all the items; under a published one, every
    second draw does; under "given", none. `related_means` are as `relink_draws` takes them.
    """
    deviations = rng.standard_normal((count // 2, fit.sampling_root.shape[1])) @ fit.sampling_root.T
    if not fit.is_simple:  # Student's distribution, since a few clusters give the covariance
        deviations /= np.sqrt(rng.chisquare(fit.design_df, (len(deviations), 1)) / fit.design_df)
    draws = fit.group_parameters + np.concatenate([deviations, -deviations]).reshape(-1, *fit.group_parameters.shape)
    relinked, prior = (draws, CONSENSUS_PRIOR) if criterion == "consensus" else (draws[1::2], EXACT_PRIOR)
    for focal in range(1, len(fit.groups)) if criterion != "given" else ():
        relinked[:, focal, MEAN:] = relink_draws(fit, focal, relinked, prior, rng, related_means=related_means)
    return draws


def split_into_chunks(draws: np.ndarray) -> Iterator[np.ndarray]:
    """Yield slices of `draws` (draws, groups, size + 2) of about CHUNK_CELLS parameters a group.

    They are in single precision, which is twice as fast, and more precise than any quantile.
    """
    step = max(1, CHUNK_CELLS // draws.shape[-1])
    return (draws[start : start + step].astype(np.float32) for start in range(0, len(draws), step))


def compute_contrast(fit: IrtFit, focal: int, draws: np.ndarray, summed: np.ndarray | None = None) -> DtfContrast:
    """Return the effects of group `focal` in `fit` and in `draws`, holding standardised trait scores fixed.

    The test is the sum of the items in the mask `summed`, by default all.
    """
    traits = estimate_trait_scores(fit, focal, fit.group_parameters)
    binned = traits.bin_scores()
    parts = [
        compute_score_differences(fit.item_model, chunk, focal, binned, summed) for chunk in split_into_chunks(draws)
    ]
    fields = (
        np.concatenate([getattr(part, name) for part in parts], dtype=float) for name in ("signed", "unsigned", "sd")
    )
    estimate = compute_score_differences(fit.item_model, fit.group_parameters, focal, traits, summed)
    return DtfContrast(focal, estimate, ScoreDifferences(*fields), traits)


def compute_limits(estimate: np.ndarray, draws: np.ndarray, tail_percent: float = 2.5) -> np.ndarray:
    """Return the limits (2, ...) that leave `tail_percent` of `draws` on each side, widened to hold `estimate`."""
    tail_count = int((len(draws) + 1) * tail_percent / 100)
    low, high = np.sort(draws, axis=0)[[tail_count - 1, -tail_count]]
    return np.array([np.minimum(low, estimate), np.maximum(high, estimate)])


def compute_p_value(draws: np.ndarray, is_consensus: bool) -> float:
    """Return the two-sided p of zero in `draws` (draws,), with anchored and relinked draws each taken as normal.

    With `is_consensus` the draws can be far from normal, so they are counted, as far as their number resolves p.
    """
    components = draws.reshape(-1, 2)
    z = components.mean(axis=0) / components.std(axis=0)
    normal_p = float(2 * min(ndtr(z).mean(), ndtr(-z).mean()))
    counted_p = float(2 * min((draws <= 0).mean(), (draws >= 0).mean()))
    return (counted_p or min(normal_p, 1 / len(draws))) if is_consensus else normal_p


def round_curve(curve: np.ndarray) -> tuple[float, ...]:
    """Round `curve` to 4 decimals: it is only plotted, and more digits would double the size of the results."""
    return tuple(np.round(curve, 4).tolist())
