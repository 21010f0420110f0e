"""Differential prediction of each criterion, and classification accuracy where it is yes or no."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from fairness.analyses.base import Analysis, Runner, list_decision_accounts
from fairness.results.prediction import build_prediction_tables
lazy from fairness.analyses.prediction.analysis import run_task
lazy from fairness.execution.jobs import Task
lazy from fairness.settings.study import Study
lazy from fairness.study.sampling.decision_samples import DecisionSample, build_prediction_samples


def _create_tasks(study: Study, samples: Sequence[DecisionSample]) -> Iterator[Task]:
    criterion_counts = Counter(sample.place for sample in samples)
    for sample in samples:
        seconds = 0.01 + 1e-6 * sample.used_count * (len(sample.groups) - 1)
        yield Task(partial(run_task, study, sample, criterion_counts[sample.place]), seconds)


ANALYSIS = Analysis(
    name="prediction",
    heading="Prediction",
    runner=Runner(
        "prediction",
        lambda study, form, comparison: build_prediction_samples(study, form, comparison),
        _create_tasks,
        list_decision_accounts,
    ),
    build_tables=build_prediction_tables,
    summary_labels={"supported": "alike", "not_supported": "DIFFERS"},
    main_figures={"Intercept difference": ("intercept_diff", "value"), "Slope difference": ("slope_diff", "value")},
    r_packages=("survey", "sandwich"),
)
