"""The CSV tables of the mean differences."""

from collections.abc import Callable, Iterator, Sequence

from fairness.results.common import PLACE_COLUMNS, Cell, DataTable, get_interval_cells
from fairness.results.means import Difference, FTest, MeansResult, ScaleMeans

Row = dict[str, Cell]

DIFFERENCE = "points points_se d d_low d_high size p_pair p_robust raw_d verdict reason"
STABILITY = "draws draws_mean draws_sd draws_low draws_high draws_min draws_max same_verdict usual_verdict stability"


def build_means_tables(results: Sequence[MeansResult]) -> dict[str, DataTable]:
    """Return means.csv of `results`, and each other table that has a row, by file stem."""
    layouts: dict[str, tuple[Callable[[MeansResult], Iterator[Row]], str]] = {
        "means": (
            _build_means_rows,
            "reference method n_reference n_focal f df1 df2 p eta_squared eta_squared_low eta_squared_high "
            f"eta_squared_kind available_reference available_focal {DIFFERENCE} {STABILITY} splines",
        ),
        "means_groups": (
            _build_groups_rows,
            "group available n mean mean_low mean_high sd adjusted_mean adjusted_low adjusted_high letters "
            "effective_n effective_clusters",
        ),
        "means_pairs": (_build_pairs_rows, f"reference {DIFFERENCE} {STABILITY}"),
        "means_cuts": (_build_cuts_rows, "group cut n share available available_share metric direction"),
        "means_assumptions": (_build_assumptions_rows, "assumption covariate f df1 df2 p holds"),
        "matching_losses": (_build_losses_rows, "group before matched cause covariate n"),
        "matching_balance": (
            _build_balance_rows,
            "covariate level group before after difference_before difference_after",
        ),
        "standalone": (
            _build_standalone_rows,
            "item n endorsed_reference endorsed_focal delta delta_low delta_high size p verdict reason",
        ),
    }
    tables = {
        stem: DataTable((*PLACE_COLUMNS, *columns.split()), [row for result in results for row in rows(result)])
        for stem, (rows, columns) in layouts.items()
    }
    return {stem: table for stem, table in tables.items() if table.rows or stem == "means"}


def _get_fields(source: object, names: str) -> Row:
    return {name: getattr(source, name) for name in names.split()}


def _get_test_cells(test: FTest | None) -> Row:
    return _get_fields(test, "f df1 df2 p") if test else {}


def _get_difference_cells(scale: ScaleMeans, pair: Difference) -> Row:
    row = scale.place.cells() | _get_fields(pair, "focal reference points points_se d size raw_d verdict reason")
    row |= get_interval_cells("d", pair.interval) | {"p_pair": pair.p, "p_robust": pair.robust_p}
    if spread := pair.stability:
        row |= _get_fields(spread, "draws same_verdict usual_verdict") | get_interval_cells("draws", spread.middle)
        row |= {"draws_mean": spread.mean, "draws_sd": spread.sd, "stability": spread.code}
        row |= {"draws_min": spread.lowest, "draws_max": spread.highest}
    return row


def _build_means_rows(result: MeansResult) -> Iterator[Row]:
    for scale in result.scales:
        for focal, pair in zip(scale.groups[1:], scale.differences, strict=True):
            row = _get_difference_cells(scale, pair)
            row |= {"method": result.method, "n_reference": scale.groups[0].n, "n_focal": focal.n}
            row |= {"available_reference": scale.groups[0].available, "available_focal": focal.available}
            row |= {"splines": "; ".join(f"{spline.label} ({spline.n} df)" for spline in scale.splines)}
            if pair.d is not None:
                row |= _get_test_cells(scale.test) | get_interval_cells("eta_squared", scale.eta_interval)
                row |= {"eta_squared": scale.eta_squared, "eta_squared_kind": "partial" if scale.partial else "total"}
            yield row


def _build_groups_rows(result: MeansResult) -> Iterator[Row]:
    for scale in result.scales:
        for group in scale.groups:
            row = scale.place.cells() | _get_fields(
                group, "available n mean sd adjusted_mean letters effective_n effective_clusters"
            )
            row |= get_interval_cells("mean", group.mean_interval) | get_interval_cells(
                "adjusted", group.adjusted_interval
            )
            yield row | {"group": group.name}


def _build_pairs_rows(result: MeansResult) -> Iterator[Row]:
    for scale in result.scales:
        if scale.other_pairs:
            yield from (_get_difference_cells(scale, pair) for pair in (*scale.differences, *scale.other_pairs))


def _build_cuts_rows(result: MeansResult) -> Iterator[Row]:
    for scale in result.scales:
        for group in scale.groups:
            row = scale.place.cells() | _get_fields(group, "n available") | {"group": group.name}
            row |= {"metric": scale.metric.name, "direction": scale.metric.direction}
            shares = group.at_or_above or group.at_or_below  # a group that is too small has none
            available_shares = group.available_at_or_above or group.available_at_or_below
            for cut, share, available_share in zip(scale.metric.cuts, shares, available_shares, strict=False):
                yield row | {"cut": cut, "share": share, "available_share": available_share}


def _build_assumptions_rows(result: MeansResult) -> Iterator[Row]:
    for scale in result.scales:
        checks = [("equal_variances", "", scale.variances)] if scale.variances else []
        checks += [("equal_slopes", slope.covariate, slope.test) for slope in scale.slopes]
        for assumption, covariate, test in checks:
            row = scale.place.cells() | _get_test_cells(test)
            yield row | {"assumption": assumption, "covariate": covariate, "holds": not test.significant}


def _build_losses_rows(result: MeansResult) -> Iterator[Row]:
    for matching in result.matchings:
        for group in matching.groups:
            causes = [("missing_covariate", count.label, count.n) for count in group.lacking]
            causes += [("surplus", "", group.surplus)]
            causes += [("no_partner", count.label, count.n) for count in matching.lost]
            row: Row = {**matching.place.cells(), "group": group.name, "before": group.before, "matched": matching.n}
            for cause, covariate, n in causes:
                yield {**row, "cause": cause, "covariate": covariate, "n": n}


def _build_balance_rows(result: MeansResult) -> Iterator[Row]:
    for matching in result.matchings:
        for line in matching.balance:
            row = matching.place.cells() | _get_fields(line, "covariate level difference_before difference_after")
            for index, group in enumerate(matching.groups):
                after = line.after[index] if line.after else None
                yield row | {"group": group.name, "before": line.before[index], "after": after}


def _build_standalone_rows(result: MeansResult) -> Iterator[Row]:
    for item in result.standalone:
        row = _get_fields(item, "item n endorsed_reference endorsed_focal delta size p verdict reason")
        yield item.place.cells() | row | get_interval_cells("delta", item.interval)
