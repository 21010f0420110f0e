"""The likelihood of a linking (a focal mean and SD): a quadratic form for each item, and a mixture over DIF."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class ItemDifferences:
    """Focal minus linked reference estimates. Padding has values of 0 and variances of 1."""

    values: np.ndarray  # (..., items, width)
    covariances: np.ndarray  # (..., items, width, width)
    by_linking: np.ndarray  # (items, width, 2): the derivatives of the linked estimates by the mean and SD
    design_effect: float = 1.0  # which `covariances` include

    def ignore_parameters(self, mask: np.ndarray) -> ItemDifferences:
        """Return these differences with no information in the parameters of `mask` (items, width)."""
        return replace(self, covariances=self.covariances + 1e6 * mask[..., None] * np.eye(mask.shape[1]))

    def compute_quadratic_forms(self) -> np.ndarray:
        """Return (..., items, 3, 3): each item's χ² as a quadratic form in (1, change of mean, change of SD)."""
        by_linking = np.broadcast_to(-self.by_linking, (*self.values.shape, 2))
        columns = np.concatenate([self.values[..., None], by_linking], axis=-1)
        return columns.mT @ np.linalg.solve(self.covariances, columns)


def mix_densities(shares: np.ndarray, clean: np.ndarray, harder: np.ndarray, easier: np.ndarray) -> np.ndarray:
    """Return each item's density (shares, sizes, grid, items), for `shares` (shares, 2) of harder and easier items.

    `clean` (grid, items) is the density without DIF; `harder` and `easier` (sizes, grid, items) are those with DIF.
    """
    harder_share, easier_share = shares.T[..., None, None, None]
    return (1 - harder_share - easier_share) * clean + easier_share * easier + harder_share * harder
