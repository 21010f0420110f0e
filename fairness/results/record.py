"""Provenance of results: input file hashes and software versions. It contains no path and no respondent data."""

import platform
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import PureWindowsPath
from typing import Any

from fairness.settings.study import Study

PROGRAM = "psychometric-fairness"


@dataclass(frozen=True)
class InputFile:
    name: str  # without its directory
    sha256: str


@dataclass(frozen=True)
class DataRecord:
    form: str
    file: InputFile | None  # None for a DataFrame
    people: int
    # One digest of all the values that the study reads, in any row order. A digest of a single column could be
    # inverted by trying every column with a few rare responses. None in format 1.
    values_digest: str | None = None


@dataclass(frozen=True)
class Record:
    """The settings and the seed are in `Results.study`."""

    versions: dict[str, str]  # this program, Python, and each library that the program requires
    study_file: InputFile | None  # None for a study given as a dict
    data: tuple[DataRecord, ...]


@cache
def get_installed_versions() -> dict[str, str]:
    """Return the versions of this program, Python and each installed dependency, keyed by name."""
    versions = {PROGRAM: "unknown", "python": platform.python_version()}
    with suppress(metadata.PackageNotFoundError):  # a checkout that was never installed
        versions[PROGRAM] = metadata.version(PROGRAM)
        required = [
            re.split(r"[^\w.-]", line)[0] for line in metadata.requires(PROGRAM) or () if "extra ==" not in line
        ]
        for name in sorted(required):
            with suppress(metadata.PackageNotFoundError):
                versions[name] = metadata.version(name)
    return versions


def strip_absolute_paths(study: Study) -> Study:
    """Return `study` with each absolute path cut to its last component: the rest can identify a person or a client."""
    settings = study.model_dump()
    for form in (settings["data"], *settings["forms"].values()):
        form["file"] = _strip_directories(form["file"])
    settings["report"] |= {
        key: _strip_directories(settings["report"][key]) for key in ("logo", "font_files", "text", "templates")
    }
    return Study.model_validate(settings)


def _strip_directories(paths: Any) -> Any:
    if isinstance(paths, dict):
        return {key: _strip_directories(path) for key, path in paths.items()}
    if isinstance(paths, tuple):
        return tuple(map(_strip_directories, paths))
    return PureWindowsPath(paths).name if paths and PureWindowsPath(paths).anchor else paths  # either separator
