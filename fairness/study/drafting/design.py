"""Guesses at the columns of a sampling design, for `fairness init`."""

import re

import numpy as np

from fairness.errors import InputError
from fairness.study.coding.design import parse_weights
from fairness.study.readers.reshaping import MAX_VISITS, encode_values, find_visit_column, mark_repeats
from fairness.study.readers.roles import match_names
from fairness.study.readers.table import Table

_SAMPLING = "tot|total|final|stud|student|stu|person|case|samp|sample|sampling|survey|norm|design|poststrat|census|p"
# In order of preference. Each pattern matches a whole name, in lower case and without separators.
WEIGHT_NAMES = (re.compile(rf"({_SAMPLING})+(weight|wgt|wght|wt)s?|wfstuwt"), re.compile(r"(weight|wgt|wght|wt)s?|w"))
CLUSTER_NAMES = tuple(
    re.compile(rf"(id|cnt)?({names})(id|code|no|nr|number|name)?")
    for names in ("psu|cluster", "school|sch|site|clinic|centre|center|hospital", "class|classroom|teacher")
)
BODY_NAME = re.compile(r"(height|ht|bmi)(cm|m|in)?")
MAX_BODY_VARIATION = 0.35  # SD over mean: body weights vary less, and their mean is far from 1
MIN_CLUSTERS = 10  # fewer values are more likely a type of school, or a grade
MIN_AGREEMENT_Z = 5


def guess_weight_column(table: Table) -> str | None:
    """Return the column that the file of `table` declares as its weight, or one with the name and values of one."""
    if table.weight_name:
        return table.weight_name
    for pattern in WEIGHT_NAMES:
        for name in match_names(table.names, pattern):
            try:
                weights = parse_weights(table, name)
            except InputError:
                continue
            is_body_like = weights.std() < MAX_BODY_VARIATION * weights.mean() or match_names(table.names, BODY_NAME)
            if np.ptp(weights) and (pattern is WEIGHT_NAMES[0] or abs(weights.mean() - 1) < 0.1 or not is_body_like):
                return name
    return None


def guess_cluster_column(table: Table) -> str | None:
    """Return a column of `table` that is named like a school or site, is never blank, and has enough shared values."""
    for name in (name for pattern in CLUSTER_NAMES for name in match_names(table.names, pattern)):
        codes = encode_values(table, name)
        if codes.min() >= 0 and MIN_CLUSTERS <= codes.max() + 1 <= len(table) / 2:
            return name
    return None


def find_pairing_column(table: Table, name: str) -> str | None:
    """Return the column of `table`, such as a mode, that separates the rows of each person in the ID column `name`.

    One person's rows agree in more cells than those of different people who share a local number.
    """
    identifiers = encode_values(table, name)
    known, identifiers = table.select_rows(identifiers >= 0), identifiers[identifiers >= 0]
    repeats = np.flatnonzero(mark_repeats(identifiers))
    if not len(repeats) or not (separator := find_visit_column(known, identifiers)):
        return None
    firsts = np.unique(identifiers, return_index=True)[1][identifiers[repeats]]
    gains = np.zeros(len(repeats))
    for other in known.names:
        if other and other != separator and known.names.count(other) == 1 and known.count_distinct(other) <= MAX_VISITS:
            codes = encode_values(known, other)
            gains += (codes[repeats] == codes[firsts]).astype(int) - (codes[repeats] == codes[np.roll(firsts, 1)])
    return separator if gains.sum() > MIN_AGREEMENT_Z * np.linalg.norm(gains) else None
