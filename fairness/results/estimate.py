"""An estimate with its interval and test, as the analyses of decisions report it."""

from dataclasses import dataclass

from fairness.results.common import Cell, Interval, get_interval_cells


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval | None = None
    p: float | None = None  # two-sided, of no difference between two groups


def get_estimate_cells(name: str, estimate: Estimate | None) -> dict[str, Cell]:
    """Return the cells `name`, `name`_low, `name`_high and `name`_p of `estimate`, or none."""
    if estimate is None:
        return {}
    return {name: estimate.value, **get_interval_cells(name, estimate.interval), f"{name}_p": estimate.p}


def list_estimate_columns(*names: str, has_p: bool = False) -> list[str]:
    """Return the columns of the estimates `names` and their intervals; with `has_p`, also of their tests."""
    return [name + suffix for name in names for suffix in ("", "_low", "_high", *["_p"] * has_p)]
