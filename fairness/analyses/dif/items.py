"""Each item's result, for one contrast or for all groups at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fairness.analyses.dif import classify
from fairness.analyses.dif.anchored import AnchoredModel
from fairness.analyses.dif.blocks import Block, select_items
from fairness.analyses.dif.effects import FocalEffects
from fairness.analyses.dif.mantel_haenszel import compute_mantel_haenszel
from fairness.analyses.dif.parameters import extract_item_parameters
from fairness.analyses.dif.procedure import ItemTests
from fairness.analyses.dif.uncertainty import round_curve
from fairness.analyses.dif.view import GroupView
from fairness.models.irt.item_fit import compute_item_rmsd
from fairness.models.irt.wald import compute_wald_statistics
from fairness.models.multiple_testing import adjust_p_values
from fairness.results.dif import ChiSquare, ItemCurves, ItemDif


def build_items(
    blocks: Sequence[Block], view: GroupView, contrasts: Sequence[Sequence[FocalEffects]]
) -> tuple[ItemDif, ...]:
    """Return the item results of `blocks` for `view`. `contrasts` are by the view's focal group, and then by block."""
    sample, settings = view.sample, blocks[0].model.settings
    focal = None if view.design == "omnibus" else view.focal[0]
    tests = [_run_follow_up_tests(block.model, focal) for block in blocks]
    p_values = np.concatenate([own.p[block.is_reported] for block, own in zip(blocks, tests, strict=True)])
    names = [item for block in blocks for item in block.reported]
    adjusted = dict(zip(names, adjust_p_values(p_values, settings.adjust).tolist(), strict=True))
    results: dict[str, ItemDif] = {}
    for index, block in enumerate(blocks):
        effects = [by_block[index] for by_block in contrasts]
        items = _build_block_items(block, effects, tests[index], adjusted, view.is_achievement)
        results |= {item.item: item for item in items}
    for trait in dict.fromkeys(block.trait for block in blocks) if focal else ():
        own = select_items(sample, trait.items)
        for item, test in zip(
            own.items, compute_mantel_haenszel(own, view.focal[0], settings.mh_refinement), strict=True
        ):
            results[item] = replace(results[item], mantel_haenszel=test)
    return tuple(results[item] for item in sample.items)


def _run_follow_up_tests(model: AnchoredModel, focal: int | None) -> ItemTests:
    tests_anchors = model.criterion == "consensus"
    tests = model.procedure.run_follow_up_tests(model.settings.screen, model.anchors, focal, tests_anchors)
    assert tests is not None  # the anchored model has been fitted
    return tests


def _build_block_items(
    block: Block, contrasts: list[FocalEffects], follow_up: ItemTests, adjusted: dict[str, float], reports_fit: bool
) -> Iterator[ItemDif]:
    """Return the reported items of `block`, tested jointly over the focal groups of `contrasts`: one, or all."""
    model, tests = block.model, _build_chi_squares(follow_up)
    sample, settings, tests_anchors = model.sample, model.settings, model.criterion == "consensus"
    focal = contrasts[0].focal if len(contrasts) == 1 else None
    screens = _build_chi_squares(model.screening.tests) if model.screening else [None] * len(tests)
    uniform, nonuniform = map(_build_chi_squares, _split_wald_statistics(model, focal))
    groups = [0, *(contrast.focal for contrast in contrasts)]
    parameters = [extract_item_parameters(model.fit, group, sample.groups[group]) for group in groups]

    misfit = np.array([compute_item_rmsd(model.fit, group) for group in groups if reports_fit]).T.tolist()

    def build_item(item: int) -> ItemDif:
        p_adjusted = adjusted[sample.items[item]] if tests[item] else None
        effects = [contrast.effects[item] for contrast in contrasts]
        is_significant = p_adjusted is not None and p_adjusted < settings.alpha
        is_clear_anchor = item in model.anchors and not is_significant and (bool(tests[item]) or not tests_anchors)
        status = "anchor" if is_clear_anchor else classify.classify_item(p_adjusted, effects, settings)
        is_plotted = focal and status in ("flagged", "crossing")
        return ItemDif(
            item=sample.items[item],
            categories=int(sample.categories[item]),
            status=status,
            screen=screens[item],
            test=tests[item],
            p_adjusted=p_adjusted,
            nonuniform=nonuniform[item],
            uniform=uniform[item],
            kind=classify.classify_dif_kind(uniform[item], nonuniform[item], settings.alpha)
            if is_significant
            else None,
            effect=max(effects, key=lambda effect: abs(effect.essd)),
            parameters=tuple(group_parameters[item] for group_parameters in parameters),
            curves=ItemCurves(*map(round_curve, contrasts[0].curves[:, item])) if is_plotted else None,
            rmsd=tuple(misfit[item]) if reports_fit else (),
        )

    return map(build_item, np.flatnonzero(block.is_reported).tolist())


def _split_wald_statistics(model: AnchoredModel, focal: int | None) -> tuple[ItemTests, ItemTests]:
    """Split each Wald statistic into the test of the other parameters given equal slopes, and that of the slope."""
    item_model, design_df = model.fit.item_model, model.fit.design_df
    others, groups = model.procedure.get_non_anchors(model.anchors), model.procedure.get_focal_indices(focal)
    total, slope = np.full((2, item_model.item_count), np.nan)
    total[others], slope[others] = compute_wald_statistics(model.fit, others, groups)
    slope_df = np.full(item_model.item_count, 0 if item_model.shared_slope else len(groups))
    uniform = ItemTests(np.maximum(total - slope, 0), item_model.parameter_counts * len(groups) - slope_df, design_df)
    return uniform, ItemTests(np.where(slope_df, slope, np.nan), slope_df, design_df)


def _build_chi_squares(tests: ItemTests) -> list[ChiSquare | None]:
    rows = zip(tests.chisq.tolist(), tests.df.tolist(), tests.p.tolist(), strict=True)
    return [ChiSquare(*row) if exists else None for row, exists in zip(rows, np.isfinite(tests.chisq), strict=True)]
