"""The [review] table."""

from typing import Annotated, Literal

from pydantic import Field

from fairness.settings.section import Section


class ItemReview(Section):
    """A review panel's decision on one item."""

    decision: Literal["keep", "revise", "drop"]
    """A dropped item stays in `items`, and is left out of every scale. One to revise is still scored."""
    reason: Annotated[str, Field(pattern=r"\S")]
    """The panel's reason, as the chapter prints it."""
