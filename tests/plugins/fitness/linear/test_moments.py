import numpy as np
import pytest

from evoprot import TrainingData
from tests.plugins.fitness.linear.helpers import fit, shifted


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
