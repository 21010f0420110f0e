"""The CSV tables of the options that each group chose, and of the items that it left unanswered."""

from collections.abc import Sequence

from fairness.results.common import Cell, DataTable
from fairness.results.samples import GroupResponses

_ITEM_COLUMNS = ("form", "comparison", "scale", "item", "group", "n")


def build_response_tables(groups: Sequence[GroupResponses]) -> dict[str, DataTable]:
    """Return the tables of `groups` by file stem. Each rate is a weighted share of the `n` who were given the item."""
    if not groups:
        return {}
    omissions: list[dict[str, Cell]] = []
    distractors: list[dict[str, Cell]] = []
    for group, item in ((each, item) for each in groups for item in each.items):
        names = group.place.form, group.place.comparison, group.place.scale, item.item, group.group
        cells: dict[str, Cell] = dict(zip(_ITEM_COLUMNS, (*names, item.n), strict=True))
        not_reached = None if item.not_reached is None else item.not_reached / item.n
        omissions.append({**cells, "omitted": item.omitted / item.n, "not_reached": not_reached})
        distractors += [
            {**cells, "option": label, "keyed": label in item.key, "rate": count / item.n}
            for label, count in item.options
        ]
    return {
        "omissions": DataTable((*_ITEM_COLUMNS, "omitted", "not_reached"), omissions),
        "distractors": DataTable((*_ITEM_COLUMNS, "option", "keyed", "rate"), distractors),
    }
