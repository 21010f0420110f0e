"""Decimal marks and thousands separators are parsed unambiguously or rejected."""

import numpy as np

from fairness.workflow import prepare_study
from tests.study.helpers import get_error_message, make_file_study, write_csv


def test_ambiguous_separator_requires_decimal_key(respondents, tmp_path):
    scores = np.array(["1,250", "2,500", "9,800"])[np.searchsorted([46, 54], respondents["t"])]
    path = write_csv(tmp_path, respondents.assign(t=scores).to_csv(index=False))
    assert "decimal" in get_error_message(make_file_study(path))
    for decimal, expected in ((".", {1250, 2500, 9800}), (",", {1.25, 2.5, 9.8})):
        settings = make_file_study(path, decimal=decimal)
        settings["scales"]["S"]["metric"] = {"name": "Points"}
        assert set(prepare_study(settings).coded[0].scales["S"].supplied) == expected


def test_one_decimal_comma_does_not_turn_scores_with_three_decimals_into_thousands(respondents, tmp_path):
    respondents["t"] = ["51,5", *(f"{t:.3f}" for t in respondents["t"][1:])]
    path = write_csv(tmp_path, respondents.to_csv(index=False))
    assert "may be a decimal mark" in get_error_message(make_file_study(path))
    assert '"51,5" in 1 row' in get_error_message(make_file_study(path, decimal="."))


def test_thousands_separator_requires_an_unambiguous_value(respondents, tmp_path):
    def make_study_with_ages(*first):
        ages = [*first, *(f"{age},5" for age in respondents["age"][len(first) :])]
        settings = make_file_study(write_csv(tmp_path, respondents.assign(age=ages).to_csv(index=False, sep=";")))
        settings["covariates"]["age"]["confirm_outliers"] = True
        return settings

    assert '"55.123" in 1 row (row 2)' in get_error_message(make_study_with_ages("55.123", "41,123", "42,123"))
    assert {55123, 1250.5} < set(
        prepare_study(make_study_with_ages("55.123", "1.250,50")).samples["means"][0].covariates[0].numbers
    )
