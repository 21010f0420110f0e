"""The exception for invalid user input."""


class InputError(Exception):
    """One or more input errors. Each message gives the location, the value and the remedy."""

    @property
    def problems(self) -> tuple[str, ...]:
        """The error messages."""
        return self.args

    def __str__(self) -> str:
        return "\n\n".join(self.problems)
