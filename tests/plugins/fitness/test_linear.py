from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, rankdata, zscore
from sklearn.covariance import ledoit_wolf

import evoprot
from evoprot import PanelContext, Panels, PanelSearch, TrainingData
from evoprot.testing import check_fitness
from evoprot_plugins.discriminant import discriminant_weights
from evoprot_plugins.fitness.linear import Linear
from evoprot_plugins.fitness.linear.scaling import robust_scores

SHORT = {"name": "generations", "limit": 30}


def cohort(n_samples=80, n_features=300, n_classes=2, seed=0):
    """Column k is raised in class k. Three factors disturb every column."""
    rng, y = np.random.default_rng(seed), np.arange(n_samples) % n_classes
    factors = np.random.default_rng(99).normal(size=(3, n_features))
    X = rng.normal(size=(n_samples, n_features)) + rng.normal(size=(n_samples, 3)) @ factors
    X[:, :n_classes] += 4 * np.eye(n_classes)[y]
    return X, y


def scores_of(panels, moments):
    return Linear().score_all(Panels.of(panels), moments)["score"]


def naive_covariance(panel, moments):
    rows = moments.geometry.components[panel].astype(float)
    common, own = (
        rows * moments.geometry.shares @ rows.T,
        rows * (1 - moments.geometry.shares) @ rows.T,
    )
    scales = np.sqrt(np.outer(own.diagonal(), own.diagonal()))
    stretches = np.outer(moments.geometry.stretches[panel], moments.geometry.stretches[panel])
    return (
        common + stretches * scales * (own / scales) ** 5 + np.diag(moments.geometry.ridges[panel])
    )


def naive_score(panel, moments):
    precision = np.linalg.inv(naive_covariance(panel, moments))
    gaps = [one - other for one, other in combinations(moments.geometry.means[panel].T, 2)]
    bound = np.mean([(1 + gap @ precision @ gap / 32) ** -4 for gap in gaps])
    return np.sqrt(32 * (bound**-0.25 - 1))


def test_it_keeps_the_contract():
    check_fitness(Linear())


def test_scores_are_the_mean_of_normal_scores_and_of_clipped_values():
    X, y = cohort(41, 2000)
    X = X.round()
    X[:8, 5] = np.nan
    normal = norm.ppf(rankdata(X, axis=0, nan_policy="omit") / (np.isfinite(X).sum(0) + 1))
    clipped = X.clip(np.sort(X, 0)[1], -np.sort(-X, 0)[1])
    plain = zscore(clipped, nan_policy="omit") * np.sqrt(np.nanmean(normal**2, 0))
    np.testing.assert_allclose(robust_scores(X, y).T, np.nan_to_num(normal + plain) / 2, atol=0.02)


@pytest.mark.parametrize(("n_samples", "n_classes"), [(40, 2), (60, 5), (600, 3)])
def test_the_kernel_matches_the_formula_whatever_came_before(n_samples, n_classes):
    moments = Linear().prepare(TrainingData(*cohort(n_samples, 300, n_classes)))
    panels = [[0], [0, 1, 7], [0, 1, 7], [0, 1], [0, 1, 9, 11], [0, 2, 9], list(range(100))]
    together = scores_of(panels, moments)
    np.testing.assert_allclose(together, [naive_score(one, moments) for one in panels], rtol=1e-4)
    assert together.tolist() == [scores_of([one], moments)[0] for one in panels]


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


@pytest.mark.parametrize("n_markers", [5, 60])
def test_the_model_shrinks_as_scikit_learns_ledoit_wolf_does(n_markers):
    residuals = cohort(30, n_markers + 2)[0][:, 2:]
    residuals /= np.sqrt((residuals**2).mean(0))
    effects = np.arange(2.0 * n_markers).reshape(-1, 2)
    expected = np.linalg.solve(ledoit_wolf(residuals, assume_centered=True)[0], effects)
    np.testing.assert_allclose(discriminant_weights(effects, residuals.T), expected)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_it_finds_the_markers_among_gaps_constants_and_copies(n_classes):
    (X, y), (new, truth) = cohort(160, 300, n_classes), cohort(400, 300, n_classes, seed=1)
    X[np.random.default_rng(2).random(X.shape) < 0.25] = np.nan
    X[:, 10], X[:, 11], X[:, 12] = 7.0, np.nan, X[:, 13]
    search = PanelSearch().fit(X, y)
    assert set(range(n_classes)) <= set(search.panel_)
    assert not {10, 11} & set(search.panel_)
    assert search.score(new, truth) > 0.85


@pytest.mark.parametrize("jitter", [0, 0.02])
def test_copies_of_a_marker_do_not_fill_the_panel(jitter):
    X, y = cohort()
    X[:, 100:110] = X[:, :1] + np.random.default_rng(1).normal(0, jitter, (80, 10))
    panel = PanelSearch(max_features=5).fit(X, y).panel_
    assert np.isin(panel, [0, *range(100, 110)]).sum() == 1


def test_a_protein_that_one_class_lacks_is_a_marker():
    X, y = cohort()
    X = X[:, 2:]
    X[y == 0, 50] = np.nan
    search = PanelSearch(max_features=1, stop=SHORT).fit(X, y)
    assert search.panel_.tolist() == [50]
    assert search.predict(X[y == 0]).max() == 0
    assert search.score(X, y) > 0.9


def test_a_rare_class_is_not_outvoted():
    (X, y), (new, truth) = cohort(200), cohort(400, seed=1)
    keep = (y == 0) | (np.arange(200) < 20)
    assert PanelSearch().fit(X[keep], y[keep]).predict(new[truth == 1]).mean() > 0.8


def test_units_and_the_size_of_an_outlier_change_nothing_in_the_search():
    X, y = cohort()
    other = 1e9 * X + 5
    other[X.argmax(0), range(300)] = 1e30
    plain, changed = (PanelSearch(stop=SHORT).fit(one, y) for one in (X, other))
    assert plain.panel_.tolist() == changed.panel_.tolist()
    assert plain.search_score_ == pytest.approx(changed.search_score_)


def test_skew_does_not_hide_the_markers():
    (X, y), (new, truth) = cohort(), cohort(400, seed=1)
    search = PanelSearch(stop=SHORT).fit(np.exp(X), y)
    assert {0, 1} <= set(search.panel_)
    assert search.score(np.exp(new), truth) > 0.9


def test_threads_change_nothing():
    X, y = cohort()
    one, two = (PanelSearch(stop=SHORT, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert np.array_equal(one.predict_proba(X), two.predict_proba(X))


@pytest.mark.parametrize("labels", [[0, 1], [0, 0, 0, 1], [0, 1, 2], [0, 1] * 9 + [2]])
@pytest.mark.parametrize("n_markers", [1, 3, 3000])
@pytest.mark.parametrize("fill", [None, 0.0, np.nan])
def test_the_model_copes_with_any_panel(labels, n_markers, fill):
    y = np.array(labels)
    X = np.random.default_rng(0).normal(size=(len(y), n_markers)) + 9 * y[:, None]
    X[:, 0] = X[:, -1] if fill is None else fill
    model = Linear().model(X, y, PanelContext(np.arange(n_markers), TrainingData(X, y)))
    probabilities = model.predict_proba(np.r_[X, np.full((1, n_markers), np.nan)])
    np.testing.assert_allclose(probabilities.sum(1), 1)
    if fill is None or n_markers > 1:
        assert probabilities[:-1].argmax(1)[y == y.max()].min() == y.max()
    else:
        np.testing.assert_allclose(probabilities, 1 / (y.max() + 1))
    assert np.isfinite(scores_of([[0]], Linear().prepare(TrainingData(X, y)))).all()


def test_probabilities_are_modest_on_noise_and_firm_on_a_clear_signal():
    noise, y = np.random.default_rng(0).normal(size=(2, 60, 3000)), np.arange(60) % 2
    assert PanelSearch().fit(noise[0], y).predict_proba(noise[1]).max(1).mean() < 0.75
    (X, y), (new, truth) = cohort(), cohort(seed=1)
    assert PanelSearch().fit(X, y).predict_proba(new)[np.arange(80), truth].mean() > 0.85


def test_markers_have_a_weight_and_a_direction(planted):
    X, y = planted
    markers = PanelSearch(stop=SHORT).fit(X, np.array(["control", "ill"])[y]).markers_
    strongest = markers.set_index("column").nlargest(2, "weight")["direction"]
    assert strongest.to_dict() == {3: "high favours ill", 17: "high favours control"}


def test_one_sample_is_predicted_from_the_panel_alone():
    X, y = cohort()
    table = pd.DataFrame(X).add_prefix("p")
    search = PanelSearch(stop=SHORT).fit(table, y)
    alone = search.predict_proba(table.iloc[:1, search.panel_])
    np.testing.assert_allclose(alone, search.predict_proba(table)[:1])


def test_each_size_has_the_best_panel_that_the_limits_allow():
    X, y = cohort(n_features=20)
    table = pd.DataFrame(X, columns=[f"{1000.5 + 10 * column}" for column in range(20)])
    search = PanelSearch(include=[1050.5], exclude=[0, "1070.5"], max_features=5).fit(table, y)
    moments, free = Linear().prepare(TrainingData(X, y, include=(5,))), set(range(20)) - {0, 5, 7}
    for size in range(1, 6):
        best = scores_of([[5, *rest] for rest in combinations(free, size - 1)], moments).max()
        assert search.by_size_[size].score == pytest.approx(best)


@pytest.mark.parametrize(("size", "n_features"), [(4, 300), (25, 300), (6, 6)])
def test_an_exact_size_holds(size, n_features):
    X, y = cohort(n_features=n_features)
    search = PanelSearch(min_features=size, max_features=size, stop=SHORT).fit(X, y)
    assert list(search.by_size_) == [len(search.panel_)] == [size]


def test_a_near_copy_stands_in_for_a_marker_unless_it_is_excluded(planted):
    X, y = planted
    X[:, 8] = X[:, 9] = X[:, 3] + np.random.default_rng(1).normal(0, 0.05, 60)
    search = PanelSearch(include=[3, 17], exclude=[9], max_features=2).fit(X, y)
    [(column, loss)], none = search.stand_ins_
    kept, swapped = scores_of(
        [[3, 17], [8, 17]], Linear().prepare(TrainingData(X, y, include=(3, 17)))
    )
    assert (column, none) == (8, [])
    assert loss == pytest.approx(kept - swapped)


def test_evolution_beats_random_search_with_as_many_evaluations():
    (X, y), budget = cohort(n_features=2000), {"name": "evaluations", "limit": 6000}
    evolved, blind = (evoprot.recipe(name, stop=budget).fit(X, y) for name in ("linear", "random"))
    assert evolved.n_evaluations_ == blind.n_evaluations_
    assert evolved.record_.hall[0].score > blind.record_.hall[0].score
