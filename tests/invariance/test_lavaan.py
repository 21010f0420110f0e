"""Agreement with lavaan and semTools, whose output tests/reference/invariance.R wrote."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fairness
from fairness.analyses.invariance.models import fit_steps
from fairness.analyses.polychorics import compute_sample_statistics
from fairness.models.cfa.constraints import Level
from fairness.models.cfa.estimation import stack_statistics
from fairness.models.cfa.fit import fit_model
from fairness.models.cfa.item_tests import compute_score_tests
from fairness.models.cfa.structure import Structure
from fairness.results.invariance import build_invariance_tables
from fairness.workflow import prepare_study
from tests.invariance.test_numerics import build_correlation_matrix

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "reference" / "invariance"
DATA = pd.read_csv(REFERENCE_DIRECTORY / "data.csv")
DATA["weight"] = (1 + (DATA.index + 1) % 5) * np.where(DATA.group == "B", 2, 1) * np.where(DATA.b1 > 0, 1.5, 1)
A, B = [f"a{k}" for k in range(1, 7)], ["b1", "b2", "b3"]
CASES = {
    "scale": ([A], {"residuals": True}),
    "three_groups": ([A], {"groups": "together"}),
    "listwise": ([A], {"missing": "listwise"}),
    "correlated": ([A], {"correlated_residuals": {"f1": [["a5", "a4"]]}}),
    "named_partial": ([A], {"partial": {"f1": ["a2"]}}),
    "found_partial": ([A], {"residuals": True}),
    "family": ([A, ["a6", *B]], {"residuals": True}),
    "three_items": ([B], {}),
    "binary": ([[f"c{k}" for k in range(1, 7)]], {"residuals": True}),
    "mixed": ([["a1", "a3", "a4", "c2", "c4"]], {}),
    "binary_factor": ([["a1", "a3", "a4"], ["d1", "d2", "d3", "d4"]], {}),
    "weighted": ([A], {"groups": "together"}),
    "weighted_binary": ([["d1", "d2", "d3", "d4"]], {}),
}
# Both optimisers stop near 1e-4 standard errors from the minimum, and scaled statistics move with the estimates.
TOLERANCE = {"rtol": 1e-4, "atol": 1e-4}


def read_expected(stem, case):
    return pd.read_csv(REFERENCE_DIRECTORY / f"{stem}.csv").query("case == @case")


def build_study(case, **overrides):
    scales, keys = CASES[case]
    named = {f"f{k + 1}": {"items": items, "responses": list(range(7))} for k, items in enumerate(scales)}
    groups = {name: [name] for name in ("ABC" if keys.get("groups") == "together" else "AB")}
    families = {"Both": list(named)} if len(named) > 1 else {}
    return {
        "analyses": ["invariance"],
        "data": {"weight": "weight"} if "weighted" in case else {},
        "scales": named,
        "comparisons": {"G": {"column": "group", "groups": groups, "reference": "A"}},
        "invariance": {"stop_at_failure": False, "families": families, **keys, **overrides},
    }


@cache
def analyse_case(case, **overrides):
    return max(fairness.analyse(build_study(case, **overrides), DATA).invariance, key=lambda result: len(result.scales))


def prepare_sample(case):
    return max(prepare_study(build_study(case), DATA).samples["invariance"], key=lambda s: len(s.factors))


@pytest.mark.parametrize("case", CASES)
def test_steps(case):
    table = build_invariance_tables([analyse_case(case)])["invariance_partial" if "partial" in case else "invariance"]
    actual, expected = pd.DataFrame(table.rows, columns=table.columns), read_expected("steps", case)
    assert list(actual.step) == list(expected.step)
    assert expected.chisq.notna().all()
    for column in expected.columns.drop(["case", "step"]):
        assert_allclose(actual[column].astype(float), expected[column], err_msg=column, **TOLERANCE)


def test_the_steps_without_diagnostics_are_the_same_steps():
    assert fit_steps(prepare_sample("listwise")) == [(step.fit, step.change) for step in analyse_case("listwise").steps]


@pytest.mark.parametrize("case", ["scale", "binary", "weighted"])
def test_sample_statistics_with_missing_answers_and_an_empty_cell(case):
    sample, expected = prepare_sample(case), read_expected("statistics", case)
    actual = compute_sample_statistics(sample)[1]
    sd = np.sqrt(actual.variances)
    assert actual.flags.filled.any() == (case == "binary")
    assert_allclose(actual.values, expected.value, atol=1e-6)  # lavaan's own search stops near 1e-7
    assert_allclose(actual.variances, expected.variance, rtol=1e-5)
    assert_allclose(sd * (build_correlation_matrix(actual) @ sd), expected.row_sum, atol=1e-6)


@pytest.mark.parametrize("case", ["three_groups", "family"])
def test_standardised_loadings(case):
    actual = np.array([loading.values for loading in analyse_case(case).loadings]).T.ravel()
    assert_allclose(actual, read_expected("loadings", case).loading, atol=1e-5)


@pytest.mark.parametrize("case", ["three_groups", "family", "weighted"])
def test_latent_means(case):
    means = analyse_case(case, max_cfi_fall=1, max_item_effect=9).latent_means  # cut-offs that let the intercepts hold
    expected = read_expected("latent_means", case)[["difference", "se", "sd_ratio"]]
    assert_allclose([(mean.difference, mean.se, mean.sd_ratio) for mean in means], expected, atol=2e-5)


@pytest.mark.parametrize("case", ["listwise", "correlated"])
def test_reliability(case):
    actual = [(entry.alpha, entry.omega) for entry in analyse_case(case).reliability]
    assert_allclose(actual, read_expected("reliability", case)[["alpha", "omega"]], atol=1e-5)


@pytest.mark.parametrize("case", ["scale", "three_groups", "family", "weighted"])
def test_scaled_score_tests(case):
    sample = prepare_sample(case)
    observed = stack_statistics(compute_sample_statistics(sample))
    structure = Structure(sample.categories, list(sample.factors.values()))
    for step, expected in read_expected("score_tests", case).groupby("step"):
        level = Level[step.upper()]
        solution = fit_model(observed, structure, np.full(structure.items, level))
        actual = {f"v{score.item + 1}": score.test for score in compute_score_tests(observed, solution, level)}
        assert [actual[item].df for item in expected.item] == list(expected.df)
        assert_allclose([actual[item].value for item in expected.item], expected.chisq, err_msg=step, **TOLERANCE)
