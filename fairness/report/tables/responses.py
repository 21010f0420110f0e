"""Tables of the options that groups chose, and of the items that they left unanswered."""

from fairness.report.numbers import DASH, format_count, format_percent
from fairness.report.sections import Section, group_by
from fairness.report.table import Block, Column, Table, create_spanned_columns, create_stub_column, format_italic
from fairness.results.samples import GroupResponses, ItemCounts

MAX_ITEMS = 20  # in the table of options


def _list_groups(section: Section) -> list[GroupResponses]:
    return [group for form, _ in section.forms for group in form.responses if group.place.comparison == section.name]


def build_omissions_table(section: Section) -> Table:
    """Return the rates of omitted and not-reached items in each group of `section`, on the scales that have any."""

    def build_row(group: GroupResponses) -> list[str]:
        cell_count, last = sum(item.n for item in group.items), group.items[-1]
        rates = [sum(item.omitted for item in group.items) / cell_count, None, None]
        if last.not_reached is not None:
            rates[1:] = sum(item.not_reached or 0 for item in group.items) / cell_count, last.not_reached / last.n
        return [group.group, format_count(group.n), *map(format_percent, rates)]

    blocks = [
        Block(title, list(map(build_row, groups)))
        for title, groups in group_by(_list_groups(section), section.title).items()
        if any(item.omitted or item.not_reached for group in groups for item in group.items)
    ]
    rates = create_spanned_columns("Items (%)", "Omitted", "Not reached")
    return Table(
        [create_stub_column("Group"), Column(format_italic("n")), *rates, Column("Did not finish (%)")], blocks
    )


def build_options_table(section: Section) -> Table:
    """Return the options that each group of `section` chose on the flagged items with a key, largest DIF first."""
    flagged = sorted((x for x in section.items() if x.item in x.result.flagged), key=lambda x: -x.magnitude)
    counts = group_by(
        ((group, item) for group in _list_groups(section) for item in group.items if item.key),
        lambda pair: (pair[0].place.form, pair[0].place.scale, pair[1].item),
    )
    keys = dict.fromkeys((entry.place.form, entry.place.scale, entry.item.item) for entry in flagged)
    shown = [counts[key] for key in keys if key in counts][:MAX_ITEMS]
    labels = list(dict.fromkeys(label for pairs in shown for label, _ in pairs[0][1].options))
    blocks = [
        Block(
            f"{section.title(pairs[0][0])}: {pairs[0][1].item}",
            [[group.group, format_count(item.n), *_format_options(item, labels)] for group, item in pairs],
        )
        for pairs in shown
    ]
    options = create_spanned_columns("Option chosen (%)", *labels, "None")
    return Table([create_stub_column("Group"), Column(format_italic("n")), *options], blocks)


def _format_options(item: ItemCounts, labels: list[str]) -> list[str]:
    """Return the percentage of `item` for each of `labels`, with the key marked, and then that without an answer."""
    cells = {label: format_percent(n / item.n).marked("*" * (label in item.key)) for label, n in item.options}
    unanswered = item.omitted + (item.not_reached or 0)
    return [*(cells.get(label, DASH) for label in labels), format_percent(unanswered / item.n)]
