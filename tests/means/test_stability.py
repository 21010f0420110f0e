from collections import Counter

import numpy as np
import pytest

from tests.means.samples import analyse_sample, index_notices, make_category, make_number, make_sample


def make_unbalanced_sample(effect=0.25, sizes=(1500, 185)):
    rng = np.random.default_rng(1)
    scores = [(x - x.mean()) / x.std() * 10 + 50 for x in map(rng.standard_normal, sizes)]
    scores[1] += 10 * effect
    return make_sample(np.repeat(list("ABC")[: len(sizes)], sizes), np.concatenate(scores))


def get_first_difference(result):
    return result.scales[0].differences[0]


def test_draw_dependent_verdict_is_flagged():
    result = analyse_sample(make_unbalanced_sample())
    stability = get_first_difference(result).stability
    assert stability.draws == 500
    assert stability.mean == pytest.approx(0.25, abs=0.015)
    assert stability.sd == pytest.approx(((1 - 185 / 1500) / 185) ** 0.5, rel=0.13)  # a finite population's; four SEs
    assert stability.lowest < stability.middle.low < 0.2 < stability.middle.high < stability.highest
    assert stability.same_verdict < 0.6
    assert index_notices(result).keys() & {"depends_on_draw", "atypical_draw"}


@pytest.mark.parametrize(("effect", "sizes"), [(0.25, (1500, 185)), (0.05, (300, 50)), (0.3, (900, 185, 400))])
def test_same_verdict_share_matches_frequency_across_seeds(effect, sizes):
    sample = make_unbalanced_sample(effect, sizes)
    verdict_counts = Counter(
        get_first_difference(analyse_sample(sample, seed, draws=1, groups="together")).verdict for seed in range(150)
    )
    for seed in range(4):
        difference = get_first_difference(analyse_sample(sample, seed, draws=2000, groups="together"))
        share = difference.stability.same_verdict
        assert share == pytest.approx(verdict_counts[difference.verdict] / 150, abs=4 * (0.25 / 150) ** 0.5)


def test_extreme_first_draw_is_flagged_as_atypical():
    sample = make_unbalanced_sample(effect=0.1)
    extreme_seed = max(range(40), key=lambda seed: get_first_difference(analyse_sample(sample, seed, draws=1)).d)
    result = analyse_sample(sample, extreme_seed, draw="first")
    assert (get_first_difference(result).stability.code, get_first_difference(result).stability.usual_verdict) == (
        "atypical_verdict",
        "no_difference",
    )
    assert "not typical" in index_notices(result)["atypical_draw"].text


def test_a_clear_difference_keeps_its_verdict_in_every_draw():
    stability = get_first_difference(analyse_sample(make_unbalanced_sample(effect=1))).stability
    assert (stability.same_verdict, stability.usual_verdict) == (1, "difference")


def test_equal_group_sizes_give_a_fixed_sample():
    difference = get_first_difference(analyse_sample(make_unbalanced_sample(sizes=(60, 60))))
    stability = difference.stability
    assert (stability.code, stability.same_verdict) == ("fixed", 1)
    assert [stability.lowest, stability.highest] == pytest.approx([difference.d] * 2)


def test_further_draws_respect_the_covariates_and_the_missing_scores():
    rng = np.random.default_rng(2)
    group = np.repeat(["A", "B"], [900, 300])
    age, region = rng.integers(20, 50, 1200) + 8 * (group == "B"), rng.integers(3, size=1200) * (group == "A")
    scores = {"Whole": age + 20.0 * region, "Gaps": np.where(rng.random(1200) < 0.3, np.nan, age + 20.0 * region)}
    result = analyse_sample(
        make_sample(group, scores, [make_number("age", age, caliper=1), make_category("region", region)])
    )
    for scale in result.scales:  # the score follows from the covariates, so no valid draw can change d
        difference = scale.differences[0]
        assert [difference.stability.lowest, difference.stability.highest] == pytest.approx([difference.d] * 2)


def test_first_draw_is_independent_of_draw_count():
    one, many = (
        get_first_difference(analyse_sample(make_unbalanced_sample(), draws=draws, draw="first")) for draws in (1, 50)
    )
    assert (one.d, one.stability, many.stability.draws) == (many.d, None, 50)
