"""A scale with structure as blocks of items, each of which measures one trait and holds no dependent pair."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from fairness.analyses.dif.anchored import AnchoredModel, fit_anchored_model, reselect_anchors
from fairness.models.irt.constraints import MEAN
from fairness.results.dif import Untestable
from fairness.results.structure import MINIMUM_FACET_SIZE, ItemGroup, ScaleStructure, merge_small_traits
from fairness.settings.dif import DifSettings
from fairness.study.samples import ModelSample

MINIMUM_BLOCK_SIZE = 5  # items that must remain for the members of a pair to be calibrated apart
MINIMUM_GUESSED_FACET_SIZE = 8


@dataclass(frozen=True)
class Block:
    """One calibration. Each item of a scale is reported by exactly one block, and may help to link others."""

    trait: ItemGroup
    model: AnchoredModel
    is_reported: np.ndarray  # (items of `model`,)
    is_primary: bool = True  # the first block of its trait

    @property
    def reported(self) -> tuple[str, ...]:
        return self.model.get_item_names(tuple(np.flatnonzero(self.is_reported)))


def fit_blocks(sample: ModelSample, structure: ScaleStructure, settings: DifSettings) -> list[Block] | Untestable:
    """Return the blocks of `sample` with `structure` under `settings`, or the reason why it has no model.

    The published criteria and given anchors take a scale as one block, and so does a scale with a block that fails.
    """
    plan = list(_plan_blocks(structure, _get_minimum_trait_size(sample, structure)))
    if plan[1:] and settings.criterion == "consensus" and not settings.anchors.get(sample.place.scale):
        blocks = [
            Block(trait, model, np.isin(model.sample.items, reported), reported == items)
            for trait, items, reported in plan
            if isinstance(model := fit_anchored_model(select_items(sample, items), settings), AnchoredModel)
        ]
        if len(blocks) == len(plan):
            return [_share_link_evidence(block, blocks) for block in blocks]
    model = fit_anchored_model(sample, settings)
    if not isinstance(model, AnchoredModel):
        return model
    return [Block(ItemGroup(sample.place.scale, sample.items), model, np.ones(len(sample.items), dtype=bool))]


def _share_link_evidence(block: Block, blocks: list[Block]) -> Block:
    """A short block can have two links that fit alike. The groups' means on the other traits weigh between them."""
    others = [x.model.fit.group_parameters[:, MEAN] for x in blocks if x.is_primary and x.trait != block.trait]
    return replace(block, model=reselect_anchors(block.model, np.median(others, axis=0))) if others else block


def select_items(sample: ModelSample, items: tuple[str, ...]) -> ModelSample:
    """Return `sample` with only `items`, and the respondents who answered one of them."""
    if set(items) == set(sample.items):
        return sample
    indices = np.flatnonzero(np.isin(sample.items, items)).tolist()
    return replace(sample.select_columns(indices), factors={sample.place.scale: tuple(range(len(indices)))})


def _get_minimum_trait_size(sample: ModelSample, structure: ScaleStructure) -> int:
    """A few items that can be guessed, such as those of one passage, cannot link the groups by themselves."""
    has_guessed_facets = sample.model == "3pl" and any(trait.is_facet for trait in structure.traits)
    return MINIMUM_GUESSED_FACET_SIZE if has_guessed_facets else MINIMUM_FACET_SIZE


def _plan_blocks(
    structure: ScaleStructure, minimum_trait_size: int
) -> Iterator[tuple[ItemGroup, tuple[str, ...], tuple[str, ...]]]:
    """Yield each block's trait, items and reported items. The pairs are coloured greedily, one block to a colour."""
    pairs = {frozenset(items) for items in structure.dependent if len(items) == 2}
    for trait in merge_small_traits(list(structure.traits), minimum_trait_size):
        colours: dict[str, int] = {}
        for item in trait.items:
            used = {colour for other, colour in colours.items() if {item, other} in pairs}
            colours[item] = next(colour for colour in count() if colour not in used)
        classes = [tuple(x for x in trait.items if colours[x] == colour) for colour in range(max(colours.values()) + 1)]
        blocks = [
            tuple(x for x in trait.items if x in own or (x in classes[0] and all({x, y} not in pairs for y in own)))
            for own in classes
        ]
        if min(map(len, blocks)) < MINIMUM_BLOCK_SIZE:
            blocks = classes = [trait.items]
        yield from ((trait, items, reported) for items, reported in zip(blocks, classes, strict=True))
