import numpy as np
import pytest
from scipy.stats import norm, rankdata, zscore

from evoprot import PanelSearch
from evoprot_plugins.fitness.linear.scores import robust_scores
from tests.plugins.fitness.linear.helpers import SHORT, cohort


def test_scores_are_the_mean_of_normal_scores_and_of_clipped_values():
    X, y = cohort(41, 2000)
    X = X.round()
    X[:8, 5] = np.nan
    normal = norm.ppf(rankdata(X, axis=0, nan_policy="omit") / (np.isfinite(X).sum(0) + 1))
    clipped = X.clip(np.sort(X, 0)[1], -np.sort(-X, 0)[1])
    plain = zscore(clipped, nan_policy="omit") * np.sqrt(np.nanmean(normal**2, 0))
    np.testing.assert_allclose(robust_scores(X, y).T, np.nan_to_num(normal + plain) / 2, atol=0.02)


def test_a_protein_that_one_class_lacks_is_a_marker():
    X, y = cohort()
    X = X[:, 2:]
    X[y == 0, 50] = np.nan
    search = PanelSearch(max_features=1, stop=SHORT).fit(X, y)
    assert search.panel_.tolist() == [50]
    assert search.predict(X[y == 0]).max() == 0
    assert search.score(X, y) > 0.9


def test_units_and_the_size_of_an_outlier_change_nothing_in_the_search():
    X, y = cohort()
    other = 1e9 * X + 5
    other[X.argmax(0), range(300)] = 1e30
    plain, changed = (PanelSearch(stop=SHORT).fit(values, y) for values in (X, other))
    assert plain.panel_.tolist() == changed.panel_.tolist()
    assert plain.search_score_ == pytest.approx(changed.search_score_)


def test_skew_does_not_hide_the_markers():
    (X, y), (new, truth) = cohort(), cohort(400, seed=1)
    search = PanelSearch(stop=SHORT).fit(np.exp(X), y)
    assert {0, 1} <= set(search.panel_)
    assert search.score(np.exp(new), truth) > 0.9


def test_adapted_scores_never_fall_as_a_skewed_value_rises():
    X, y = np.random.default_rng(0).lognormal(0, 3, (300, 300)), np.arange(300) % 2
    scores = np.take_along_axis(robust_scores(X, y, adapts=True), X.T.argsort(), 1)
    assert (np.diff(scores) >= 0).all()
