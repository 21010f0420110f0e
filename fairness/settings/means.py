"""The [means] table."""

from typing import Literal

from pydantic import Field

from fairness.settings.section import Section


class MeansSettings(Section):
    """Mean differences."""

    alpha: float = Field(default=0.01, gt=0, lt=0.5)
    """A smaller p is significant."""
    groups: Literal["pairs", "together"] = "pairs"
    """Match each focal group with the reference, or draw one matched set across all groups."""
    draws: int = Field(default=500, ge=1, le=100_000)
    """The matched samples that are drawn. The verdict comes from all of them."""
    draw: Literal["typical", "first"] = "typical"
    """Print the matched sample that is most typical of the draws, or one random sample with its own verdict."""
    refine_matching: bool = True
    """Match more closely on a number that its bands or caliper leave unbalanced."""
    rounding: bool = True
    """Round groups' means, SDs and shares, so that subtracting them gives no respondent's value."""
