"""One scale and criterion in each pair of groups: whether it can be analysed, and its result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairness.analyses.prediction.classification import compare_accuracy
from fairness.analyses.prediction.lines import GroupPair, compare_lines
from fairness.analyses.prediction.verdict import decide_verdict
from fairness.results.prediction import PredictionReason, PredictionResult
from fairness.settings.study import Study
from fairness.study.sampling.decision_samples import DecisionSample, GroupScores

MINIMUM_GROUP_SIZE = 10  # for a regression line, whatever `minimum_reported` is
# The criterion is missing unevenly if it is known for under half of a group, and under 3/4 of the other's share.
MINIMUM_KNOWN_SHARE, MINIMUM_SHARE_RATIO = 0.5, 0.75


def run_task(study: Study, sample: DecisionSample, criterion_count: int) -> dict[str, list[PredictionResult]]:
    """Return the result of each focal group in `sample` of `study`, whose scale predicts `criterion_count` criteria."""
    reference, *focals = sample.groups
    results = (analyse_pair(study, sample, (reference, focal)) for focal in focals)
    return {"prediction": [replace(x, finding_p=min(x.finding_p * criterion_count, 1.0)) for x in results]}


def analyse_pair(study: Study, sample: DecisionSample, scored: GroupPair) -> PredictionResult:
    """Return the result for the two groups `scored` of `sample`, under the settings of `study`."""
    assert sample.criterion is not None
    is_binary, minimum = bool(study.criteria[sample.criterion].positive), study.samples.minimum_reported
    reference, focal = known = _select_known(scored[0]), _select_known(scored[1])
    result = PredictionResult(
        place=replace(sample.place, focal=focal.name),
        criterion=sample.criterion,
        is_binary=is_binary,
        metric=sample.metric,
        groups=(reference.name, focal.name),
        sizes=(len(reference.scores), len(focal.scores)),
        scored_sizes=(len(scored[0].scores), len(scored[1].scores)),
        verdict="not_testable",
        reason="separation",  # unless the lines can be fitted
    )
    if reason := next(_find_sample_problems(result, known, max(minimum, MINIMUM_GROUP_SIZE)), None):
        return replace(result, reason=reason)
    if is_binary:
        result = replace(result, classification=compare_accuracy(study, sample, known))
    if reason := next((x for group in known for x in _find_fit_problems(group, is_binary, minimum)), None):
        return replace(result, reason=reason)
    if reference.reliability is not None and focal.reliability is not None:
        result = replace(result, reliabilities=(reference.reliability, focal.reliability))
    try:
        regression, relation_p = compare_lines(study, result, scored, known)
    except np.linalg.LinAlgError:
        return result if is_binary else replace(result, reason="no_variance")
    return decide_verdict(replace(result, regression=regression), relation_p, study.prediction)


def _select_known(group: GroupScores) -> GroupScores:
    is_known = ~np.isnan(group.outcomes)
    return group if is_known.all() else group.select_rows(is_known)


def _find_sample_problems(result: PredictionResult, known: GroupPair, minimum: int) -> Iterator[PredictionReason]:
    if min(result.scored_sizes) < minimum:
        yield "small_group"
    lower, higher = sorted(np.divide(result.sizes, result.scored_sizes))
    if not higher or lower < min(MINIMUM_KNOWN_SHARE, MINIMUM_SHARE_RATIO * higher):
        yield "criterion_missing"
    if min(round(group.design.effective_size) for group in known) < minimum:
        yield "small_group"
    if not all(group.design.has_enough_clusters for group in known):
        yield "few_clusters"


def _find_fit_problems(group: GroupScores, is_binary: bool, minimum: int) -> Iterator[PredictionReason]:
    if not np.ptp(group.scores) or not (is_binary or np.ptp(group.outcomes)):
        yield "no_variance"
    if not is_binary:
        if abs(np.corrcoef(group.scores, group.outcomes)[0, 1]) > 1 - 1e-12:
            yield "separation"
        return
    negative, positive = (group.scores[group.outcomes == outcome] for outcome in (0, 1))
    if min(group.count_effective(group.outcomes == outcome) for outcome in (0, 1)) < minimum:
        yield "few_outcomes"
    if negative.max() <= positive.min() or positive.max() <= negative.min():
        yield "separation"
