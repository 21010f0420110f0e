"""Means over replications, with their Monte Carlo errors, taken in one pass."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from fairness.results.common import Cell, DataTable
from fairness.simulation.runs import Run

# From a row of replications.csv, its value of each measure; None where it has none.
type Measures = Callable[[dict[str, str]], Mapping[str, float | None]]


@dataclass
class RunningMoments:
    count: int = 0
    total: float = 0.0
    sum_of_squares: float = 0.0

    def add_value(self, value: float) -> None:
        """Add `value` to the count and the sums."""
        self.count, self.total, self.sum_of_squares = self.count + 1, self.total + value, self.sum_of_squares + value**2

    @property
    def mean(self) -> float | None:
        return self.total / self.count if self.count else None

    @property
    def error(self) -> float | None:
        if self.count < 2:
            return None
        return math.sqrt(max(self.sum_of_squares - self.total**2 / self.count, 0) / (self.count - 1) / self.count)


def parse_number(cell: str) -> float | None:
    """Return the number in the CSV `cell`, or None if it is empty."""
    return float(cell) if cell else None


def summarise_run(run: Run, measures: Measures, counts: Sequence[str]) -> DataTable:
    """Return a row of `measures` for each method of `run`: sums of those in `counts`, and means of the others."""
    moments: dict[str, dict[str, RunningMoments]] = {
        method: defaultdict(RunningMoments) for method in run.study.methods
    }
    for row in run.read_rows():
        for name, value in measures(row).items():
            accumulator = moments[row["method"]][name]
            if value is not None:
                accumulator.add_value(value)
    rows = []
    for method, method_moments in moments.items():
        cells: dict[str, Cell] = {"method": method, "replications": run.replications}
        for name, accumulator in method_moments.items():
            if name in counts:
                cells[name] = int(accumulator.total)
            else:
                cells |= {name: accumulator.mean, f"{name}_se": accumulator.error, f"{name}_n": accumulator.count}
        rows.append(cells)
    return DataTable(tuple(rows[0]), rows)
