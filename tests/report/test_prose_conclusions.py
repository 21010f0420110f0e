"""What the chapter concludes from the methods together."""

from dataclasses import replace
from itertools import product

import pytest

from fairness.analyses import findings
from fairness.report import agreement, conclusions, mean_interpretation
from fairness.report.people import GroupPhrases, describe_filtered_people
from fairness.report.sections import build_sections
from fairness.results import dtf
from fairness.results.common import Interval
from tests.report.reading import (
    FOCAL,
    REASONS,
    Chapter,
    Supplement,
    list_codes,
    replace_pair,
    replace_result,
    replace_verdicts,
)

DISAGREEMENTS = {
    "invariance_only": (("not_supported", "supported", "inconclusive"), "the DIF tests flag no item"),
    "dif_only": (("supported", "not_supported", "inconclusive"), "invariance was supported, but the DIF tests flag"),
    "different_items": (("not_supported", "not_supported", "inconclusive"), "disagree about which items carry it"),
    "scores_not_items": (("supported", "supported", "not_supported"), "DTF is meaningful although"),
}


@pytest.mark.parametrize("code", sorted(list_codes(agreement.Disagreement)))
def test_the_prose_says_when_methods_disagree(biased, code):
    verdicts, _ = DISAGREEMENTS[code]
    results = replace_result(replace_verdicts(biased, *verdicts), "invariance", flagged_items=("i7",))
    text = Supplement(results).get_section("G")
    assert {name for name, (_, expected) in DISAGREEMENTS.items() if expected in text} == {code}


# interpretation: (the verdict of DTF, ETSSD, d, the sentence, the table's share). ETSSD has an interval of ±0.05.
INTERPRETATIONS = {
    "much_explained": (
        "not_supported",
        0.25,
        0.5,
        "estimated to explain 50% of the difference, and could explain up to 60%",
        "60%",
    ),
    "little_explained": ("supported", 0.1, 0.6, "can explain at most 25% of the difference", "25%"),
    "not_explained": ("supported", -0.07, 0.38, "explains none of the difference", "0%"),
    "bias_unknown": ("inconclusive", 0.1, 0.65, "not known how much of the difference is due to bias", None),
    "other_groups": ("supported", 0.1, 0.65, "Bias was tested with another grouping", None),
    "masked_by_bias": ("not_supported", 0.25, 0.02, "may be hiding a true difference", None),
}


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("code", sorted(list_codes(mean_interpretation.Interpretation)))
def test_the_share_of_a_mean_difference_that_bias_explains_follows_sign_and_size(biased, code, sign):
    dtf_verdict, etssd, d, _, share = INTERPRETATIONS[code]
    effect = dtf.Effect(sign * etssd, Interval(sign * etssd - 0.05, sign * etssd + 0.05))
    results = replace_result(biased, "dtf", effects=replace(biased.dtf[0].effects, etssd=effect), anchor_range=None)
    verdict, reason = ("difference", "significant") if d > 0.2 else ("no_difference", "not_significant")
    results = replace_verdicts(results, "supported", "not_supported", dtf_verdict)
    results = replace_pair(results, d=sign * d, verdict=verdict, reason=reason)
    if code == "other_groups":
        comparison = results.study.comparisons["G"].model_copy(update={"means_groups": {"Ref": ("Ref",)}})
        results = replace(results, study=results.study.model_copy(update={"comparisons": {"G": comparison}}))
    chapter = Chapter(results)
    text = chapter.get_section("Average scores")
    assert {name for name, (*_, expected, _) in INTERPRETATIONS.items() if expected in text} == {code}
    assert [cell for cell in chapter.rows("means-g-1")[0] if "%" in cell] == ([share] if share else [])
    assert ("could explain half or more" in chapter.get_section("Key findings")) == (code == "much_explained")


# answer: (the verdicts of invariance, DIF and DTF, its label)
ANSWERS = {
    "no": (("supported", "supported", "not_supported"), "No"),
    "unsettled": (("not_supported", "not_supported", "inconclusive"), "Not settled"),
    "untested": (("not_testable",) * 3, "Not known"),
    "probably": (("not_testable", "supported", "supported"), "Probably"),
    "yes": (("not_supported", "not_supported", "supported"), "Yes"),
    "not_examined": (None, "Not examined"),
}


@pytest.mark.parametrize("code", ANSWERS)
def test_the_first_page_the_section_and_the_table_give_one_answer(biased, code):
    verdicts, label = ANSWERS[code]
    results = replace_verdicts(biased, *verdicts) if verdicts else replace(biased, invariance=(), dif=(), dtf=())
    chapter = Chapter(results)
    assert chapter.find_typos() == []
    for heading in ("Key findings", "G"):
        text = chapter.get_section(heading)
        assert {other for _, other in ANSWERS.values() if f"{other} for {FOCAL}." in text} == {label}
    assert not verdicts or chapter.rows("dtf-g")[0][-1] == label
    assert ("supports using the same scores" in chapter.get_section("Summary")) == (code == "yes")


def test_yes_needs_negligible_dtf_and_no_open_verdict(biased, words):
    for verdicts in product(REASONS, repeat=3):
        (section,) = build_sections(replace_verdicts(biased, *verdicts), words)
        (conclusion,) = conclusions.derive_conclusions(section)
        is_settled = {*verdicts} <= {"supported", "not_supported"}
        assert (conclusion.answer == "yes") == (is_settled and verdicts[2] == "supported"), verdicts
        assert (conclusion.answer in ("no", "unconfirmed")) == (verdicts[2] == "not_supported"), verdicts


def test_each_focal_group_has_its_own_answer(biased):
    (result,) = replace_verdicts(biased, "supported", "supported", "supported").dtf
    other = replace(result, place=replace(result.place, focal="B"), verdict="inconclusive", reason="wide_interval")
    text = Chapter(replace(biased, dtf=(result, other))).get_section("Key findings")
    assert "Not settled for “B” respondents." in text
    assert f"Yes for {FOCAL}." in text


def test_a_finding_that_chance_can_give_is_neither_an_alarm_nor_a_pass(clean):
    [dif] = clean.dif
    others = tuple(replace(dif, place=replace(dif.place, focal=f"Foc{index}")) for index in range(40))
    effects = replace(clean.dtf[0].effects, p=0.01)
    results = replace_result(clean, "dtf", verdict="not_supported", reason="meaningful", effects=effects)
    results = replace(results, dif=(dif, *others))
    assert findings.get_comparison_outcomes(results)["G"].conclusion == "within_chance"
    text = Chapter(results).get_section("Key findings")
    assert f"In doubt for {FOCAL}. There are signs of bias, but no stronger than chance can give among the 41" in text


@pytest.mark.parametrize(
    ("comparison", "setting", "groups", "expected"),
    [
        ("Gender", {}, ["Women", "Another gender"], "women and respondents of another gender"),
        ("Age", {}, ["13-17", "50+"], "respondents aged 13–17 and 50 or over"),
        ("Age group", {}, ["Under 20"], "respondents aged under 20"),
        ("Country", {}, ["US", "Finland"], "respondents in the US and Finland"),
        ("School", {}, ["Other"], "respondents from other schools"),
        ("School", {}, ["A & B"], "“A & B” respondents"),
        ("Country", "pupils from {}", ["Philippines", "India"], "pupils from the Philippines and India"),
        ("Gender", {"Women": "mothers"}, ["Women", "Men"], "mothers and men"),
    ],
)
def test_groups_are_named_as_people(words, comparison, setting, groups, expected):
    assert GroupPhrases(comparison, setting, words)(groups).unescape() == expected


@pytest.mark.parametrize(
    ("row_filter", "expected"),
    [
        ({"country": ("US", "Canada")}, "respondents in the US or Canada"),
        ({"wave": (2,)}, "people whose wave is 2"),
        ({"country": ("US",), "wave": (2,)}, "people whose country is US and wave is 2"),
    ],
)
def test_a_row_filter_is_described_as_people(words, row_filter, expected):
    assert describe_filtered_people(row_filter, words) == expected
