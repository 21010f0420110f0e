"""The model that decides a verdict: the declared one, corrected for any guessing and adjusted where it fits badly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fairness.analyses.dif.blocks import select_items
from fairness.analyses.invariance import rules
from fairness.analyses.invariance.models import InvarianceModels
from fairness.analyses.invariance.steps import StepTester, TestedStep
from fairness.analyses.model_choice import resolve_item_model
from fairness.analyses.polychorics import compute_sample_statistics
from fairness.analyses.structure import AdjustedStructure, StructureSearch, build_cfa_structure
from fairness.models.cfa.statistics import GroupStatistics
from fairness.results.invariance import Step
from fairness.results.structure import Adjustment, ScaleStructure
from fairness.settings.invariance import InvarianceSettings
from fairness.study.samples import ModelSample


@dataclass(frozen=True)
class TestedModel:
    adjusted: AdjustedStructure
    tester: StepTester
    tested: list[TestedStep]

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(each.step for each in self.tested)


def fit_deciding_model(
    sample: ModelSample, groups: Sequence[GroupStatistics], settings: InvarianceSettings
) -> tuple[TestedModel, tuple[Step, ...]]:
    """Return the deciding model of `sample` and `groups` under `settings`, and any declared steps that it replaces."""
    asymptotes = _estimate_asymptotes(sample, settings)
    if not asymptotes.any():
        return _fit_adjusted_model(sample, groups, settings)
    # The copies take the large sampling covariances with them, before those of the corrected statistics are computed.
    declared_steps = _run_steps(sample, list(map(replace, groups)), settings, AdjustedStructure(sample.structure)).steps
    corrected, _ = _fit_adjusted_model(sample, compute_sample_statistics(sample, asymptotes), settings, declared_steps)
    return corrected, declared_steps


def _estimate_asymptotes(sample: ModelSample, settings: InvarianceSettings) -> np.ndarray:
    """Return the (items,) lower asymptotes of `sample`, from the item response model of each of its scales.

    Without `settings.adjust`, only a declared model or an answer key gives any.
    """
    asymptotes = np.zeros(len(sample.items))
    for scale in sample.scale_factors:
        _, choice = resolve_item_model(select_items(sample, scale.items), is_published=not settings.adjust)
        asymptotes[np.isin(sample.items, scale.items)] = choice.asymptotes
    return asymptotes


def _run_steps(
    sample: ModelSample,
    groups: Sequence[GroupStatistics],
    settings: InvarianceSettings,
    adjusted: AdjustedStructure,
    uncorrected: Sequence[Step] = (),
) -> TestedModel:
    models = InvarianceModels(build_cfa_structure(sample, adjusted.structure, groups[0].pairs), groups)
    tester = StepTester(sample, models, settings, [factor.name for factor in adjusted.structure.factors], uncorrected)
    return TestedModel(adjusted, tester, tester.run_steps(tester.create_level_caps()))


def _fit_adjusted_model(
    sample: ModelSample,
    groups: Sequence[GroupStatistics],
    settings: InvarianceSettings,
    uncorrected: Sequence[Step] = (),
) -> tuple[TestedModel, tuple[Step, ...]]:
    run_steps = partial(_run_steps, sample, groups, settings, uncorrected=uncorrected)
    declared = run_steps(AdjustedStructure(sample.structure))
    needs_adjusting = settings.adjust and rules.needs_adjusting(declared.steps, settings)
    if not needs_adjusting and sample.structure == _simplify_structure(sample):
        return declared, ()
    search = StructureSearch(sample, groups)
    for candidate in _generate_candidates(search, declared) if needs_adjusting else ():
        if candidate.adjustments and not rules.has_failed_model((model := run_steps(candidate)).steps):
            return model, declared.steps
    return replace(declared, adjusted=search.describe_structure(sample.structure)), ()


def _generate_candidates(search: StructureSearch, declared: TestedModel) -> Iterator[AdjustedStructure]:
    """The later ones are for a factor that vanishes in a group, or that a group cannot tell from another."""
    structure, simplified = declared.adjusted.structure, _simplify_structure(search.sample)
    adjusted = search.adjust_structure(structure)
    yield adjusted
    if adjusted.adjustments or rules.has_failed_model(declared.steps):
        removal = (Adjustment("one_factor"),) * (simplified.factors != structure.factors)
        fallback = search.adjust_structure(simplified, allow_factors=False)
        yield replace(fallback, adjustments=removal + fallback.adjustments, general=adjusted.general)


def _simplify_structure(sample: ModelSample) -> ScaleStructure:
    """Return one factor for each scale of `sample`, with the declared correlated residuals."""
    return ScaleStructure(sample.scale_factors, (), sample.structure.dependent)
