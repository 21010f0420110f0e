"""From response data to the fairness chapter of a test manual."""

from fairness.errors import InputError

# Lazy, so that `fairness --help` does not import pandas and scipy.
lazy from fairness.api import analyse, audit_report, build, diff, export_r, figures, load, render, tables
lazy from fairness.results.study import Results

__all__ = [
    "InputError",
    "Results",
    "analyse",
    "audit_report",
    "build",
    "diff",
    "export_r",
    "figures",
    "load",
    "render",
    "tables",
]
