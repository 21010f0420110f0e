"""A shift that most items share in their lowest or highest threshold, which a link would absorb into the focal SD."""

import numpy as np

from fairness.models.linking.likelihood import ItemDifferences

BACKGROUND_SDS = np.array([0.0, 0.04, 0.08, 0.16, 0.32])  # of the items' shifts around the common one, in trait SDs


def estimate_common_shift(differences: ItemDifferences, mask: np.ndarray) -> tuple[float, float]:
    """Return the mean shift of the thresholds in `mask` (items, width), in trait SDs, and its standard error.

    Each item has a mean and SD of its own here, so no link can absorb the shift, and DIF in an item's location does
    not count. The items' shifts are random effects, whose SD is integrated out.
    """
    items = mask.any(axis=1)
    by_linking, covariances = differences.by_linking[items], differences.covariances[items]
    design = np.concatenate([by_linking[..., :1] * mask[items, :, None], by_linking], axis=-1)
    weighted = np.linalg.solve(covariances, design).mT
    inverses = np.linalg.pinv(weighted @ design, hermitian=True)
    shifts = np.matvec(inverses @ weighted, differences.values[items])[:, 0]
    precisions = 1 / (inverses[:, 0, 0] + BACKGROUND_SDS[:, None] ** 2)  # (background SDs, items)
    variances = 1 / precisions.sum(axis=1)
    means = precisions @ shifts * variances
    deviances = (precisions * (shifts - means[:, None]) ** 2 - np.log(precisions)).sum(axis=1) - np.log(variances)
    weights = np.exp((deviances.min() - deviances) / 2)
    mean = np.average(means, weights=weights)
    return float(mean), float(np.sqrt(np.average(variances + (means - mean) ** 2, weights=weights)))
