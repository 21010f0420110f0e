"""The names of a report's files, and the manifest that records their hashes."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

RESULTS_FILE = "results.json"
MANIFEST_FILE = "manifest.json"
ASSET_DIRECTORY = "design"  # the report subdirectory with the copies of the publisher's assets
DOCUMENT_NAMES = (
    *(f"{stem}.{suffix}" for stem in ("chapter", "supplement", "methods") for suffix in ("pdf", "html", "docx")),
    "tables.xlsx",
)
RENDERED_PATTERNS = (*DOCUMENT_NAMES, "figures/*.svg")


@dataclass(frozen=True)
class Manifest:
    """The first three fields are required, which distinguishes it from another program's manifest.json."""

    files: dict[str, str]  # the SHA-256 of each output, by its relative path
    redrawn: dict[str, str]  # the outputs that changed after the build, and the release that changed them
    found: tuple[str, ...]  # assets that the user wrote or edited in the report, which are never deleted
    environments: dict[str, str] = field(default_factory=dict)  # by rendered file: a digest of libraries and fonts
    source: str | None = None  # a digest of the study file's relative path, if it determined the directory


def hash_file(path: Path) -> str:
    """Return the SHA-256 hex digest of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_digest(path: Path, digest: str | None) -> bool:
    """Return True if `path` is a file whose SHA-256 is `digest`."""
    return digest is not None and path.is_file() and hash_file(path) == digest


def read_manifest(directory: Path) -> Manifest:
    """Return the manifest in `directory`, or an empty one if it cannot be read."""
    try:
        return TypeAdapter(Manifest).validate_json((directory / MANIFEST_FILE).read_bytes())
    except OSError, ValidationError:
        return Manifest({}, {}, ())


def write_manifest(manifest: Manifest, directory: Path) -> None:
    """Write `manifest` to manifest.json in `directory`."""
    (directory / MANIFEST_FILE).write_bytes(TypeAdapter(Manifest).dump_json(manifest, indent=1) + b"\n")


def has_own_manifest(directory: Path) -> bool:
    """Return True if manifest.json in `directory` has the fields of `Manifest` and no others."""
    try:
        TypeAdapter(Manifest).validate_json((directory / MANIFEST_FILE).read_bytes(), extra="forbid")
    except OSError, ValidationError:
        return False
    return True


def list_files(directory: Path, patterns: Iterable[str] = ("**/*",)) -> list[str]:
    """Return the relative paths of the files in `directory` that match `patterns`, except macOS's `._*` metadata."""
    paths = {path for pattern in patterns for path in directory.glob(pattern) if not path.name.startswith("._")}
    return sorted(path.relative_to(directory).as_posix() for path in paths if path.is_file())


def list_outputs(directory: Path, patterns: Iterable[str]) -> list[str]:
    """Return `list_files` of `directory` and `patterns`, except the backups of a user's files."""
    return [name for name in list_files(directory, patterns) if ".kept-" not in name]


def is_inside(directory: Path, name: str) -> bool:
    """Return True if the untrusted relative path `name` has its parent within `directory`, links resolved."""
    if "\0" in name or ".." in Path(name).parts or not Path(name).name:
        return False
    return (directory / name).parent.resolve().is_relative_to(directory.resolve())


def is_link(path: Path) -> bool:
    """Return True if `path` is a symbolic link or a Windows junction."""
    return path.is_symlink() or path.is_junction()
