"""Backups of files that a user may have edited, and the single files that are written outside a report."""

from itertools import count
from pathlib import Path

from fairness.errors import InputError


def find_backup_path(path: Path) -> Path:
    """Return the first unused path of the form NAME.kept-1.EXT beside `path`."""
    candidates = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
    return next(candidate for candidate in candidates if not candidate.exists(follow_symlinks=False))


def check_external_file(path: Path, report_directory: Path, prefix: str) -> None:
    """Raise InputError unless `path` is outside `report_directory` and is new, empty or starts with `prefix`."""
    if path.resolve().is_relative_to(report_directory.resolve()):
        raise InputError(f'"{path}" is inside the report "{report_directory}". Name a file outside it.')
    if not path.parent.is_dir():
        raise InputError(f'"{path}" cannot be written: there is no directory "{path.parent}".')
    if path.exists():
        with path.open("rb") as file:
            if file.read(len(prefix)) not in (b"", prefix.encode()):
                raise InputError(f'"{path}" exists and holds something else. Name another file.')


def write_external_file(path: Path, text: str) -> list[str]:
    """Write `text` to `path`. A file with other content may be annotated: back it up, and return a message."""
    content, messages = text.encode(), []
    if path.is_file() and path.read_bytes() not in (b"", content):
        backup = path.resolve().rename(find_backup_path(path.resolve()))
        messages.append(f"The earlier {path.name} is kept as {backup.name}.")
    path.write_bytes(content)
    return messages
