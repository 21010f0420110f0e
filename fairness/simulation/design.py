"""The randomized design of Wang and Woods (2017): every replication draws its own test, groups and DIF."""

import math
from dataclasses import dataclass

import numpy as np

from fairness.simulation.population import Population

FOCAL_MEAN, FOCAL_SD = -0.5, 1.0
SLOPES = (0.9, 0.5, 0.3, 2.1)  # a normal distribution's mean and SD, and its truncation limits
LOCATIONS = (0.1, 1.3, -2.5, 2.4)
LOCATION_DIF = (0.3, 0.7)
SLOPE_DIF = 0.7
CATEGORY_WIDTHS = (0.5, 1.0)  # between a graded item's boundaries, which the paper does not have


@dataclass(frozen=True)
class Design:
    """The defaults are the paper's."""

    focal_size_range: tuple[int, int] = (200, 2000)
    item_count_range: tuple[int, int] = (5, 50)
    categories: int = 2
    ratio: float = 1.0  # reference size / focal size
    most_dif: float = 0.8  # the largest share of DIF items; 0 for none
    one_sided: bool = False  # every DIF item is harder for the focal group


@dataclass(frozen=True)
class Truth:
    reference: Population
    focal: Population
    has_dif: np.ndarray  # (items,)


def draw_truth(design: Design, rng: np.random.Generator) -> Truth:
    """Draw both groups' generating parameters within the ranges of `design`, using `rng`."""
    focal_size = int(rng.integers(*design.focal_size_range, endpoint=True))
    item_count = int(rng.integers(*design.item_count_range, endpoint=True))
    max_dif_count = min(max(1, math.floor(design.most_dif * item_count + 1e-9)), item_count - 1)
    has_dif = rng.permutation(item_count) < (rng.integers(1, max_dif_count, endpoint=True) if design.most_dif else 0)
    slopes = _draw_truncated_normal(rng, item_count, *SLOPES)
    steps = rng.uniform(*CATEGORY_WIDTHS, (item_count, design.categories - 1)).cumsum(axis=1)
    locations = _draw_truncated_normal(rng, item_count, *LOCATIONS)[:, None] + steps - steps.mean(axis=1, keepdims=True)
    shifts = rng.uniform(*LOCATION_DIF, item_count) * (1 if design.one_sided else rng.choice([-1, 1], item_count))
    # The same as redrawing the change until the slope is positive.
    slope_changes = rng.uniform(np.maximum(-SLOPE_DIF, -slopes), SLOPE_DIF)
    focal_locations = locations + (shifts * has_dif)[:, None]
    return Truth(
        Population(round(focal_size * design.ratio), slopes, locations),
        Population(focal_size, slopes + slope_changes * has_dif, focal_locations, FOCAL_MEAN, FOCAL_SD),
        has_dif,
    )


def _draw_truncated_normal(
    rng: np.random.Generator, size: int, mean: float, sd: float, low: float, high: float
) -> np.ndarray:
    values = rng.normal(mean, sd, size)
    while (outside := (values < low) | (values > high)).any():
        values[outside] = rng.normal(mean, sd, outside.sum())
    return values
