"""Wald tests of equal item parameters, from the observed information with all its covariances."""

import numpy as np

from fairness.models.irt.calibration import IrtFit
from fairness.models.irt.refits import gather_item_rows, invert_padded


def compute_wald_statistics(fit: IrtFit, items: np.ndarray, focal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return χ² (items,) for all parameters of the free `items`, and for their slopes, in groups `focal` of `fit`."""
    differences = gather_item_rows(fit, (fit.parameters - fit.parameters[0])[..., None], items, focal)[..., 0]
    roots = gather_item_rows(fit, fit.parameter_root - fit.parameter_root[0], items, focal)
    covariances = roots @ roots.mT
    slopes = slice(None, None, fit.item_model.slots.shape[1])
    return _compute_chisq(differences, covariances), _compute_chisq(
        differences[:, slopes], covariances[:, slopes, slopes]
    )


def _compute_chisq(differences: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    statistics = np.vecdot(differences, np.matvec(invert_padded(covariances), differences))
    return np.where(statistics >= 0, statistics, np.nan)
