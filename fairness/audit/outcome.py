"""The result types of an audit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fairness.results.record import Record

Cause = Literal[
    "changed_data",
    "changed_study",
    "edited_output",
    "respondent_data",
    "numerical_drift",
    "corrected_method",
    "r_differs",
    "semopy_differs",
]


@dataclass(frozen=True)
class Check:
    name: str
    summary: str  # what was compared
    differences: tuple[str, ...] = ()  # the most important first
    notes: tuple[str, ...] = ()  # informational; they do not fail the audit
    cause: Cause | None = None  # what the differences show; None where another check explains them
    skipped: tuple[str, ...] = ()  # files that could not be compared, and why; they do not fail the audit


@dataclass(frozen=True)
class Audit:
    title: str
    seed: int
    record: Record  # the report's own
    manifest_sha256: str | None  # covers every output, so it identifies the audited report
    checks: tuple[Check, ...]
    read: tuple[Path, ...]  # the study file and the data files, where they were found

    @property
    def passed(self) -> bool:
        """True if no check has a difference."""
        return not any(check.differences for check in self.checks)

    @property
    def causes(self) -> tuple[Cause, ...]:
        """The distinct causes of the failed checks, in order."""
        return tuple(dict.fromkeys(check.cause for check in self.checks if check.differences and check.cause))
