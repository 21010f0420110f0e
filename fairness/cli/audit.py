"""`fairness audit`, `fairness diff` and `fairness export-r`."""

from pathlib import Path
from typing import Annotated

import typer

from fairness.cli.progress import show_progress
lazy from fairness.audit.diff import diff_results, format_diff
lazy from fairness.audit.page import HEADING, escape_control_characters, find_unused_path, format_audit
lazy from fairness.audit.r_export import export_r_script
lazy from fairness.audit.r_script import SCRIPT
lazy from fairness.audit.replay import audit_report
lazy from fairness.execution.user_files import check_external_file, write_external_file
lazy from fairness.storage import load_results

StudyFile = Annotated[Path | None, typer.Option(help="The study file.  [default: looked for near the report]")]
DataFiles = Annotated[
    list[Path] | None,
    typer.Option(metavar="PATH", help="A data file or its directory; may be repeated.  [default: the study file's]"),
]


def audit(
    directory: Annotated[Path, typer.Argument(help="A report directory.")],
    study: StudyFile = None,
    data: DataFiles = None,
    engines: Annotated[
        list[str] | None, typer.Option("--with", metavar="ENGINE", help="Also check with r, semopy, or r,semopy.")
    ] = None,
    rscript: Annotated[str, typer.Option(help="The program that runs R scripts.")] = "Rscript",
    record: Annotated[
        Path | None, typer.Option(help="Where to write the audit's record.  [default: <directory>-audit-1.txt]")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes, as for build.")] = None,
) -> None:
    """Check that a report follows from its data. Exit status 1 if it does not."""
    if record:
        check_external_file(record, directory, HEADING)
    with show_progress("Building again") as progress:
        result = audit_report(directory, study, data, engines or (), rscript, jobs, progress)
    text = format_audit(result)
    print(text, *(f"Read {escape_control_characters(str(path))}" for path in result.read), sep="\n")
    record = record or find_unused_path(directory)
    try:
        print(*write_external_file(record, text), f"Record written to {record}", sep="\n")
    except OSError as error:  # an archive is often read-only, which does not invalidate the audit
        print(f"The record could not be written to {record}: {error.strerror}. Name another file with --record.")
    raise typer.Exit(0 if result.passed else 1)


def diff(
    first: Annotated[Path, typer.Argument(help="The earlier report directory.")],
    second: Annotated[Path, typer.Argument(help="The later one.")],
    everything: Annotated[bool, typer.Option("--all", help="Show every value that moved.")] = False,
) -> None:
    """Show which settings, verdicts and numbers moved between two reports."""
    print(*format_diff(diff_results(load_results(first), load_results(second)), everything), sep="\n")


def export_r(
    source: Annotated[Path, typer.Argument(help="A study file, or a report directory.")],
    out: Annotated[Path | None, typer.Option(help="The directory to write.  [default: <source's name>-r]")] = None,
    study: StudyFile = None,
    data: DataFiles = None,
) -> None:
    """Write an R script that redoes a study with lavaan, semTools, mirt and lm."""
    out = out or Path(f"{source.resolve().stem}-r")
    with show_progress("Writing the script", measured=False):
        messages = export_r_script(source, out, study, data)
    print(*messages, f"Run it with: Rscript {out / SCRIPT}", sep="\n")
    print(f"{out / 'data'} holds respondents' answers, so keep it as you keep the data.")
