"""The DIF results of an anchored model."""

from collections.abc import Sequence
from dataclasses import replace

from fairness.analyses.dif import classify
from fairness.analyses.dif.anchored import AnchoredModel
from fairness.analyses.dif.blocks import MINIMUM_BLOCK_SIZE, Block
from fairness.analyses.dif.diagnostics import diagnose_dif, diagnose_untestable
from fairness.analyses.dif.effects import FocalEffects
from fairness.analyses.dif.items import build_items
from fairness.analyses.dif.parameters import average_traits, extract_trait
from fairness.analyses.dif.view import GroupView
from fairness.analyses.model_choice import get_model_name
from fairness.results.dif import Calibration, DifResult, ItemDif, ProvisionalReason, Untestable
lazy from fairness.analyses.dif.precision import compute_precision


def build_dif_result(
    blocks: Sequence[Block], view: GroupView, contrasts: Sequence[Sequence[FocalEffects]]
) -> DifResult:
    """Return the result of `blocks` for `view`. `contrasts` are by the view's focal group, and then by block."""
    model, items = blocks[0].model, build_items(blocks, view, contrasts)
    calibrations = tuple(_describe_block(block, view) for block in blocks)
    anchors = {item for each in calibrations for item in each.anchors if item in each.reported}
    provisional = _find_provisional_reason(blocks, items)
    verdict, reason = classify.decide_dif_verdict(items, provisional)
    return DifResult(
        place=view.place,
        groups=view.groups,
        sizes=view.sizes,
        verdict=verdict,
        reason=reason,
        design=view.design,
        anchoring=replace(model.describe_anchoring(), items=tuple(x for x in view.sample.items if x in anchors)),
        items=items,
        traits=average_traits(calibrations),
        calibrations=calibrations if blocks[1:] else (),
        log_likelihood=None if blocks[1:] else model.fit.log_likelihood,
        provisional=provisional,
        design_df=None if model.fit.is_simple else model.fit.design_df,
        model=get_model_name(view.sample),
        model_reason=view.model_reason,
        precision=tuple(compute_precision(view.sample, blocks, g) for g in (0, *view.focal) if view.is_achievement),
        dropped=model.sample.dropped,
        notices=tuple(diagnose_dif(blocks, view, items, provisional)),
    )


def build_untestable_dif(view: GroupView, reason: Untestable) -> DifResult:
    """Return the result of `view`, which has no anchored model for `reason`."""
    sample, notices = view.sample, tuple(diagnose_untestable(view, reason))
    items = tuple(ItemDif(item, int(k), "not_tested") for item, k in zip(sample.items, sample.categories, strict=True))
    header = (view.place, view.groups, view.sizes)
    return DifResult(*header, "not_testable", reason, view.design, items=items, dropped=sample.dropped, notices=notices)


def _describe_block(block: Block, view: GroupView) -> Calibration:
    model = block.model
    traits = tuple(extract_trait(model.fit, focal, model.sample.groups[focal]) for focal in view.focal)
    return Calibration(
        block.trait.name, model.sample.items, block.reported, model.get_item_names(model.anchors), traits
    )


def _rests_on_copies(model: AnchoredModel) -> bool:
    """In a model too short to calibrate them apart, two near copies are a majority by themselves."""
    is_extreme = model.fit.item_model.find_extreme_slopes(model.fit.group_parameters)
    return len(is_extreme) <= MINIMUM_BLOCK_SIZE and bool(is_extreme[list(model.anchors)].any())


def _find_provisional_reason(blocks: Sequence[Block], items: tuple[ItemDif, ...]) -> ProvisionalReason | None:
    model = blocks[0].model
    if model.criterion == "consensus":  # its intervals hold the uncertainty of the link
        return "extreme_slope" if any(_rests_on_copies(block.model) for block in blocks) else None
    if model.screening and (model.screening.tests.p[list(model.anchors)] < model.settings.screen_alpha).any():
        return "anchors_significant"
    if model.criterion == "given" and any(classify.is_class_c(items[index]) for index in model.anchors):
        return "given_anchor_differs"
    if 2 * sum(item.status == "flagged" for item in items) >= len(items):
        return "most_items_flagged"
    return "extreme_slope" if model.fit.item_model.find_extreme_slopes(model.fit.group_parameters).any() else None
