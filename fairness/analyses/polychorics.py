"""The thresholds and polychoric correlations of a sample, which invariance, DIF and DTF share."""

import numpy as np

from fairness.models.cfa.pairs import select_item_pairs
from fairness.models.cfa.statistics import GroupStatistics, compute_group_statistics
from fairness.study.samples import ModelSample


def compute_sample_statistics(
    sample: ModelSample, asymptotes: np.ndarray | None = None, reference: GroupStatistics | None = None
) -> list[GroupStatistics]:
    """Return the statistics of each group of `sample`, corrected for any (items,) lower `asymptotes`.

    `reference` holds the first group's from an earlier sample, and is reused if it has the same pairs of items.
    """
    pairs = select_item_pairs(sample.codes)
    asymptotes = asymptotes if asymptotes is not None and asymptotes.any() else None
    reused = [reference] if reference and np.array_equal(reference.pairs, pairs) else []
    groups = list(zip(sample.codes, sample.designs, strict=True))[len(reused) :]
    return reused + [compute_group_statistics(codes, sample.categories, x, pairs, asymptotes) for codes, x in groups]
