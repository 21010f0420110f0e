"""Publishes a report's files from a staging directory, preserving any file that the user wrote or edited."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from fairness.errors import InputError
from fairness.execution.manifest import (
    ASSET_DIRECTORY,
    MANIFEST_FILE,
    RESULTS_FILE,
    Manifest,
    has_digest,
    has_own_manifest,
    hash_file,
    is_link,
    list_files,
    list_outputs,
    read_manifest,
    write_manifest,
)
from fairness.execution.transaction import STAGING_DIRECTORY, Move, apply_moves, lock_directory
from fairness.execution.user_files import find_backup_path
from fairness.results.record import PROGRAM, get_installed_versions

NEW_FILES, OLD_FILES = f"{STAGING_DIRECTORY}/new", f"{STAGING_DIRECTORY}/old"


@dataclass
class Staging:
    path: Path  # the temporary directory to write to
    environments: dict[str, str] = field(default_factory=dict)  # the caller sets these two for the manifest
    source: str | None = None
    messages: list[str] = field(default_factory=list)  # for the user, after publication


@contextmanager
def stage_directory(directory: Path, *, new_results: bool, output_patterns: Collection[str] = ()) -> Iterator[Staging]:
    """Lock `directory`, and publish all the staged files to it if the block succeeds, or else none.

    With `new_results`, the previous run's other files are removed, since their numbers are stale. If its manifest is
    lost, they are found by `output_patterns`.
    """
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with lock_directory(directory):
            staging = Staging(directory / NEW_FILES)
            staging.path.parent.mkdir()
            staging.path.mkdir()
            yield staging
            _publish_files(staging, directory, new_results, output_patterns)
    except OSError as error:
        raise InputError(
            f'Cannot write to "{directory}": {error}. Is it read-only, or is a file open in another program?'
        ) from None


def _publish_files(staging: Staging, directory: Path, new_results: bool, output_patterns: Collection[str]) -> None:
    previous = read_manifest(directory)
    written = {name: hash_file(staging.path / name) for name in list_files(staging.path)}
    stale = _list_stale_files(directory, previous, output_patterns) if new_results else set()
    write_manifest(_build_manifest(staging, directory, previous, written, new_results), staging.path)
    written[MANIFEST_FILE] = hash_file(staging.path / MANIFEST_FILE)
    moves = []
    for name in sorted({_find_obstacle(directory, name) for name in (*written, *stale)}):
        if not (directory / name).exists(follow_symlinks=False):
            continue
        if _is_disposable(directory, name, previous, written):
            moves.append(Move(name, f"{OLD_FILES}/{name}"))
        else:
            backup = find_backup_path(directory / name)
            moves.append(Move(name, backup.relative_to(directory).as_posix()))
            staging.messages.append(f"{name} was not as this program left it, so it is kept as {backup.name}.")
    moves += [Move(f"{NEW_FILES}/{name}", name, digest) for name, digest in written.items()]
    apply_moves(directory, moves)


def _list_stale_files(directory: Path, previous: Manifest, output_patterns: Collection[str]) -> set[str]:
    """Return the existing outputs of the previous run. The manifest's names are untrusted, and may point outside."""
    names = {name for name in previous.files if not Path(name).anchor and ".." not in Path(name).parts}
    if RESULTS_FILE not in names and (directory / RESULTS_FILE).exists():
        names.update(list_outputs(directory, output_patterns))
    names.difference_update(name for name in previous.found if _is_asset(name))
    return {name for name in names if (directory / name).is_file()}


def _is_asset(name: str) -> bool:
    return name.startswith(f"{ASSET_DIRECTORY}/")


def _find_obstacle(directory: Path, name: str) -> str:
    """Return the first parent of `name` that is a link or a file, and else `name`: nothing is written behind a link."""
    for parent in reversed(Path(name).parents[:-1]):
        path = directory / parent
        if is_link(path) or path.is_file():
            return parent.as_posix()
    return name


def _is_disposable(directory: Path, name: str, previous: Manifest, written: dict[str, str]) -> bool:
    """Return True if deleting the file `name` loses nothing that a user wrote."""
    if name == MANIFEST_FILE:
        return has_own_manifest(directory)
    path = directory / name
    is_unedited = name not in previous.found and has_digest(path, previous.files.get(name))
    return is_unedited or has_digest(path, written.get(name))


def _build_manifest(
    staging: Staging, directory: Path, previous: Manifest, written: dict[str, str], new_results: bool
) -> Manifest:
    changed = [name for name, digest in written.items() if previous.files.get(name) != digest]
    # An asset that is already in the report with its new content was written there by the user.
    assets = filter(_is_asset, (*changed, *previous.found))
    found = {name for name in assets if has_digest(directory / name, written.get(name))}
    if new_results:
        return Manifest(written.copy(), {}, tuple(sorted(found)), staging.environments, staging.source)
    found.update(previous.found - written.keys())
    redrawn = previous.redrawn | dict.fromkeys(changed, get_installed_versions()[PROGRAM])
    return Manifest(
        files=dict(sorted((previous.files | written).items())),
        redrawn=dict(sorted(redrawn.items())),
        found=tuple(sorted(found)),
        environments=previous.environments | staging.environments,
        source=previous.source,
    )
