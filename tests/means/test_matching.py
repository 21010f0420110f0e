from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairness.analyses.means.matching import Matcher, get_caliper
from fairness.results.samples import Count
from tests.means.samples import analyse_sample, index_notices, make_category, make_number, make_sample

RULES = ["category", "bands", "years", "continuous", "default"]


@st.composite
def generate_samples(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, groups = draw(st.integers(0, 400)), tuple("ABCD"[: draw(st.integers(2, 4))])
    factories = {
        "category": lambda name: make_category(name, rng.integers(3, size=n)),
        "bands": lambda name: make_number(name, rng.integers(18, 60, n), bands=(30, 45)),
        "years": lambda name: make_number(name, rng.integers(18, 60, n), caliper=3),
        "continuous": lambda name: make_number(name, rng.normal(size=n), caliper=0.3),
        "default": lambda name: make_number(name, rng.exponential(size=n)),
    }
    covariates = [factories[rule](f"x{k}") for k, rule in enumerate(draw(st.lists(st.sampled_from(RULES), max_size=3)))]
    scores = np.where(rng.random(n) < 0.1, np.nan, rng.normal(50, 10, n))
    return make_sample(rng.choice(groups, n), scores, covariates, groups=groups)


@given(generate_samples(), st.integers(0, 99))
def test_matches_are_one_to_one_without_replacement_and_within_calipers(sample, seed):
    eligible = ~np.isnan(sample.scores["S"].reported)
    draw = Matcher(sample, seed).draw_sample(range(len(sample.groups)), eligible)
    assert (sample.group[draw.sets] == draw.groups).all()
    assert len(np.unique(draw.sets)) == draw.sets.size
    assert eligible[draw.sets].all()
    for covariate in sample.covariates:
        caliper = get_caliper(covariate)
        values = covariate.level if caliper is None else covariate.numbers
        assert (np.ptp(values[draw.sets], axis=1) <= (caliper or 0) * (1 + 1e-8)).all()


@given(generate_samples())
def test_cell_counts_are_independent_of_the_seed(sample):
    matchers = [Matcher(sample, seed) for seed in (1, 2)]
    cell = matchers[0].encode_exchangeable_cells(np.arange(len(sample.group)))
    first, second = (
        np.sort(cell[matcher.draw_sample(range(len(sample.groups))).respondent_indices]) for matcher in matchers
    )
    assert np.array_equal(first, second)


@given(generate_samples(), st.sampled_from(["pairs", "together"]))
def test_used_and_excluded_counts_sum_to_sample_size(sample, groups):
    result = analyse_sample(sample, groups=groups, draws=20)
    for account in result.accounts:
        assert account.used + sum(cause.n for cause in account.lost) == len(sample.group)
        assert all(cause.n > 0 for cause in account.lost)
    for matching in result.matchings:
        for group in matching.groups:
            assert group.before == matching.n + group.surplus + sum(cause.n for cause in matching.lost)


@given(st.integers(0, 2**32), st.integers(1, 10))
def test_integer_caliper_matching_is_maximal(seed, caliper):
    rng = np.random.default_rng(seed)
    age, group = rng.integers(0, 200, 60), rng.choice(["A", "B"], 60)
    draw = Matcher(make_sample(group, age, [make_number("age", age, caliper=caliper)]), 1).draw_sample((0, 1))
    unmatched = np.setdiff1d(np.arange(60), draw.sets)
    assert not any(group[i] != group[j] and abs(age[i] - age[j]) <= caliper for i, j in combinations(unmatched, 2))


def test_caliper_matching_selects_nearest_without_directional_bias():
    focal = np.arange(400) * 7.0  # odd and even: each value pairs in one direction, its neighbour in the other
    age = np.concatenate([focal - 1, focal + 1, focal + 2, focal])
    sample = make_sample(np.repeat(["A", "B"], [1200, 400]), age, [make_number("age", age, caliper=2)])
    gaps = np.diff(age[Matcher(sample, 1).draw_sample((0, 1)).sets], axis=1)
    assert len(gaps) == 400
    assert np.abs(gaps).max() == 1
    assert abs(gaps.mean()) < 0.15


def test_every_member_of_a_cell_is_equally_likely_to_be_drawn():
    sample = make_sample(np.repeat(["A", "B"], [12, 3]), np.zeros(15))
    drawn = np.concatenate([Matcher(sample, seed).draw_sample((0, 1)).sets[:, 0] for seed in range(800)])
    assert np.bincount(drawn) == pytest.approx(np.full(12, 200), abs=50)  # four binomial SDs


def test_missing_score_replaces_only_that_respondent():
    sample = make_sample(np.repeat(["A", "B"], [100, 20]), np.zeros(120))
    matcher = Matcher(sample, 1)
    full_draw = matcher.draw_sample((0, 1))
    reduced_draw = matcher.draw_sample((0, 1), np.arange(120) != full_draw.sets[0, 0])
    assert len(reduced_draw.sets) == 20
    assert np.setdiff1d(full_draw.sets, reduced_draw.sets).tolist() == [full_draw.sets[0, 0]]


def test_losses_are_reported_by_cause_with_balance_before_and_after():
    rng = np.random.default_rng(3)
    language = np.repeat(["English", "Welsh", "English"], [1000, 60, 40])
    covariates = [make_number("age", rng.integers(20, 40, 1100), bands=(30,)), make_category("language", language)]
    result = analyse_sample(
        make_sample(np.repeat(["A", "B"], [1000, 100]), rng.normal(50, 10, 1100), covariates), rounding=False
    )
    (matching,) = result.matchings
    assert (matching.n, matching.lost, matching.lost_most) == (40, (Count("language", 60),), True)
    assert [group.surplus for group in matching.groups] == [900, 0]
    welsh = next(line for line in matching.balance if line.level == "Welsh")
    assert (welsh.before, welsh.after, welsh.difference_after) == ((0, 0.6), (0, 0), 0)
    assert welsh.difference_before == pytest.approx(0.6 / 0.12**0.5)
    notice = index_notices(result)["matching_lost_most"]
    assert notice.prominent
    assert "40 of 100 people in B" in notice.text
    assert "60 had no partner on language" in notice.text
    assert 'means = "adjusted"' in notice.text


def test_residual_imbalance_within_bands_is_reported():
    rng = np.random.default_rng(4)
    age = np.concatenate([rng.uniform(20, 50, 200), rng.uniform(35, 50, 200)])
    result = analyse_sample(
        make_sample(np.repeat(["A", "B"], 200), age, [make_number("age", age, bands=(60,))]), refine_matching=False
    )
    assert result.matchings[0].unbalanced == ("age",)
    assert index_notices(result)["unbalanced"].prominent


def test_a_number_without_bands_or_caliper_is_matched_closely_enough_to_remove_its_effect():
    rng = np.random.default_rng(5)
    age = np.concatenate([rng.normal(40, 10, 1000), rng.normal(48, 10, 500)])
    result = analyse_sample(
        make_sample(np.repeat(["A", "B"], [1000, 500]), age, [make_number("age", age)]), rounding=False
    )
    assert result.covariates[0].rule == "default_caliper"
    assert result.covariates[0].caliper == pytest.approx(age.std(ddof=1) / 5)
    assert "default_caliper" in index_notices(result)
    assert abs(result.scales[0].differences[0].d) < 0.05


def test_a_small_group_does_not_shrink_a_set_matched_across_all_groups():
    group = np.repeat(["A", "B", "C", "D"], [80, 50, 60, 4])
    result = analyse_sample(make_sample(group, np.random.default_rng(6).normal(50, 10, 194)), groups="together")
    (scale,) = result.scales
    assert [g.n for g in scale.groups] == [50, 50, 50, 0]
    assert (scale.place.focal, scale.test.df1, scale.differences[2].reason) == ("all", 2, "small_group")
