"""Against the output of tests/reference/decisions.R."""

from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import norm

from tests.decisions.studies import analyse_scores, get_rows

REFERENCE = Path(__file__).parents[1] / "reference/decisions"
DESIGNS = {"simple": {}, "complex": {"weight": "weight", "cluster": "cluster", "stratum": "stratum"}}


def analyse_reference(design):
    keys = {"data": DESIGNS[design], "comparisons": {"G": {"column": "group", "reference": "A"}}}
    return analyse_scores(pd.read_csv(REFERENCE / "data.csv"), {"cuts": [100, 125]}, **keys)


@pytest.mark.parametrize("design", DESIGNS)
def test_tables_match_r(design):
    results = analyse_reference(design)
    for stem, row_count in (("impact", 2), ("prediction", 2), ("classification", 1)):
        table = pd.read_csv(REFERENCE / f"{stem}.csv").query("design == @design").select_dtypes("number")
        for actual, expected in zip(get_rows(results, stem)[:row_count], table.to_dict("records"), strict=True):
            assert {column: actual[column] for column in expected} == pytest.approx(expected, rel=1e-6)


def test_intervals_match_delong_and_wilson():
    (expected,) = pd.read_csv(REFERENCE / "intervals.csv").to_dict("records")
    actual = get_rows(analyse_reference("simple"), "classification")[0]
    error = (expected.pop("auc_variance_reference") + expected.pop("auc_variance_focal")) ** 0.5
    assert actual["auc_diff_p"] == pytest.approx(2 * norm.sf(abs(actual["auc_diff"]) / error))
    assert {column: actual[column] for column in expected} == pytest.approx(expected)
