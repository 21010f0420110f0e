"""Adverse impact: the rates at which groups reach the cut scores, and the four-fifths rule."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from fairness.analyses.base import Analysis, Runner, list_decision_accounts
from fairness.results.impact import ImpactResult, build_impact_tables
lazy from fairness.analyses.impact.analysis import run_task
lazy from fairness.analyses.impact.dtf_share import add_rates_without_dtf
lazy from fairness.execution.jobs import Task
lazy from fairness.results.common import Place
lazy from fairness.settings.study import Study
lazy from fairness.study.sampling.decision_samples import DecisionSample, build_impact_samples


def _create_tasks(study: Study, samples: Sequence[DecisionSample]) -> Iterator[Task]:
    yield Task(partial(run_task, study, samples), 0.1)  # one task, so that only one job imports scipy.stats


def _list_verdicts(result: ImpactResult) -> list[tuple[Place, str]]:
    groups = (group for cut in result.cuts for group in cut.groups)
    return [(replace(result.place, focal=group.group), group.verdict) for group in groups if group.verdict]


def _combine_verdicts(verdicts: Iterable[str]) -> str | None:
    distinct = set(verdicts)
    if "difference" in distinct:
        return "difference"
    return "partly_tested" if len(distinct) > 1 else next(iter(distinct), None)


ANALYSIS = Analysis(
    name="impact",
    heading="Impact",
    runner=Runner(
        "impact",
        lambda study, form, comparison: build_impact_samples(study, form, comparison),
        _create_tasks,
        list_decision_accounts,
        lambda samples, results: add_rates_without_dtf(samples, results["impact"], results["dtf"]),
    ),
    build_tables=build_impact_tables,
    list_verdicts=_list_verdicts,
    combine_verdicts=_combine_verdicts,
    tests_bias=False,
    summary_labels={"difference": "rates differ", "no_difference": "none shown"},
    main_figures={"Impact ratio": ("ratio", "value")},
    main_lists=("cuts",),
    r_packages=("survey",),
)
