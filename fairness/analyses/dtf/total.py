"""The effects of a scale's blocks in one focal group, added up to those of its score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairness.analyses.dif.blocks import Block
from fairness.analyses.dif.uncertainty import DtfContrast, compute_contrast
from fairness.models.irt.constraints import MEAN
from fairness.models.irt.effects import ScoreDifferences
from fairness.study.samples import ModelSample


@dataclass(frozen=True)
class LinkedBlock:
    block: Block
    parameters: np.ndarray  # (groups, size + 2)
    draws: np.ndarray  # (draws, groups, size + 2)
    contrast: DtfContrast  # its test is the sum of the reported items


def link_block(block: Block, focal: int, parameters: np.ndarray, draws: np.ndarray) -> LinkedBlock:
    """Return `block` with the effects in group `focal` at `parameters` and `draws`."""
    fit = block.model.fit
    fit = fit if parameters is fit.group_parameters else replace(fit, group_parameters=parameters)
    summed = None if block.is_reported.all() else block.is_reported
    return LinkedBlock(block, parameters, draws, compute_contrast(fit, focal, draws, summed))


def align_draws(blocks: Sequence[Block], draws: Sequence[np.ndarray], focal: int) -> list[np.ndarray]:
    """Return the `draws` of `blocks`, those of one trait in one rank order of the mean of group `focal`.

    Such blocks share most of their items, so an error in their links is the same error.
    """
    aligned = []
    for block, own in zip(blocks, draws, strict=True):
        if block.is_primary:
            primary = own
            aligned.append(own)
        else:
            ranks = primary[:, focal, MEAN].argsort().argsort()
            aligned.append(own[own[:, focal, MEAN].argsort()[ranks]])
    return aligned


def add_contrasts(sample: ModelSample, linked: Sequence[LinkedBlock]) -> DtfContrast:
    """Return the contrast of the whole score of `sample`, from its blocks `linked`."""
    first = linked[0].contrast
    if len(linked) == 1:
        return first
    correlations = _correlate_traits(sample, [each.block for each in linked], first.focal)
    masks = [each.block.is_reported for each in linked]
    estimate = _add_differences([each.contrast.estimate for each in linked], masks, correlations)
    draws = _add_differences([each.contrast.draws for each in linked], masks, correlations)
    return replace(first, estimate=estimate, draws=draws)


def _add_differences(
    parts: Sequence[ScoreDifferences], masks: Sequence[np.ndarray], correlations: np.ndarray
) -> ScoreDifferences:
    """The unsigned effect is the size of the signed one, plus what cancels between people within each block."""
    signed, unsigned, sds = (
        np.stack([getattr(part, name)[..., -1] for part in parts], axis=-1) for name in ("signed", "unsigned", "sd")
    )
    totals = {
        "signed": signed.sum(axis=-1),
        "unsigned": np.abs(signed.sum(axis=-1)) + (unsigned - np.abs(signed)).sum(axis=-1),
        "sd": np.sqrt(np.maximum(np.vecdot(sds @ correlations, sds), 1e-12)),
    }

    def append_to_items(name: str) -> np.ndarray:
        items = (getattr(part, name)[..., :-1][..., mask] for part, mask in zip(parts, masks, strict=True))
        return np.concatenate([*items, totals[name][..., None]], axis=-1)

    return ScoreDifferences(*map(append_to_items, totals))


def _correlate_traits(sample: ModelSample, blocks: Sequence[Block], focal: int) -> np.ndarray:
    """Return (blocks, blocks) correlations of the traits' mean responses in group `focal`, each over its pairs."""
    codes = np.ma.masked_less(sample.codes[focal], 0)
    scores = [codes[:, np.isin(sample.items, block.trait.items)].mean(axis=1) for block in blocks]

    def correlate_scores(first: np.ma.MaskedArray, second: np.ma.MaskedArray) -> float:
        pair = np.ma.compress_cols(np.ma.vstack([first, second]))
        return float(np.corrcoef(pair)[0, 1]) if pair.shape[1] > 2 and np.ptp(pair, axis=1).all() else 0.0

    return np.array([[correlate_scores(first, second) for second in scores] for first in scores])
