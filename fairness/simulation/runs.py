"""A run's output directory. Replications are appended in order, so the file does not depend on the workers,
and an interrupted run resumes after its last complete replication.
"""

import csv
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, Protocol

from pydantic_core import to_json, to_jsonable_python
from threadpoolctl import threadpool_limits

from fairness.errors import InputError
from fairness.execution.jobs import Progress
from fairness.execution.workers import Workers
from fairness.results.common import DataTable
from fairness.results.record import PROGRAM, get_installed_versions
from fairness.storage import write_table

SETTINGS_FILE, REPLICATIONS_FILE = "simulation.json", "replications.csv"

Row = dict[str, float | str | None]


class SimulationStudy(Protocol):
    """A frozen dataclass, whose fields determine every result."""

    columns: ClassVar[tuple[str, ...]]

    @property
    def methods(self) -> tuple[str, ...]: ...

    def run_replication(self, replication: int) -> list[Row]:
        """Return one row per method for the replication with the 1-based number `replication`."""


@dataclass(frozen=True)
class Run:
    study: SimulationStudy
    replications: int
    output_directory: Path

    def run_remaining(self, workers: Workers, progress: Progress) -> None:
        """Run on `workers` the replications that the output directory lacks, reporting to `progress`."""
        self._check_or_write_settings()
        numbers = range(self._truncate_incomplete_replication() + 1, self.replications + 1)
        progress(1 - len(numbers) / self.replications)
        with (
            threadpool_limits(1),
            (self.output_directory / REPLICATIONS_FILE).open("a", encoding="utf-8", newline="") as file,
            closing(workers.map_in_order(partial(_run_replication, self.study), numbers)) as results,
        ):
            writer = csv.DictWriter(file, ("replication", "method", *self.study.columns), lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            for number, rows in zip(numbers, results, strict=True):
                for method, row in zip(self.study.methods, rows, strict=True):
                    writer.writerow({"replication": number, "method": method, **row})
                file.flush()
                progress(number / self.replications)

    def read_rows(self) -> Iterator[dict[str, str]]:
        """Yield the rows of replications.csv one at a time, so that memory does not grow with the run."""
        path = self.output_directory / REPLICATIONS_FILE
        with path.open(encoding="utf-8", errors="replace", newline="") as file:
            reader = csv.DictReader(file)
            for number in range(1, self.replications + 1):
                for method in self.study.methods:
                    row = next(reader, {})
                    if (row.get("replication"), row.get("method")) != (str(number), method) or None in row.values():
                        raise InputError(
                            f'{path}, line {reader.line_num}: replication {number} of "{method}" should be here. Was '
                            "the file edited, or written by two runs at once? Delete the lines from there on and rerun."
                        )
                    yield row

    def save_table(self, name: str, table: DataTable) -> None:
        """Write `table` to the CSV file `name` in the output directory."""
        write_table(table, self.output_directory / name)

    def _check_or_write_settings(self) -> None:
        path, version = self.output_directory / SETTINGS_FILE, get_installed_versions()[PROGRAM]
        settings = to_json({"version": version, **to_jsonable_python(self.study)}, indent=1).decode() + "\n"
        self.output_directory.mkdir(parents=True, exist_ok=True)
        if not any(self.output_directory.glob("[!.]*")):  # hidden files, such as .DS_Store, do not count
            path.write_text(settings, encoding="utf-8")
        elif not path.is_file():
            raise InputError(
                f'"{self.output_directory}" holds files that are no simulation. Name a new directory with --out.'
            )
        elif path.read_text(encoding="utf-8", errors="replace") != settings:
            raise InputError(
                f'"{self.output_directory}" holds a simulation with other settings, or of another version; see its '
                f"{SETTINGS_FILE}. Repeat those to resume it, or name a new directory with --out."
            )

    def _truncate_incomplete_replication(self) -> int:
        """Remove the rows that an interruption left incomplete, and return the count of complete replications."""
        complete_count, end_offset = 0, 0
        with (self.output_directory / REPLICATIONS_FILE).open("a+b") as file:
            file.seek(0)
            for line_index, line in enumerate(file):
                if line.endswith(b"\n") and line_index % len(self.study.methods) == 0:
                    complete_count, end_offset = line_index // len(self.study.methods), file.tell()
            file.truncate(end_offset)
        return complete_count


def _run_replication(study: SimulationStudy, number: int) -> list[Row]:
    """Six decimals are kept, since machines differ in the last digits."""
    threadpool_limits(1)  # not restored here, since a Dask worker's other threads may be in mid-replication
    rows = study.run_replication(number)
    return [{name: round(cell, 6) if isinstance(cell, float) else cell for name, cell in row.items()} for row in rows]
