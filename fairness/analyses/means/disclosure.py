"""Rounds descriptive statistics, so that subtracting one sample's totals from another's gives no respondent's value."""

import math
from dataclasses import replace
from typing import Any

from fairness.results.common import Interval
from fairness.results.means import Balance, CovariateUse, GroupMeans, ItemDifference, Matching, MeansResult, ScaleMeans
from fairness.study.samples import MeansSample

SHARE_RESOLUTION = 3  # in respondents: at least this many counts give the same share
SHARE_FIELDS = ("at_or_above", "available_at_or_above", "at_or_below", "available_at_or_below")


def round_statistics(result: MeansResult, sample: MeansSample) -> MeansResult:
    """Return `result` of `sample` with its means, SDs and shares rounded. Effects and tests keep their precision."""
    sds = {c.name: float(c.numbers.std()) for c in sample.covariates if c.numbers is not None and len(c.numbers)}
    return replace(
        result,
        covariates=tuple(map(_round_covariate, result.covariates)),
        scales=tuple(map(_round_scale, result.scales)),
        matchings=tuple(_round_matching(matching, sds) for matching in result.matchings),
        standalone=tuple(map(_round_item, result.standalone)),
    )


def _round_up(value: float, digits: int = 1) -> float:
    unit = 10.0 ** (math.floor(math.log10(value) + 1e-9) + 1 - digits)
    return float(f"{math.ceil(value / unit - 1e-9) * unit:.12g}")


def _round_to_step(value: float, step: float) -> float:
    """The offset makes a value halfway between steps round up on every machine."""
    return float(f"{math.floor(value / step + 0.5 + 1e-7) * step:.12g}")


def _get_mean_step(sd: float, respondent_count: int) -> float:
    """Return a step that leaves the sum of the values uncertain by at least `sd`, and keeps three digits of `sd`."""
    return max(_round_up(sd / respondent_count), 10.0 ** (math.floor(math.log10(sd) + 1e-9) - 2))


def _round_share(share: float, respondent_count: int) -> float:
    step = max(_round_up(SHARE_RESOLUTION / respondent_count), 0.001)
    return 1.0 if share > 1 - step / 2 else min(_round_to_step(share, step), 1.0)


def _round_covariate(use: CovariateUse) -> CovariateUse:
    """A default caliper is a multiple of the sample's SD."""
    return replace(use, caliper=_round_up(use.caliper, 2)) if use.rule == "default_caliper" and use.caliper else use


def _round_scale(scale: ScaleMeans) -> ScaleMeans:
    return replace(scale, groups=tuple(_round_group(group, scale.metric.sd) for group in scale.groups))


def _round_group(group: GroupMeans, metric_sd: float) -> GroupMeans:
    if group.sd is None:
        return group
    step = _get_mean_step(metric_sd, group.n)
    changes: dict[str, Any] = {"sd": _round_to_step(group.sd, step)}
    for mean_field, interval_field in (("mean", "mean_interval"), ("adjusted_mean", "adjusted_interval")):
        if interval := getattr(group, interval_field):
            mean = changes[mean_field] = _round_to_step(getattr(group, mean_field), step)
            # Limits that were rounded on their own would locate the mean more precisely.
            margin = _round_to_step((interval.high - interval.low) / 2, step)
            changes[interval_field] = Interval(_round_to_step(mean - margin, step), _round_to_step(mean + margin, step))
    for name in SHARE_FIELDS:
        size = group.available if name.startswith("available") else group.n
        changes[name] = tuple(_round_share(share, size) for share in getattr(group, name))
    return replace(group, **changes)


def _round_matching(matching: Matching, sds: dict[str, float]) -> Matching:
    def round_line(line: Balance) -> Balance:
        changes: dict[str, Any] = {}
        for stage, sizes in (
            ("before", [x.before for x in matching.groups]),
            ("after", [matching.n] * len(line.after)),
        ):
            pairs = zip(getattr(line, stage), sizes, strict=True)
            if line.level:
                changes[stage] = tuple(_round_share(share, size) for share, size in pairs)
            else:
                sd = sds[line.covariate] or 1
                changes[stage] = tuple(_round_to_step(mean, _get_mean_step(sd, size)) for mean, size in pairs)
            if (difference := getattr(line, f"difference_{stage}")) is not None:
                resolution = 2 * SHARE_RESOLUTION if line.level else 1  # the SD of an indicator is at most a half
                step = max(_round_up(resolution / min(sizes)), 0.01)
                changes[f"difference_{stage}"] = _round_to_step(difference, step)
        return replace(line, **changes)

    return replace(matching, balance=tuple(map(round_line, matching.balance)))


def _round_item(item: ItemDifference) -> ItemDifference:
    if item.endorsed_reference is None or item.endorsed_focal is None:
        return item
    reference, focal = (_round_share(share, item.n) for share in (item.endorsed_reference, item.endorsed_focal))
    return replace(item, endorsed_reference=reference, endorsed_focal=focal)
