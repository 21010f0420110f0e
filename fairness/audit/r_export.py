"""Publishes the R script of a study file or a report."""

from pathlib import Path

from fairness import workflow
from fairness.audit.inputs import check_data
from fairness.audit.locate import GivenData, locate_inputs
from fairness.audit.r_script import write_script
from fairness.errors import InputError
from fairness.execution.manifest import RESULTS_FILE
from fairness.execution.publication import stage_directory
from fairness.storage import load_results
from fairness.study.record import build_record


def export_r_script(
    source: Path, output_directory: Path, study: Path | None = None, data: GivenData = None
) -> list[str]:
    """Write to `output_directory` the script for `source`: a study file, or a report with its `study` and `data`.

    Returns messages about existing files that were kept.
    """
    _refuse_enclosing_report(output_directory)
    if source.is_dir():
        results = load_results(source)
        inputs = locate_inputs(source, results, study, data)
        prepared = workflow.prepare_study(results.study, inputs.data)
        if changed := check_data(results.record, inputs, build_record(prepared)).differences:
            raise InputError(*(f"{text}. Export from the study file, or name the report's data." for text in changed))
    elif study or data is not None:
        raise InputError("--study and --data go with a report directory; a study file names its own data.")
    else:
        results = workflow.run_analyses(prepared := workflow.prepare_study(source))
    with stage_directory(output_directory, new_results=True) as staging:
        _refuse_enclosing_report(output_directory)  # a build may have finished since the first check
        write_script(prepared, results, staging.path)
    return staging.messages


def _refuse_enclosing_report(output_directory: Path) -> None:
    response_directory = output_directory.resolve() / "data"
    for parent in (response_directory, *response_directory.parents):
        if (parent / RESULTS_FILE).exists():
            raise InputError(
                f'"{parent}" is a report, and an export to "{output_directory}" would put responses in it. '
                "Name another directory."
            )
