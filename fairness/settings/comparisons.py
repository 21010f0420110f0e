"""The [covariates] and [comparisons] tables."""

from typing import Annotated, Literal

from pydantic import Field

from fairness.settings.section import Section
from fairness.settings.values import Filter, Groups, Names, Value


class Covariate(Section):
    """A column that groups are matched on or adjusted for."""

    kind: Literal["category", "number"]
    bands: tuple[float, ...] = ()
    """For a number: the values that start a new band. People are matched within bands."""
    caliper: float | None = Field(default=None, gt=0)
    """For a number: the largest difference within a matched set, instead of bands."""
    shape: Literal["auto", "linear", "spline"] = "auto"
    """For a number in an ANCOVA: a line, a natural cubic spline, or by default a spline where its effect is curved."""
    missing: tuple[Value, ...] | None = None
    """This column's own missing codes, in place of those under [data]."""
    confirm_outliers: bool = False
    """For a number: its extreme values are real."""
    label: str | None = None
    """The name to print."""


class Comparison(Section):
    """A demographic variable whose groups are compared."""

    column: str | Names
    """One column; or several, with a group for each combination of their values, named like "Female, Spanish"."""
    groups: Groups | None = None
    """Each group's values, or its range of numbers; by default, each value in the column is a group."""
    reference: Annotated[str, Field(coerce_numbers_to_str=True)]
    """The group that the others are set against."""
    means: Literal["matched", "adjusted"] = "matched"
    """1:1 matching and ANOVA, or ANCOVA."""
    means_groups: Groups | None = None
    """Another grouping for the mean differences."""
    means_reference: str | None = None
    """The reference group among `means_groups`; by default, `reference`."""
    covariates: tuple[str, ...] | None = None
    """The covariates to use; by default, all but this comparison's own columns."""
    filter: Filter = Field(default_factory=dict)
    """The rows that enter this comparison."""
    forms: Names | None = None
    """The forms on which it is made; by default, all."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if isinstance(self.column, str) else self.column
