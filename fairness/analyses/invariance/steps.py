"""Test the steps in order, gathering the evidence that each verdict needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

import numpy as np

from fairness.analyses.dif.mantel_haenszel import compute_mantel_haenszel
from fairness.analyses.invariance import rules
from fairness.analyses.invariance.estimates import find_problems, run_item_tests
from fairness.analyses.invariance.models import InvarianceModels, list_step_levels
from fairness.models.cfa.constraints import Level
from fairness.models.cfa.fit import CfaSolution, FitError, NotConvergedError
from fairness.models.cfa.indices import compute_unbiased_srmr
from fairness.results.invariance import CfaFit, Problem, Reason, Step, StepName
from fairness.settings.invariance import InvarianceSettings
from fairness.study.samples import ModelSample

STEP_NAMES: tuple[StepName, ...] = get_args(StepName)

_UNBALANCED_SIZE_RATIO = 3  # at this ratio of group sizes, a difference lowers CFI by a quarter less than at 1
_MAX_LOG_SD_ERROR = 0.2  # the standard error of a focal group's log SD, above which it is poorly identified


@dataclass(frozen=True)
class TestedStep:
    step: Step
    solution: CfaSolution | None = None  # the one that the verdict rests on


class StepTester:
    """Tests the steps of one sample, with or without freed items."""

    def __init__(
        self,
        sample: ModelSample,
        models: InvarianceModels,
        settings: InvarianceSettings,
        factor_names: Sequence[str],
        uncorrected: Sequence[Step] = (),
    ) -> None:
        """`uncorrected` holds the declared model's steps, if `models` are corrected for guessing."""
        self._uncorrected_items = {step.name: step.items for step in uncorrected}
        self.sample, self.models, self.settings, self.factor_names = sample, models, settings, tuple(factor_names)
        self.misfit_by_group: dict[str, float] = {}  # the configural SRMRs, less sampling error, above the cut-off
        self._cache: dict[Level, tuple[bytes, TestedStep]] = {}  # only each step's latest model, to bound the memory

    def create_level_caps(self) -> np.ndarray:
        """Return (J,) maximum levels that free no item."""
        return np.full(len(self.sample.items), Level.RESIDUALS)

    def run_steps(self, max_levels: np.ndarray) -> list[TestedStep]:
        """Test every step, with each item constrained no further than its entry in (J,) `max_levels`."""
        tested: list[TestedStep] = []
        for level in list_step_levels(self.sample.categories, self.settings.residuals):
            upheld = all(rules.is_upheld(earlier.step) for earlier in tested)
            if not upheld and self.settings.stop_at_failure:
                tested.append(TestedStep(Step(STEP_NAMES[level], "not_tested", "stopped")))
                continue
            levels = np.minimum(max_levels, int(level))
            if level not in self._cache or self._cache[level][0] != levels.tobytes():
                previous = tested[-1].solution if tested else None
                self._cache[level] = levels.tobytes(), self._test_step(level, levels, previous)
            current = self._cache[level][1]
            if current.step.verdict == "not_supported" and (reason := self._unconfirmed_reason):
                withheld = replace(current.step.stricter or current.step, items=current.step.items)
                current = replace(current, step=replace(withheld, verdict="inconclusive", reason=reason))
            if not upheld and current.step.verdict == "supported":
                downgraded = replace(current.step, verdict="inconclusive", reason="earlier_step", stricter=None)
                current = replace(current, step=downgraded)
            tested.append(current)
        return tested

    @cached_property
    def _unconfirmed_reason(self) -> Reason | None:
        """Sparse tables inflate the difference test, and so do booklets that went to different populations. A failure
        then needs a conditional test, which neither does.
        """
        is_sparse = any(rules.has_many_rare_items(group.uncommon) for group in self.models.observed.groups)
        if not is_sparse and self.sample.booklets is None:
            return None
        focal_groups = range(1, len(self.sample.groups))
        p_values = [x.test.p for focal in focal_groups for x in compute_mantel_haenszel(self.sample, focal) if x]
        if min(p_values, default=1) * max(len(p_values), 1) < self.settings.alpha:
            return None
        return "sparse_tables" if is_sparse else "booklets_differ"

    def _test_step(self, level: Level, levels: np.ndarray, previous: CfaSolution | None) -> TestedStep:
        """A binary item has one threshold, so its free scale factor can absorb a shift, the more so when the focal
        factor variance is poorly identified. With equal residual variances, no parameter can absorb it.
        """
        tested = self._test_model(level, levels, previous)
        binary = (self.sample.categories == 2) & (levels == int(Level.INTERCEPTS))
        if level != Level.INTERCEPTS or not binary.any() or previous is None or tested.step.verdict == "not_supported":
            return tested
        stricter = self._test_model(level, levels + binary, previous)
        has_held = tested.step.verdict == "supported" or tested.step.reason == "guessing"
        absorbed_shift = has_held and any(item.meaningful for item in stricter.step.items)
        if not absorbed_shift and not self._has_imprecise_scale(levels, tested):
            return tested
        step = replace(tested.step, verdict=stricter.step.verdict, reason="stricter_model", items=stricter.step.items)
        return TestedStep(replace(step, problems=(), stricter=replace(stricter.step, items=())), stricter.solution)

    def _has_imprecise_scale(self, levels: np.ndarray, tested: TestedStep) -> bool:
        """Binary items fix a focal group's factor variance only as far as they differ in difficulty."""
        s = self.models.structure
        only_binary = ~(((s.categories > 2) & (levels >= int(Level.LOADINGS))) @ s.membership) & ~s.is_method
        if tested.solution is None or tested.step.problems:
            return bool(only_binary.any())
        variances = s.psi.start + np.flatnonzero(only_binary)
        errors = tested.solution.compute_standard_errors()[:, variances]
        return bool((errors / (2 * tested.solution.point.moments.parameters[:, variances]) > _MAX_LOG_SD_ERROR).any())

    def _test_model(self, level: Level, levels: np.ndarray, previous: CfaSolution | None) -> TestedStep:
        name = STEP_NAMES[level]
        solution = self.models.solve_model(levels, previous)
        if isinstance(solution, NotConvergedError):
            problems = (
                find_problems(self.sample, self.factor_names, solution.last)
                if np.isfinite(solution.last.implied).all()
                else ()
            )
            return TestedStep(Step(name, "inconclusive", "not_converged", problems=problems))
        if isinstance(solution, FitError):
            return TestedStep(Step(name, "inconclusive", "not_identified"))

        fit = self.models.summarise_fit(solution)
        if level == Level.CONFIGURAL:
            step = self._judge_configural(solution, fit)
        elif previous is None:
            step = Step(name, "inconclusive", "earlier_step", fit)
        else:
            step = self._judge_change(previous, solution, level, fit)
        if problems := self._find_problems(solution):
            step = replace(step, verdict="inconclusive", reason="inadmissible", problems=problems)
        return TestedStep(step, solution)

    def _find_problems(self, solution: CfaSolution) -> tuple[Problem, ...]:
        """Correlations that are corrected for guessing have no upper bound, so neither has an item's loading."""
        problems = find_problems(self.sample, self.factor_names, solution.point.moments)
        unbounded = ("loading", "residual_correlation") if self.models.is_guessing_corrected else ()
        return tuple(problem for problem in problems if problem.kind not in unbounded)

    def _judge_configural(self, solution: CfaSolution, fit: CfaFit) -> Step:
        if rules.is_rejected(fit, self.settings):  # a large group's good fit can hide a small group's bad one
            srmrs = zip(self.sample.groups, compute_unbiased_srmr(self.models.observed, solution).tolist(), strict=True)
            self.misfit_by_group = {group: srmr for group, srmr in srmrs if srmr > self.settings.max_srmr}
        is_noisy = self.sample.booklets is not None or self.models.is_guessing_corrected
        decision = rules.judge_configural(fit, tuple(self.misfit_by_group), self.settings, is_noisy)
        return Step("configural", *decision, fit)

    def _judge_change(self, previous: CfaSolution, solution: CfaSolution, level: Level, fit: CfaFit) -> Step:
        name = STEP_NAMES[level]
        try:
            change = self.models.compare_models(previous, solution)
        except FitError:
            return Step(name, "inconclusive", "not_identified", fit)
        if change is None:
            return Step(name, "not_testable", "no_df", fit)
        items = run_item_tests(self.sample, self.models.observed, solution, level, self.settings)
        verdict, reason = rules.judge_change(change, items, self.settings)
        sizes = [design.effective_size for design in self.sample.designs]
        if reason == "held_despite_test" and max(sizes) > _UNBALANCED_SIZE_RATIO * min(sizes):
            balanced = self.models.compute_balanced_delta_cfi(previous, solution)
            if balanced is None:
                return Step(name, "inconclusive", "not_converged", fit, change, items)
            change = replace(change, balanced_delta_cfi=balanced)
            verdict, reason = rules.judge_change(change, items, self.settings)
        if verdict == "supported" and rules.has_unexplained_effect(
            self._uncorrected_items.get(name, ()), items, self.settings
        ):
            verdict, reason = "inconclusive", "guessing"
        return Step(name, verdict, reason, fit, change, () if reason == "held" else items)
