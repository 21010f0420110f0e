"""Mean differences: matched samples with ANOVA, or ANCOVA; and stand-alone items."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from fairness.analyses.base import Analysis, Runner
from fairness.results.means import MeansResult
from fairness.results.means_tables import build_means_tables
lazy from fairness.analyses.means.analysis import run_task
lazy from fairness.execution.jobs import Task
lazy from fairness.results.common import Place
lazy from fairness.settings.study import Study
lazy from fairness.study.samples import MeansSample
lazy from fairness.study.sampling.means_samples import build_means_sample


def _create_tasks(study: Study, samples: Sequence[MeansSample]) -> Iterator[Task]:
    seconds = 1 + sum(5e-6 * len(sample.group) * len(sample.scores) for sample in samples)
    yield Task(partial(run_task, study, samples), seconds)  # one task, so that only one job imports statsmodels


def _list_verdicts(result: MeansResult) -> list[tuple[Place, str]]:
    return [(s.place, verdict) for s in result.scales for verdict in (s.verdict, *(x.verdict for x in s.differences))]


def _combine_verdicts(verdicts: Iterable[str]) -> str | None:
    distinct = set(verdicts)
    if "not_tested" in distinct and len(distinct) > 1:
        distinct.add("partly_tested")
    precedence = ("difference", "inconclusive", "partly_tested", "not_tested", "negligible", "no_difference")
    return next((outcome for outcome in precedence if outcome in distinct), None)


ANALYSIS = Analysis(
    name="means",
    heading="Means",
    runner=Runner(
        "means",
        lambda study, form, comparison: [build_means_sample(study, form, comparison)],
        _create_tasks,
        lambda name, samples, results: [account for result in results for account in result.accounts],
    ),
    build_tables=build_means_tables,
    list_verdicts=_list_verdicts,
    combine_verdicts=_combine_verdicts,
    tests_bias=False,
    main_figures={"d": ("d",), "Cliff's delta": ("delta",)},
    main_lists=("scales", "standalone"),
    r_packages=("car", "emmeans", "effectsize"),
)
