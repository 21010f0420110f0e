"""Guesses at the [data] keys that describe a file's layout and sampling design, for `fairness init`."""

from pathlib import Path

from fairness.settings.data import Data
from fairness.study.definition.fields import expand_fields
from fairness.study.drafting.design import find_pairing_column, guess_cluster_column, guess_weight_column
from fairness.study.readers import read_table, reshape_table
from fairness.study.readers.headerless import MissingHeaderError
from fairness.study.readers.reshaping import encode_values, guess_long_format, mark_repeats
from fairness.study.readers.roles import ID_NAME, match_names
from fairness.study.readers.table import Table
from fairness.study.validation.rows import MIN_DUPLICATE_SHARE, MIN_PATTERNS, find_count_column, has_visits


def guess_data_keys(path: Path, keys: Data) -> tuple[Table, Data]:
    """Return the table of respondents in `path`, and `keys` with the layout keys that reading it takes."""
    try:
        table = read_table(path, keys)
    except MissingHeaderError as error:
        keys = Data.model_validate(dict(keys) | dict(error.keys))
        table = read_table(path, expand_fields(keys))
    if long := guess_long_format(table):
        keys = keys.model_copy(update={"long": long, "id": long.id})
    elif count := find_count_column(table):
        keys = keys.model_copy(update={"count": count})
    else:
        keys = keys.model_copy(update={"id": _guess_id_column(table)})
    table = reshape_table(table, keys)
    weight = guess_weight_column(table)
    design = {"weight": None if weight == keys.count else weight, "cluster": guess_cluster_column(table)}
    return table, keys.model_copy(update=design)


def _guess_id_column(table: Table) -> str | None:
    """Return a column named like an ID, unless its duplicates are of unrelated rows, as local numbers are.

    An ID without duplicates is returned only if few rows are otherwise equal, since `id` replaces the check for copies.
    """
    for name in match_names(table.names, ID_NAME):
        identifiers = encode_values(table, name)
        is_known = identifiers >= 0
        repeats = mark_repeats(identifiers) & is_known
        if is_known.mean() < 0.5:
            continue
        if not repeats.any():
            others = (other for other in table.names if other and other != name and table.names.count(other) == 1)
            columns = [encode_values(table, other) for other in others if table.count_distinct(other) <= len(table) / 2]
            if columns and mark_repeats(*columns).mean() < MIN_DUPLICATE_SHARE:
                return name
            continue
        if repeats.mean() < 0.1 or has_visits(table, identifiers) or find_pairing_column(table, name):
            return name
        if (
            table.cells.astype(object).astype("str").duplicated().sum() >= repeats.sum()
            and identifiers.max() > MIN_PATTERNS
        ):
            return name
    return None
