"""Collects problems, so that the user sees all of them at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from fairness.errors import InputError


class Problems:
    def __init__(self) -> None:
        self.messages: list[str] = []

    def add_messages(self, *problems: str) -> None:
        """Append each of `problems` that is not already recorded."""
        self.messages.extend(problem for problem in problems if problem not in self.messages)

    @contextmanager
    def collect_errors(self, prefix: str = "") -> Iterator[None]:
        """Suppress an InputError raised in the block, and record its messages with `prefix`."""
        try:
            yield
        except InputError as error:
            self.add_messages(*(prefix + problem for problem in error.problems))

    def raise_any(self) -> None:
        """Raise one InputError with all recorded messages, if there are any."""
        if self.messages:
            raise InputError(*self.messages)
