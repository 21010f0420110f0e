"""The groups that one result is about, out of those that were calibrated together."""

from dataclasses import dataclass, replace
from typing import Literal

from fairness.results.common import ALL_GROUPS, Place
from fairness.results.dif import ModelReason
from fairness.study.samples import ModelSample


@dataclass(frozen=True)
class GroupView:
    sample: ModelSample
    design: Literal["pair", "omnibus", "contrast"]
    focal: tuple[int, ...]  # indices into the sample's groups
    model_reason: ModelReason = "default"

    @property
    def is_achievement(self) -> bool:
        """True if the result has item fit and each group's precision, which such a test's manual prints."""
        is_rating = self.model_reason == "default" or (self.model_reason, self.sample.model) == ("declared", "graded")
        return self.design != "omnibus" and (not is_rating or bool(self.sample.options_by_item))

    @property
    def place(self) -> Place:
        return replace(self.sample.place, focal=ALL_GROUPS if self.design == "omnibus" else self.groups[1])

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(self.sample.groups[group] for group in (0, *self.focal))

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.sample.sizes[group] for group in (0, *self.focal))


def list_group_views(sample: ModelSample, model_reason: ModelReason = "default") -> list[GroupView]:
    """Return the one pair of `sample`, or its omnibus view followed by each contrast."""
    focal = tuple(range(1, len(sample.groups)))
    if len(focal) == 1:
        return [GroupView(sample, "pair", focal, model_reason)]
    contrasts = (GroupView(sample, "contrast", (group,), model_reason) for group in focal)
    return [GroupView(sample, "omnibus", focal, model_reason), *contrasts]
