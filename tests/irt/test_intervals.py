"""The draws behind the intervals, and the allowance for anchors that were chosen from the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtr

from fairness.analyses.dif.anchored import fit_anchored_model
from fairness.analyses.dif.uncertainty import compute_contrast, compute_limits, compute_p_value, draw_group_parameters
from fairness.models.irt.calibration import fit_irt_model
from fairness.models.irt.constraints import MEAN, build_anchor_constraints
from fairness.models.irt.effects import compute_score_differences, estimate_trait_scores
from fairness.models.irt.relinking import extract_item_differences
from fairness.models.linking.posterior import (
    CONSENSUS_PRIOR,
    EXACT_PRIOR,
    compute_implied_links,
    compute_link_posterior,
)
from fairness.workflow import prepare_study
from tests.irt.test_numerics import differentiate_numerically
from tests.support import create_study, simulate_responses


def fit_with_anchors(data, anchors):
    prepared = prepare_study(create_study(data.shape[1] - 1, analyses=["dif"], dif={"anchors": {"S": anchors}}), data)
    return fit_anchored_model(prepared.samples["dif"][0], prepared.study.dif).fit


def compute_etssd_limits(fit, criterion):
    draws = draw_group_parameters(fit, 4000, np.random.default_rng(1), criterion)
    return compute_contrast(fit, 1, draws).standardised_limits[:, -1]


@pytest.fixture(scope="module")
def biased_fit():
    """One of the two anchors is biased, by 0.3 / 0.7 trait SDs."""
    return fit_with_anchors(simulate_responses((2000, 2000), items=10, shifts={"i1": -0.3}), ["i1", "i2"])


def test_with_trusted_anchors_the_interval_is_the_delta_methods(biased_fit):
    traits = estimate_trait_scores(biased_fit, 1, biased_fit.group_parameters)

    def compute_etssd(group_parameters):
        return compute_score_differences(biased_fit.item_model, group_parameters, 1, traits).standardised[-1]

    se = np.linalg.norm(
        differentiate_numerically(compute_etssd, biased_fit.group_parameters) @ biased_fit.covariance_root
    )
    assert_allclose(
        compute_etssd_limits(biased_fit, "given"),
        compute_etssd(biased_fit.group_parameters) + np.array([-1.96, 1.96]) * se,
        atol=0.15 * se,
    )


def test_a_biased_anchor_moves_the_anchored_interval_off_the_truth_but_not_the_relinked_one(biased_fit):
    truth = -0.3 / 0.7 / 10  # approximately: a tenth of the items are shifted by that many trait SDs
    assert compute_etssd_limits(biased_fit, "given")[0] > 0.1
    low, high = compute_etssd_limits(biased_fit, "nonsig_max_a")
    assert low < truth < 0.1 < high


def test_each_item_implies_the_focal_mean_plus_its_own_dif_whatever_the_anchors(biased_fit):
    differences, derivatives = extract_item_differences(biased_fit, 1)
    implied = compute_implied_links(differences)
    means = biased_fit.group_parameters[1, MEAN] + implied.means
    assert (np.abs(means - np.r_[-0.3 / 0.7, np.zeros(9)]) < 3 * np.sqrt(implied.mean_variances)).all()
    other = fit_irt_model(biased_fit.groups, build_anchor_constraints(np.arange(10) > 7, 2))
    other_means = other.group_parameters[1, MEAN] + compute_implied_links(extract_item_differences(other, 1)[0]).means
    assert (np.abs(other_means - means) < 0.5 * np.sqrt(implied.mean_variances)).all()
    assert np.tensordot(implied.pooling_weights[..., 0], derivatives)[MEAN] == pytest.approx(-1)


@pytest.mark.parametrize("se", [0.005, 0.05])
def test_the_true_mean_is_that_of_the_items_that_agree(se):
    rng = np.random.default_rng(1)
    means = 0.2 + se * rng.normal(size=20) + 0.5 * (np.arange(20) < 6)
    draws = compute_link_posterior(means, np.full(20, se**2), EXACT_PRIOR).draw_values(1000, rng)
    assert draws.mean() == pytest.approx(means[6:].mean(), abs=0.1 * se)
    assert draws.std() == pytest.approx(se / np.sqrt(14), rel=0.15)


@pytest.mark.parametrize("prior", [EXACT_PRIOR, CONSENSUS_PRIOR])
def test_two_clusters_of_equal_size_both_stay_possible(prior):
    means = np.repeat([0, 0.5], 4) + np.tile([-0.05, -0.02, 0.02, 0.05], 2)
    draws = compute_link_posterior(means, np.full(8, 0.05**2), prior).draw_values(1000, np.random.default_rng(1))
    assert np.mean(draws > 0.25) == pytest.approx(0.5, abs=0.02)


def test_limits_leave_out_a_fortieth_on_each_side_and_hold_the_estimate():
    draws = np.random.default_rng(1).permutation(1000) + 1.0
    assert compute_limits(np.array(500), draws).tolist() == [25, 976]
    assert compute_limits(np.array(0), draws).tolist() == [0, 976]


def test_p_is_the_normal_tests_when_the_anchored_and_relinked_draws_agree():
    noise = np.repeat([-1.0, 1.0], 2)
    assert compute_p_value(noise - 2.5, is_consensus=False) == pytest.approx(2 * ndtr(-2.5))
    assert compute_p_value(noise + np.tile([10, 0], 2), is_consensus=False) == pytest.approx(0.5)


def test_the_p_of_consensus_draws_is_counted():
    assert compute_p_value(np.r_[np.full(30, -1.0), np.linspace(1, 2, 970)], is_consensus=True) == pytest.approx(0.06)
