"""Checks that each row of a table is one respondent, and that no respondent has two rows."""

import json
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from fairness.errors import InputError
from fairness.settings.data import Data
from fairness.study.coding.form import CodedComparison, CodedForm
from fairness.study.messages import format_list, format_quantity
from fairness.study.readers.reshaping import (
    encode_values,
    find_visit_column,
    guess_long_format,
    mark_repeats,
    parse_counts,
)
from fairness.study.readers.roles import COUNT_NAME, ID_NAME, VISIT_NAME, list_used_indices, match_names
from fairness.study.readers.table import Table
from fairness.study.samples import MISSING

MIN_DUPLICATES = 10
MIN_DUPLICATE_SHARE = 0.02  # of the rows; open web surveys have a few repeated submissions
MAX_COPIES = 5  # a pattern that is more frequent is a response style, such as the midpoint throughout
MAX_FILE_COPIES = 50  # a file that is repeated more often is a load test, not an accident
MIN_PATTERNS = 20  # by chance, this many frequencies are all even with a probability below 2 ** -20
MAX_PATTERN_LEVELS = 25  # in a small table, a column with more values is not part of a response pattern
MIN_VISIT_SHARE = 0.6  # of the respondents, whom a suggested filter must keep
MIN_DENSE_SHARE = 0.8  # of the rows that have a neighbour, above which chance would have repeated some
MIN_Z = 5  # of the correlation between a pattern's frequency and its number of neighbours
CONFIRM = "If each row is a different person, set `confirm_rows = true` under [data]."


def check_long_format(table: Table, keys: Data, expected: Collection[str]) -> None:
    """Raise InputError if `table` lacks `expected` columns because it needs the key `long` in `keys`."""
    lacks_columns = not all(list_used_indices(table.names, [name]) for name in expected if not table.has_column(name))
    if lacks_columns and not keys.long and (long := guess_long_format(table)):
        pairs = ", ".join(f"{key} = {_quote_text(name)}" for key, name in long)
        raise InputError(
            f"{table.source} seems to have one row for each person and item. Add `long = {{ {pairs} }}` under [data]."
        )


def check_rows(table: Table, form: CodedForm, keys: Data, expected: Collection[str]) -> None:
    """Raise InputError unless each row of `form` is one respondent, or one of a pair.

    `form` is coded from `table`, which was read with `keys` for a study of the `expected` columns.
    """
    if keys.count:
        return
    filtered = table.select_rows(table.cells.index.isin(form.rows))
    if name := keys.id or (keys.long and keys.long.id):
        _check_identifiers(filtered, form, name)
        return
    if keys.confirm_rows:
        return
    if name := find_count_column(table, expected):
        raise InputError(
            f'{table.source} seems to have one row for each response pattern, with its frequency in "{name}". '
            f"If so, add `count = {_quote_text(name)}` under [data]. {CONFIRM}"
        )
    columns = _list_pattern_columns(form)
    hashes = _hash_rows(columns, len(filtered))
    for name in match_names(table.names, ID_NAME):
        _check_undeclared_identifiers(filtered, form, name, hashes)
    if (copies := _mark_excess_copies(columns, hashes)).any():
        raise InputError(
            f"{table.source} has more duplicate rows than chance explains: {_format_repeats(filtered, hashes, copies)} "
            "in every column of the study. Remove the copies, or name the column that identifies a person as `id` "
            f"under [data]. {CONFIRM}"
        )


def has_visits(table: Table, identifiers: np.ndarray) -> bool:
    """Return True if a column of `table` named like a visit separates the rows with equal (rows,) `identifiers`."""
    if not (names := match_names(table.names, VISIT_NAME)):
        return False
    is_known = identifiers >= 0
    return find_visit_column(table.select_rows(is_known), identifiers[is_known]) in names


def find_count_column(table: Table, expected: Collection[str] = ()) -> str | None:
    """Return a column of `table`, other than the `expected` ones, that holds the frequencies of response patterns.

    Such a table repeats no pattern, although most patterns, or the frequent ones, have a neighbour: a pattern that
    differs in one column.
    """
    used = list_used_indices(table.names, expected) if expected else []
    max_levels = max(MAX_PATTERN_LEVELS, len(table) // 10)
    for name in match_names(table.names, COUNT_NAME):
        if table.get_column_index(name) in used or table.count_distinct(name) > 1000:
            continue
        try:
            counts = parse_counts(table, name)
        except InputError:
            continue
        others = (other for other in table.names if other and other != name and table.names.count(other) == 1)
        columns = [encode_values(table, other) for other in others if table.count_distinct(other) <= max_levels]
        hashes = _hash_rows(columns, len(table))
        if np.ptp(counts) and columns and not mark_repeats(hashes).any():
            neighbour_counts = np.sum(list(_mark_neighbours(columns, hashes)), axis=0)
            if np.mean(neighbour_counts > 0) > MIN_DENSE_SHARE or _is_associated(np.log1p(counts), neighbour_counts):
                return name
    return None


def _is_associated(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.ptp(second) and np.corrcoef(first, second)[0, 1] > min(0.7, MIN_Z / np.sqrt(len(first))))


def _check_identifiers(table: Table, form: CodedForm, name: str) -> None:
    identifiers = encode_values(table, name)
    repeats = mark_repeats(identifiers) & (identifiers >= 0)
    if repeats.any() and not any(_is_paired(comparison, identifiers) for comparison in form.comparisons.values()):
        raise InputError(
            f'{table.source} has duplicates of the `id` "{name}": {_format_repeats(table, identifiers, repeats)}. '
            f"{_suggest_filter(table, identifiers)}"
        )


def _check_undeclared_identifiers(table: Table, form: CodedForm, name: str, hashes: np.ndarray) -> None:
    """Raise if the column `name` repeats across visits or in identical rows. Other repeats may be of local numbers."""
    if not MIN_PATTERNS < table.count_distinct(name) <= len(table) - MIN_DUPLICATES:
        return
    identifiers = encode_values(table, name)
    if any(_is_paired(comparison, identifiers) for comparison in form.comparisons.values()):
        return
    repeats = np.zeros(len(table), dtype=bool)
    for comparison in form.comparisons.values():
        for in_sample in (form.in_models, form.in_means):
            repeats |= _mark_grouped_repeats(comparison, np.where(in_sample, identifiers, -1))
    if repeats.sum() < MIN_DUPLICATES:
        return
    if mark_repeats(identifiers, hashes)[repeats].mean() > 0.9 or has_visits(table, identifiers):
        raise InputError(
            f'{table.source} has duplicates in "{name}", which seems to identify a person: '
            f"{_format_repeats(table, identifiers, repeats)}. {_suggest_filter(table, identifiers)} "
            f"Add `id = {_quote_text(name)}` under [data] to refuse any duplicate. {CONFIRM}"
        )


def _mark_grouped_repeats(comparison: CodedComparison, identifiers: np.ndarray, *codes: np.ndarray) -> np.ndarray:
    """Return the (rows,) mask of rows in the groups of `comparison` that repeat `identifiers` and `codes`."""
    is_grouped = (comparison.models.group >= 0) | (comparison.means.group >= 0)
    is_counted = comparison.filter_mask & is_grouped & (identifiers >= 0)
    return mark_repeats(np.where(is_counted, identifiers, MISSING), *codes) & is_counted


def _is_paired(comparison: CodedComparison, identifiers: np.ndarray) -> bool:
    within_groups = _mark_grouped_repeats(comparison, identifiers, comparison.models.group)
    return bool(_mark_grouped_repeats(comparison, identifiers).any() and not within_groups.any())


def _suggest_filter(table: Table, identifiers: np.ndarray) -> str:
    known = table.select_rows(identifiers >= 0)
    name = find_visit_column(known, identifiers[identifiers >= 0])
    visit = max(known.get_column(name).entries, key=lambda entry: entry.n) if name else None
    if not name or not visit or visit.n < MIN_VISIT_SHARE * (identifiers.max() + 1):
        return "Keep one row for each person."
    condition = f"{_quote_text(name)} = [{_quote_text(visit.text)}]"
    return f"To keep one row for each person, add a filter such as `filter = {{ {condition} }}` under [data]."


def _format_repeats(table: Table, codes: np.ndarray, repeats: np.ndarray) -> str:
    indices = np.flatnonzero(repeats)
    rows = table.cells.index
    examples = format_list(f"row {rows[i]} repeats row {rows[np.argmax(codes == codes[i])]}" for i in indices[:3])
    return f"{format_quantity(len(indices), 'row repeats', 'rows repeat')} an earlier one ({examples})"


def _quote_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _list_pattern_columns(form: CodedForm) -> list[np.ndarray]:
    """Return (rows,) integer columns: a hash of groups and covariates, which may be redundant, and then the items."""
    background = [comparison.models.group for comparison in form.comparisons.values()]
    for covariate in form.covariates.values():
        values = covariate.level if covariate.numbers is None else covariate.numbers
        background.append(pd.factorize(np.asarray(values))[0])
    item_sets = (*form.scales.values(), *form.standalone.values())
    items = {name: codes for each in item_sets for name, codes in zip(each.keys.items, each.codes.T, strict=True)}
    return [_hash_rows(background, len(form.rows)), *items.values()]


def _weigh_columns(columns: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """Yield each of `columns` times a fixed random odd number, modulo 2 ** 64."""
    weights = np.random.default_rng(0).integers(2**63, size=len(columns)) | 1
    return (column * weight for column, weight in zip(columns, weights, strict=True))


def _hash_rows(columns: Sequence[np.ndarray], row_count: int) -> np.ndarray:
    """Return (rows,) hashes that are sums over `columns`, so that a column can be subtracted again."""
    return sum(_weigh_columns(columns), np.zeros(row_count, dtype=np.int64))


def _mark_neighbours(columns: Sequence[np.ndarray], hashes: np.ndarray) -> Iterator[np.ndarray]:
    """Yield for each of `columns` the mask of distinct `hashes` whose pattern equals another except in that column."""
    return (pd.Index(hashes - term).duplicated(keep=False) for term in _weigh_columns(columns))


def _mark_excess_copies(columns: Sequence[np.ndarray], hashes: np.ndarray) -> np.ndarray:
    """Return the (rows,) mask of the repeats that chance does not explain.

    Chance repeats a pattern only where patterns are dense, so that another one differs from it in a single column.
    """
    patterns = pd.factorize(hashes)[0]  # numbered in order of first appearance
    is_repeat = np.diff(np.maximum.accumulate(patterns), prepend=-1) == 0
    first_rows, counts = np.flatnonzero(~is_repeat), np.bincount(patterns)
    if len(counts) >= MIN_PATTERNS and 1 < np.gcd.reduce(counts) <= MAX_FILE_COPIES:
        return is_repeat
    is_isolated = (counts > 1) & (counts <= MAX_COPIES)
    minimum = max(MIN_DUPLICATES, MIN_DUPLICATE_SHARE * len(hashes))
    if is_isolated.sum() < minimum:
        return np.zeros_like(is_repeat)
    for has_neighbour in _mark_neighbours([column[first_rows] for column in columns], hashes[first_rows]):
        is_isolated &= ~has_neighbour
        if is_isolated.sum() < minimum:
            return np.zeros_like(is_repeat)
    return is_repeat & is_isolated[patterns]
