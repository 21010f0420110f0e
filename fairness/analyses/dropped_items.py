"""DIF, DTF and reliability of a scale before and after [review] dropped some of its items."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from fairness.analyses.dif.tasks import build_samples, create_tasks
from fairness.analyses.dtf.removal import summarise_version
from fairness.analyses.item_functioning import run_task
from fairness.errors import InputError
from fairness.execution.jobs import Task
from fairness.results.common import Place
from fairness.results.removal import ItemRemoval, ScaleVersion
from fairness.settings.study import Study
from fairness.study.prepare import DataSource, PreparedStudy, StudySource, load_study
from fairness.study.samples import ModelSample


def build_samples_before_review(source: StudySource, data: DataSource) -> list[ModelSample]:
    """Return the DIF samples of the study `source` on `data` with its dropped items; none if those fail a check."""
    try:
        loaded = load_study(source, data, apply_review=False)
        cases = [(form, comparison) for form in loaded.forms for comparison in form.coded.comparisons]
        return [sample for form, comparison in cases for sample in build_samples(loaded.study, form, comparison)]
    except InputError:  # the failed check may be why an item was dropped
        return []


def create_removal_tasks(prepared: PreparedStudy) -> Iterator[Task]:
    """Yield a task for each DIF sample of `prepared` whose scale has dropped items."""
    study, after = prepared.study, prepared.samples["dif"]
    dropped = {(form.name, name): x.keys.dropped for form in prepared.coded for name, x in form.scales.items()}
    samples_before = {sample.place: sample for sample in prepared.samples_before_review}
    for sample, task in zip(after, create_tasks(study, after), strict=True):
        if (items := dropped[sample.place.form, sample.place.scale]) and not sample.skip_reason:
            yield Task(
                partial(_compare_versions, study, items, samples_before.get(sample.place), sample), 2 * task.seconds
            )


def _compare_versions(
    study: Study, items: tuple[str, ...], before: ModelSample | None, after: ModelSample
) -> dict[str, list[ItemRemoval]]:
    versions_before = _analyse_version(study, before) if before and not before.skip_reason else {}
    removals = []
    for place, (version, _) in _analyse_version(study, after).items():
        earlier, flagged = versions_before.get(place, (None, set()))
        removals.append(ItemRemoval(place, items, tuple(item for item in items if item in flagged), earlier, version))
    return {"removals": removals}


def _analyse_version(study: Study, sample: ModelSample) -> dict[Place, tuple[ScaleVersion, set[str]]]:
    """Return the summary and the flagged items of each pair of groups in `sample`."""
    results: dict[str, list[Any]] = run_task(study, sample)
    dtf = {result.place: result for result in results["dtf"]}
    return {
        dif.place: (summarise_version(sample, dif, dtf.get(dif.place)), {item.item for item in dif.flagged})
        for dif in results["dif"]
        if dif.design != "omnibus"
    }
