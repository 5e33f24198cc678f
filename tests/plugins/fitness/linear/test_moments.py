import numpy as np
import pytest

from evoprot import PanelSearch, TrainingData
from evoprot_plugins.fitness.linear import Linear
from evoprot_plugins.fitness.linear.moments import common_shrinkage_factor, shrinkage_factors
from tests.plugins.fitness.linear.helpers import (
    cohort,
    fit,
    naive_covariance,
    shifted,
)


def test_an_included_marker_does_not_pay_for_the_search():
    X, y = shifted([1.5, 0.5], n_features=3000)
    search = fit(X, y, include=[1])
    searched = fit(X, y).with_panel([0, 1], X, y)
    assert search.markers_["weight"].iloc[1] > 5 * searched.markers_["weight"].iloc[1]


def test_copies_of_each_subject_add_no_evidence_and_no_confidence():
    (X, y), new, rows = shifted([1.2, 1.2], 60), shifted([1.2, 1.2], seed=1)[0], np.arange(180) // 3
    once, thrice = fit(X, y), fit(X[rows], y[rows], rows)
    assert once.panel_.tolist() == thrice.panel_.tolist()
    np.testing.assert_allclose(
        *(np.log(search.markers_["q_value"]) for search in (once, thrice)), atol=0.7
    )
    np.testing.assert_allclose(once.predict_proba(new), thrice.predict_proba(new), atol=0.06)


@pytest.mark.parametrize(("n_groups", "replicates", "n_subjects"), [(2, 1, 120), (20, 3, 40)])
def test_groups_with_both_classes_may_be_sites_or_pairs(n_groups, replicates, n_subjects):
    rng, rows = np.random.default_rng(1), np.arange(120) // replicates
    (X, y), groups = shifted([1.5] * 3, 120), np.arange(120) // (120 // n_groups)
    X = X[rows] + rng.normal(0, 0.5, (n_groups, 500))[groups] + rng.normal(0, 0.3, X.shape)
    assert len(TrainingData(X, y[rows], groups).units) == n_subjects


def test_the_covariance_keeps_true_factors_and_drops_chance_correlations():
    def errors(X, truth):
        moments = Linear().prepare(TrainingData(X, np.arange(len(X)) % 2))
        pairs = np.triu_indices(X.shape[1], 1)
        estimates = naive_covariance(slice(None), moments), np.corrcoef(X.T)
        return [np.abs(estimate - truth)[pairs].mean() for estimate in estimates]

    rng = np.random.default_rng(0)
    noise = rng.normal(size=(60, 1000))
    ours, sample = errors(noise, 0)
    assert ours < sample / 10
    ours, sample = errors(noise + rng.normal(size=(60, 1)), 0.5)
    assert ours < sample


@pytest.mark.parametrize("jitter", [0, 0.02])
def test_copies_of_a_marker_do_not_fill_the_panel(jitter):
    X, y = cohort()
    X[:, 100:110] = X[:, :1] + np.random.default_rng(1).normal(0, jitter, (80, 10))
    panel = PanelSearch(max_features=5).fit(X, y).panel_
    assert np.isin(panel, [0, *range(100, 110)]).sum() == 1


def test_shrunken_effects_are_right_on_average_even_among_the_largest():
    rng = np.random.default_rng(0)
    true = rng.normal(0, 2, 50_000) * (rng.random(50_000) < 0.05)
    observed = true + rng.normal(size=50_000)
    top, believed = np.argsort(observed)[-500:], observed * shrinkage_factors(observed**2, 1, 1000)
    assert observed[top].mean() > 1.4 * true[top].mean()
    assert believed[top].mean() == pytest.approx(true[top].mean(), rel=0.08)
    assert common_shrinkage_factor(rng.normal(size=100) ** 2, 1, 1000) < 0.1
    assert common_shrinkage_factor(rng.normal(0, 3, 100) ** 2, 1, 1000) == pytest.approx(
        8 / 9, abs=0.05
    )
