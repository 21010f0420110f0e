"""ETSSD under other defensible anchors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from fairness.analyses.dif.anchored import AnchoredModel
from fairness.analyses.dif.anchors import PublishedCriterion, select_published_anchors
from fairness.analyses.dif.procedure import Anchors
from fairness.analyses.dif.uncertainty import DtfContrast
from fairness.analyses.dtf.total import LinkedBlock
from fairness.models.irt.calibration import IrtFit
from fairness.models.irt.effects import compute_score_differences, estimate_trait_scores
from fairness.models.irt.refits import refit_with_constraints
from fairness.models.irt.relinking import compute_prior_centre, extract_item_differences
from fairness.models.linking.consensus import find_other_cluster
from fairness.results.dif import DifResult
from fairness.results.dtf import AnchorAlternative, AnchorSource

SWAP_COUNT = 3


@dataclass(frozen=True)
class AlternativeFit:
    source: AnchorSource
    anchors: Anchors
    group_parameters: np.ndarray | None  # None if the fit failed


def fit_alternatives(model: AnchoredModel) -> list[AlternativeFit]:
    """Refit `model` with each distinct alternative anchor set. The consensus has its uncertainty in the intervals."""
    if model.criterion == "consensus":
        return []
    sources: dict[Anchors, AnchorSource] = {}
    for anchors, source in (*_select_by_other_criteria(model), *_generate_swaps(model)):
        if anchors and anchors != model.anchors:
            sources.setdefault(anchors, source)
    return _refit_anchor_sets(model, sources)


def find_other_links(linked: Sequence[LinkedBlock], total: DtfContrast, dif: DifResult) -> Iterator[AnchorAlternative]:
    """Yield the ETSSD of `total` with a trait of `linked` anchored on items that differ alike in `dif`."""
    statuses = {item.item: item.status for item in dif.items}
    for each in (each for each in linked if each.block.is_primary):
        model = each.block.model
        own = [statuses[item] for item in model.sample.items]
        if "flagged" not in own:
            continue
        masks = np.isin(own, "flagged"), np.isin(own, ("flagged", "negligible", "crossing"))
        centre = compute_prior_centre(model.fit, total.focal, model.related_means)
        anchors = tuple(
            find_other_cluster(extract_item_differences(model.fit, total.focal)[0], *masks, centre).tolist()
        )
        fits = _refit_anchor_sets(model, {anchors: "other_link"} if anchors else {})
        for other in compute_alternative_effects(model, fits, total.focal):
            block, whole = each.contrast.estimate, total.estimate
            trait_sd = sum(x.contrast.estimate.sd[-1] for x in linked if x.block.trait == each.block.trait)
            change = (other.etssd - block.standardised[-1]) * trait_sd / whole.sd[-1]
            yield replace(other, etssd=float(whole.standardised[-1] + change))


def _refit_anchor_sets(model: AnchoredModel, sources: dict[Anchors, AnchorSource]) -> list[AlternativeFit]:
    if not sources:
        return []
    constraints = np.array([model.procedure.build_constraints(anchors) for anchors in sources])
    solutions = refit_with_constraints(model.fit, constraints)
    return list(map(AlternativeFit, sources.values(), sources, solutions, strict=True))


def compute_alternative_effects(
    model: AnchoredModel, alternatives: list[AlternativeFit], focal: int
) -> tuple[AnchorAlternative, ...]:
    """Return the ETSSD of group `focal` of `model` under each of the `alternatives` that was fitted."""
    return tuple(
        AnchorAlternative(
            other.source, model.get_item_names(other.anchors), compute_etssd(model.fit, focal, parameters)
        )
        for other in alternatives
        if (parameters := other.group_parameters) is not None
    )


def compute_etssd(fit: IrtFit, focal: int, parameters: np.ndarray) -> float:
    """Return the ETSSD of group `focal` at `parameters` (groups, size + 2) near those of `fit`."""
    traits = estimate_trait_scores(fit, focal, parameters).bin_scores()
    return float(compute_score_differences(fit.item_model, parameters, focal, traits).standardised[-1])


def _select_by_other_criteria(model: AnchoredModel) -> Iterator[tuple[Anchors, AnchorSource]]:
    if model.screening:
        for criterion in get_args(PublishedCriterion):
            selection = select_published_anchors(
                model.screening, criterion, model.anchor_count, model.settings.screen_alpha
            )
            yield selection.anchors, criterion


def _generate_swaps(model: AnchoredModel) -> Iterator[tuple[Anchors, AnchorSource]]:
    """Each third of the anchors is replaced in turn by the next-best candidates, or is left out if there are none."""
    anchors = model.selection.ranking[: len(model.anchors)]
    subset_count = min(SWAP_COUNT, len(anchors))
    replacements = _list_replacements(model)
    for swap in range(SWAP_COUNT):
        removed = anchors[swap % subset_count :: subset_count]
        added = replacements[swap // subset_count :][: len(removed)]
        yield tuple(sorted({*anchors, *added} - {*removed})), "swap" if added else "left_out"


def _list_replacements(model: AnchoredModel) -> list[int]:
    """The next-best items that passed the screen.

    When a single anchor is all that passed, the screen has not shown that the others are the biased ones: it is then
    replaced by the items with the next smallest statistics, though never by the one with the largest.
    """
    if model.screening is None:
        return []
    tests, ranking = model.screening.tests, model.selection.ranking
    passed = [item for item in ranking[len(model.anchors) :] if tests.p[item] >= model.settings.screen_alpha]
    if passed or len(model.anchors) > 1:
        return passed
    by_statistic = select_published_anchors(model.screening, "min_chisq", 1).ranking
    return [item for item in by_statistic if item not in model.anchors][:-1]
