"""How precisely an achievement test measures in each group."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CutError:
    cut: float
    standard_error: float | None  # in the scale's metric; None where the group's expected score never reaches the cut


@dataclass(frozen=True)
class GroupPrecision:
    group: str
    reliability: float | None  # Cronbach's α, for the number of items that a respondent answers
    standard_error: float | None  # in the scale's metric; None where scores do not rise with the raw score
    cuts: tuple[CutError, ...] = ()
