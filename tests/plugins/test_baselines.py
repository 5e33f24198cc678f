import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway, rankdata
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import RidgeCV, lars_path
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from evoprot import PAM, BestMarker, Boosting, Lasso, assess
from evoprot_plugins.baselines.base import screened
from evoprot_plugins.baselines.quantities import RIDGES, LassoRegression
from evoprot_plugins.baselines.sparse import lasso_path
from tests.cohorts import known_truth, search_for

ALL = [Boosting(n_stumps=10), PAM(), Lasso(), BestMarker()]


def overlapping(n_classes, n_features=8, n_samples=150):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_samples)
    X = rng.normal(size=(n_samples, n_features)) + 0.6 * rng.normal(size=(n_classes, n_features))[y]
    return X, y


@pytest.mark.parametrize("model", ALL, ids=repr)
def test_they_are_scikit_learn_classifiers(model):
    results = check_estimator(model, on_skip=None, on_fail=None)
    assert [check["check_name"] for check in results if check["status"] == "failed"] == []


@pytest.mark.parametrize("n_classes", [2, 4])
def test_boosting_is_scikit_learns_adaboost(n_classes):
    X, y = overlapping(n_classes)
    X[:, 0] = X[:, 0].round()
    ours = Boosting(25, screen=False).fit(X, y)
    theirs = AdaBoostClassifier(n_estimators=25).fit(X, y)
    assert ours.markers_.tolist() == [stump.tree_.feature[0] for stump in theirs.estimators_]
    assert np.allclose(ours.votes_[:, 0].sum(axis=1), theirs.estimator_weights_)
    fresh = np.random.default_rng(1).normal(size=(200, 8))
    assert np.array_equal(ours.predict(fresh), theirs.predict(fresh))


def test_boosting_learns_every_class_where_splits_tie():
    y = np.arange(40) % 4
    X = np.array([[0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0]]).T[y]
    assert Boosting().fit(np.c_[X, y == 2, y == 3], y).score(np.c_[X, y == 2, y == 3], y) == 1


def test_pam_keeps_the_features_that_scikit_learn_leaves_unshrunk():
    X, y = overlapping(3, 40)
    ours, theirs = PAM(threshold=2).fit(X, y), NearestCentroid(shrink_threshold=2).fit(X, y)
    assert np.array_equal(ours.get_support(), theirs.deviations_.any(axis=0))
    assert 0 < ours.get_support().sum() < 40
    spread = theirs.within_class_std_dev_ + np.median(theirs.within_class_std_dev_)
    distances = (((X[:, None] - theirs.centroids_) / spread) ** 2).sum(axis=2)
    assert np.array_equal(ours.predict(X), distances.argmin(axis=1))


@pytest.mark.parametrize("order", "CF")
def test_the_screen_is_bonferronis_with_a_floor(order):
    X, y = overlapping(2, 300)
    X = np.asarray(X + 1e8, order=order)
    passing = np.flatnonzero(f_oneway(X[y == 0] - 1e8, X[y == 1] - 1e8).pvalue < 0.05 / 300)
    assert sorted(screened(X, y)) == passing.tolist()
    assert len(screened(X, np.arange(150) % 2)) == 50


def test_lasso_takes_the_head_of_the_path():
    X, y = overlapping(2, 60)
    _, active, _ = lars_path(scale(X), y - y.mean(), method="lasso", max_iter=5)
    assert Lasso(5).fit(X, y).markers_.tolist() == active


@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize("seed", range(5))
def test_the_path_is_scikit_learns_where_markers_leave_and_columns_repeat(seed, kind):
    rng = np.random.default_rng(seed)
    X = scale(rng.normal(size=(30, 5)) @ rng.normal(size=(5, 40)) + rng.normal(size=(30, 40)) / 2)
    target = scale(X[:, :20] @ rng.normal(size=20))
    paths = (lars_path(X, target, method="lasso", max_iter=steps)[1] for steps in range(20, 99))
    steps, expected = next((n, path) for n, path in enumerate(paths) if len(path) == 20)
    assert steps, "no marker left this path"
    found = lasso_path(np.c_[X, X].astype(kind), target, 20)
    assert [column % 40 for column in found] == expected


def test_a_path_ends_where_the_fit_is_perfect():
    X = scale(overlapping(2, 30, 6)[0])
    assert len(lasso_path(X, X.sum(axis=1), 10)) == 5
    assert sorted(lasso_path(X[:, :3], X.sum(axis=1), 10)) == [0, 1, 2]


def test_the_ridge_is_tuned_as_scikit_learn_tunes_it():
    X, y = overlapping(3, 20, 40)
    ours = LassoRegression(8).fit(X, y + X[:, 0])
    chosen = scale(X[:, ours.markers_])
    assert np.allclose(ours.predict(X), RidgeCV(RIDGES).fit(chosen, y + X[:, 0]).predict(chosen))


def test_tied_values_share_their_rank():
    X, y = overlapping(2)
    model = BestMarker().fit(X := X.round(), y)
    assert np.allclose(model.ranks_ * len(y), np.unique(rankdata(X[:, model.markers_])))


def test_the_best_marker_is_chosen_on_ranks(planted):
    X, y = planted
    X[:, 17] -= 9 * y
    X[0, 17] = 1000
    assert BestMarker().fit(X, y).markers_.tolist() == [17]


@pytest.mark.parametrize("model", ALL, ids=repr)
def test_gaps_constant_columns_and_column_order_do_no_harm(model, planted):
    X, y = planted
    X[:, 0], X[:, 1], X[::15, 3] = np.nan, 0.1, np.nan
    X = pd.DataFrame(X).add_prefix("p")
    assert model.fit(X[:40], y[:40]).score(X[40:].iloc[:, ::-1], y[40:]) >= 0.85
    assert np.isfinite(model.fit(np.ones((60, 3)), y).predict_proba(np.ones((2, 3)))).all()


@pytest.mark.parametrize("kind", [Boosting, PAM])
def test_normalising_removes_the_amount_of_sample(kind, planted):
    X, y = planted[0] + 10, planted[1]
    model = kind(normalise=True).fit(X, y)
    assert np.allclose(model.predict_proba(4 * X), model.predict_proba(X))


@pytest.mark.parametrize("kind", ["two classes", "number", "survival"])
def test_baselines_do_as_well_on_amounts_as_on_their_logarithms(kind):
    X, y = known_truth(kind, 100, 0)
    on_amounts, on_logs = (
        assess(search_for(kind), values, y, cv=2, baselines=True).baselines.iloc[:, 0]
        for values in (X**2, np.log(X / 32))
    )
    assert on_amounts.to_numpy() == pytest.approx(on_logs.to_numpy(), abs=0.015)


def test_what_is_not_skewed_keeps_its_scale():
    X, y = overlapping(2)
    X = np.c_[X, X + 9, np.random.default_rng(0).uniform(0, 1e4, X.shape)]
    assert (Lasso(log_skewed=True).fit(X, y).weights_ == Lasso().fit(X, y).weights_).all()
