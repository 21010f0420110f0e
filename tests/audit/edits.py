"""Helpers that modify a report or its inputs."""

import json
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from fairness.execution.manifest import hash_file


def replace_text(file, old, new):
    text = Path(file).read_text("utf-8")
    assert old in text
    Path(file).write_text(text.replace(old, new, 1), "utf-8", newline="\n")


def set_cell(file, row, column, value):
    table = pd.read_csv(file, dtype=str, keep_default_na=False)
    assert table.loc[row, column] != value
    table.loc[row, column] = value
    table.to_csv(file, index=False, lineterminator="\n")


@contextmanager
def edit_json(file):
    content = json.loads(Path(file).read_bytes())
    yield content
    Path(file).write_text(json.dumps(content))


def rehash_manifest(report="report"):
    """Recompute the hashes in the manifest of `report` from the current files."""
    with edit_json(Path(report, "manifest.json")) as manifest:
        manifest["files"] = {name: hash_file(Path(report, name)) for name in manifest["files"]}


def hash_files(directory):
    return {
        path.relative_to(directory).as_posix(): hash_file(path) for path in Path(directory).rglob("*") if path.is_file()
    }


def get_differences(audit, name):
    return next(check.differences for check in audit.checks if check.name == name)
