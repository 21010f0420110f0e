"""Choosing the anchors and fitting the anchored model: the basis of both DIF and DTF."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from fairness.analyses.dif.anchors import AnchorSelection, get_anchor_count, select_published_anchors
from fairness.analyses.dif.procedure import Anchors, DifProcedure, Screening
from fairness.analyses.dif.robust import compute_pair_posteriors, select_robust_anchors
from fairness.analyses.model_choice import build_item_model, get_model_name
from fairness.models.irt.calibration import IrtFit
from fairness.models.irt.relinking import compute_prior_centre, extract_item_differences
from fairness.models.linking.consensus import select_consensus_anchors
from fairness.models.linking.purity import LinkingPosterior
from fairness.results.dif import Anchoring, Untestable
from fairness.settings.dif import Criterion, DifSettings
from fairness.study.samples import ModelSample

CONSENSUS_ROUNDS = 2


@dataclass(frozen=True)
class AnchoredModel:
    sample: ModelSample
    settings: DifSettings
    procedure: DifProcedure
    screening: Screening | None  # None with given or consensus anchors
    selection: AnchorSelection
    fit: IrtFit
    criterion: Criterion | Literal["given"]
    related_means: np.ndarray | None = None  # (groups,) on the scale's other traits, which inform the consensus

    @property
    def anchors(self) -> Anchors:
        return self.selection.anchors

    @property
    def anchor_count(self) -> int:
        return get_anchor_count(len(self.sample.items), self.settings.share, self.settings.count)

    def get_item_names(self, indices: Anchors) -> tuple[str, ...]:
        """Return the names of the items at `indices`."""
        return tuple(self.sample.items[index] for index in indices)

    def describe_anchoring(self) -> Anchoring:
        """Return the anchors and the method that selected them."""
        fallback = self.selection.fallback
        has_target = self.criterion != "given" and (self.criterion != "nonsig" or fallback is not None)
        target_count = self.anchor_count if has_target else None
        return Anchoring(
            self.get_item_names(self.anchors), self.settings.screen, self.criterion, target_count, fallback
        )


@dataclass(frozen=True)
class AnchorSelector:
    """Chooses one scale's anchors by any criterion."""

    procedure: DifProcedure
    related_means: np.ndarray | None = None

    @cached_property
    def _pair_posteriors(self) -> list[LinkingPosterior] | None:
        return compute_pair_posteriors(self.procedure)

    def select_anchors(self, settings: DifSettings) -> AnchorSelection | None:
        """Select anchors by the criterion in `settings`; None if a model that it needs has no proper maximum."""
        target_count = get_anchor_count(self.procedure.item_model.item_count, settings.share, settings.count)
        if settings.criterion == "consensus":
            return self._select_by_consensus(max(target_count, 2))  # each anchor is tested against the others
        if (screening := self.procedure.screen_items(settings.screen)) is None:
            return None
        if settings.criterion != "robust":
            return select_published_anchors(screening, settings.criterion, target_count, settings.screen_alpha)
        if self._pair_posteriors is None:
            selection = select_published_anchors(screening, "nonsig_max_a", target_count, settings.screen_alpha)
            return replace(selection, fallback="robust_failed")
        return select_robust_anchors(self._pair_posteriors, target_count, np.isfinite(screening.tests.chisq))

    def _select_by_consensus(self, anchor_count: int) -> AnchorSelection | None:
        """Start from the model with all items equal, and select again from each anchored model that can be fitted."""
        fit, selection = self.procedure.fit_model(self.procedure.all_items), None
        for _ in range(CONSENSUS_ROUNDS):
            if fit is None:
                break
            differences = [extract_item_differences(fit, focal)[0] for focal in range(1, len(fit.groups))]
            centres = [compute_prior_centre(fit, focal, self.related_means) for focal in range(1, len(fit.groups))]
            anchors = tuple(select_consensus_anchors(differences, anchor_count, centres).tolist())
            if fit := self.procedure.fit_model(anchors):
                selection = AnchorSelection(anchors, anchors)
        return selection


def fit_anchored_model(sample: ModelSample, settings: DifSettings) -> AnchoredModel | Untestable:
    """Return the anchored model of `sample` under `settings`, or the reason why there is none."""
    if sample.skip_reason:
        return sample.skip_reason
    procedure = DifProcedure(sample.codes, build_item_model(sample, get_model_name(sample)), sample.designs)
    criterion: Criterion | Literal["given"] = settings.criterion
    if given := settings.anchors.get(sample.place.scale):
        anchors = tuple(index for index, item in enumerate(sample.items) if item in given)
        criterion, selection = "given", AnchorSelection(anchors, anchors)
    elif (selected := AnchorSelector(procedure).select_anchors(settings)) is None:
        return "fit_failed"
    else:
        selection = selected
    screening = None if criterion in ("given", "consensus") else procedure.screen_items(settings.screen)
    if not selection.anchors:
        return "no_anchors"
    if selection.anchors == procedure.all_items:  # the given anchors left out only items that were dropped
        return "only_anchors"
    fit = procedure.fit_model(selection.anchors)
    return AnchoredModel(sample, settings, procedure, screening, selection, fit, criterion) if fit else "fit_failed"


def reselect_anchors(model: AnchoredModel, related_means: np.ndarray) -> AnchoredModel:
    """Return the consensus `model` with the anchors that it has given `related_means`, if their model can be fitted."""
    selection = AnchorSelector(model.procedure, related_means).select_anchors(model.settings)
    if selection and (fit := model.procedure.fit_model(selection.anchors)):
        model = replace(model, selection=selection, fit=fit)
    return replace(model, related_means=related_means)
