"""DTF within each booklet. Nobody answers the whole pool of items, and biased items can share a booklet."""

from collections.abc import Sequence

import numpy as np

from fairness.analyses.dif.uncertainty import DtfContrast, compute_limits
from fairness.analyses.dtf.total import LinkedBlock
from fairness.models.irt.effects import ScoreDifferences
from fairness.results.common import Interval
from fairness.results.dtf import Effect
from fairness.study.samples import ModelSample


def find_largest_booklet_effect(
    sample: ModelSample, linked: Sequence[LinkedBlock], total: DtfContrast
) -> Effect | None:
    """Return the largest ETSSD of a booklet of `sample`, from the `total` of its blocks `linked`.

    Its interval has Bonferroni's adjustment for the number of booklets, as far as the draws resolve it.
    """
    if sample.booklets is None:
        return None
    administered = sample.booklets.items[:, [sample.items.index(item) for x in linked for item in x.block.reported]]
    administered = administered[administered.any(axis=1)]

    def compute_etssd(differences: ScoreDifferences) -> np.ndarray:
        item_sds = differences.sd[..., :-1]
        sds = item_sds @ administered.T * (differences.sd[..., -1:] / item_sds.sum(axis=-1, keepdims=True))
        return differences.signed[..., :-1] @ administered.T / sds

    estimates, draws = compute_etssd(total.estimate), compute_etssd(total.draws)
    largest, tail_percent = np.abs(estimates).argmax(), max(2.5 / len(estimates), 100 / len(draws))
    limits = compute_limits(estimates[largest], draws[:, largest], tail_percent)
    return Effect(float(estimates[largest]), Interval(*limits.tolist()))
