"""A progress bar on standard error, drawn only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import Progress


@contextmanager
def show_progress(description: str, measured: bool = True) -> Iterator[Callable[[float], None]]:
    """Show `description`, and yield a callback that takes the completed fraction. Unless `measured`, the bar pulses."""
    if not sys.stderr.isatty():
        yield lambda fraction: None
        return
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=1 if measured else None)
        yield lambda fraction: bar.update(task, completed=fraction)
