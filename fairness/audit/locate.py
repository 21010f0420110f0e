"""Locates a report's study file and data. The report records their names and hashes, but not their paths."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fairness.errors import InputError
from fairness.results.record import DataRecord, InputFile
from fairness.results.study import Results
from fairness.settings.study import Study
from fairness.study.definition.study_file import read_study
from fairness.study.record import describe_input_file

type GivenData = str | Path | Sequence[str | Path] | pd.DataFrame | Mapping[str, pd.DataFrame] | None


@dataclass(frozen=True)
class Inputs:
    study_file: Path | None
    study: Study | None  # the current contents of that file
    data: dict[str, Path | pd.DataFrame]  # by form


def locate_inputs(directory: Path, results: Results, source: Path | Study | None, given: GivenData) -> Inputs:
    """Find the inputs of `results` near `directory`, preferring an explicit study `source` and `given` data."""
    frames, paths = _split_given_data(given, results)
    parents = [path if path.is_dir() else path.parent for path in paths]
    study_file, study, base_directory = _locate_study(directory, results, source, parents)
    data: dict[str, Path | pd.DataFrame] = {}
    for index, form in enumerate(results.record.data):
        names = _list_file_names(form, study, results.study)
        files = [path for path in paths if _is_data_source(path, names)]
        candidates = [
            *(file for file in files if _has_recorded_hash(file, form.file)),
            *(file for file in files if file.name in names),
            *(files[index : index + 1] if len(files) == len(results.record.data) else ()),
            *(parent / name for parent in (*paths, base_directory) if parent for name in names),
        ]
        data_source = frames.get(form.form, next((path for path in candidates if path.exists()), None))
        if data_source is None:
            description = f'the data file "{names[0]}"' if names else "its data, which were a DataFrame"
            raise InputError(
                f'"{directory}" needs {description}. Name the study file with --study, or the data with --data.'
            )
        data[form.form] = data_source
    _reject_unused_data(frames, paths, data)
    return Inputs(study_file, study, data)


def _locate_study(
    directory: Path, results: Results, source: Path | Study | None, preferred: list[Path]
) -> tuple[Path | None, Study | None, Path | None]:
    """Return the study file, its settings and the base directory of their paths; None for what is not found."""
    if isinstance(source, Study):
        return None, source, Path()
    base_directory = source.parent if source else _find_base_directory(directory, results, preferred)
    recorded = results.record.study_file
    if not source and base_directory and recorded and (base_directory / recorded.name).is_file():
        source = base_directory / recorded.name
    return source, read_study(source) if source else None, base_directory


def _is_data_source(path: Path, names: list[str]) -> bool:
    """Return True if `path` is a data file or a Parquet directory, and False for a directory to search."""
    return path.is_file() or path.suffix.lower() in (".parquet", ".pq") or path.name in names


def _reject_unused_data(
    frames: Mapping[str, pd.DataFrame], paths: list[Path], data: dict[str, Path | pd.DataFrame]
) -> None:
    """Raise InputError if one of `frames` or `paths` is not in `data`: the audit could pass on different data."""
    used_paths = [source for source in data.values() if isinstance(source, Path)]
    unused = [name for name in frames if name not in data]
    unused += [str(path) for path in paths if not any(source.is_relative_to(path) for source in used_paths)]
    if unused:
        order = f" ({', '.join(data)})" if any(data) else ""
        raise InputError(f'"{unused[0]}" holds the data of none of the forms. Name one file for each, in order{order}.')


def _split_given_data(given: GivenData, results: Results) -> tuple[Mapping[str, pd.DataFrame], list[Path]]:
    if isinstance(given, pd.DataFrame):
        return {form.form: given for form in results.record.data}, []
    if isinstance(given, Mapping):
        return given, []
    paths = [Path(path) for path in ([given] if isinstance(given, str | Path) else given or ())]
    if missing := [f'The data "{path}" do not exist.' for path in paths if not path.exists()]:
        raise InputError(*missing)
    return {}, paths


def _list_file_names(form: DataRecord, *studies: Study | None) -> list[str]:
    """Return the candidate paths of the data file of `form`, relative to the study file's directory."""
    settings = [study.get_form_settings().get(form.form) for study in studies if study]
    names = [entry.file.replace("\\", "/") for entry in settings if entry and entry.file]
    return [*names, form.file.name] if form.file else names


def _has_recorded_hash(path: Path, recorded: InputFile | None) -> bool:
    with suppress(OSError):
        is_readable = path.is_file() or path.is_dir()  # reading a pipe or a device could block
        return recorded is not None and is_readable and describe_input_file(path).sha256 == recorded.sha256
    return False


def _find_base_directory(directory: Path, results: Results, preferred: list[Path]) -> Path | None:
    """Return the nearest directory with an input of the recorded hash, or else with a data file of that name."""
    record, directory = results.record, directory.resolve()
    data = [(name, form.file) for form in record.data for name in _list_file_names(form, results.study)]
    inputs = [(record.study_file.name, record.study_file), *data] if record.study_file else data
    search_path = [*preferred, directory, *directory.parents[:2], Path()]
    for parent in (*search_path, *sorted(Path().glob("*/"))):
        if any(_has_recorded_hash(parent / name, recorded) for name, recorded in inputs):
            return parent
    return next((path for path in search_path if any((path / name).exists() for name, _ in data)), None)
