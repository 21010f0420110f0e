"""The respondents that an analysis keeps, and the first cause for which each other one was excluded."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from fairness.results.samples import Count
from fairness.sampling_design import mark_substantial_by_group
from fairness.study.coding.form import CodedForm
from fairness.study.coding.groups import Grouping
from fairness.study.readers.table import UNDECLARED
from fairness.study.samples import MISSING


@dataclass
class RespondentLedger:
    kept: np.ndarray  # (respondents,) mask
    lost: tuple[Count, ...] = ()

    @classmethod
    def from_comparison(cls, form: CodedForm, name: str, sample: Literal["models", "means", "all"]) -> Self:
        """Return the ledger that keeps those in `sample` of `form` who are in a group of the comparison `name`."""
        comparison = form.comparisons[name]
        ledger = cls(np.ones(len(form.rows), dtype=bool))
        if sample == "models":
            ledger.apply_mask(form.in_models, "Not in the sample for the models")
        elif sample == "means":
            ledger.apply_mask(form.in_means, "Not in the normative sample")
        group = (comparison.means if sample == "means" else comparison.models).group
        ledger.apply_mask(comparison.filter_mask, "Outside the comparison's filter")
        ledger.apply_mask(group != MISSING, "Group not recorded")
        ledger.apply_mask(group != UNDECLARED, "In none of the groups")
        return ledger

    def apply_mask(self, mask: np.ndarray, cause: str) -> None:
        """Exclude, for `cause`, the respondents outside the (respondents,) `mask`."""
        self.record_loss(int((self.kept & ~mask).sum()), cause)
        self.kept = self.kept & mask

    def record_loss(self, count: int, cause: str) -> None:
        """Record that `count` respondents were excluded for `cause`."""
        if count:
            self.lost += (Count(cause, count),)


def list_group_members(
    form: CodedForm, grouping: Grouping, mask: np.ndarray, groups: Iterable[int]
) -> dict[str, np.ndarray]:
    """Return, by name of each of `groups` in `grouping`, its members within `mask`, as indices into `form.order`.

    The checks that take these count respondents, so those of negligible weight are left out.
    """
    ordered = np.where(mask, grouping.group, MISSING)[form.order]
    if not form.design.is_simple:
        ordered[~mark_substantial_by_group(form.design.select_rows(form.order), ordered)] = MISSING
    return {grouping.names[group]: np.flatnonzero(ordered == group) for group in groups}
