"""What `mlp`, `knn` and `estimator` have in common."""

import numpy as np
import pytest

import evoprot
from evoprot import PanelContext, Panels, TrainingData

each = pytest.mark.parametrize("name", ["mlp", "knn", "estimator"])
compiled = pytest.mark.parametrize("name", ["mlp", "knn"])


def scores(name, X, y, panel, groups=None):
    fitness, data = evoprot.component("fitness", name), TrainingData(X, y, groups)
    context = PanelContext(np.array(panel), data, fitness.prepare(data))
    return fitness.score(X[:, panel], y, context)


def model(name, X, y):
    context = PanelContext(np.arange(X.shape[1]), TrainingData(X, y))
    return evoprot.component("fitness", name).model(X, y, context)


@each
def test_a_search_finds_a_planted_marker_and_stops_when_perfect(name, planted):
    X, y = planted
    X[:, 3] += 9 * y
    search = evoprot.PanelSearch(
        fitness=name, population_size=20, max_features=3, stop=["perfect", "generations"]
    ).fit(X, y)
    assert {3, 17} & set(search.panel_)
    assert search.metrics_["accuracy"] == search.score(X, y) == 1
    assert "perfect" in search.stop_reason_


@each
def test_replicates_do_not_vouch_for_each_other(name):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 10)
    X, y, panel = rng.normal(size=(40, 60))[groups], groups % 2, np.arange(60)
    assert scores(name, X, y, panel)["accuracy"] > 0.95
    assert scores(name, X, y, panel, groups)["accuracy"] < 0.7


@each
def test_a_small_class_is_found_among_three(name):
    y = np.repeat([0, 1, 2], [200, 40, 10])
    X = np.random.default_rng(0).normal(size=(250, 2)) + 3 * np.eye(3)[y, 1:]
    assert scores(name, X, y, [0, 1])["balanced_accuracy"] > 0.8
    shares = model(name, X, y).predict_proba(X)
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-12)
    assert np.mean(shares.argmax(axis=1)[y == 2] == 2) >= 0.8


@each
def test_four_samples_are_enough(name):
    X, y = np.array([[0.0], [0.1], [5.0], [5.1]]), np.array([0, 0, 1, 1])
    assert scores(name, X, y, [0])["accuracy"] == 1


@each
@pytest.mark.parametrize("width", [1, 300])
def test_constant_markers_score_as_chance(name, width):
    X, y = np.full((30, width), 0.1), np.repeat([0, 1], [20, 10])
    result = scores(name, X, y, np.arange(width))
    assert result["balanced_accuracy"] == pytest.approx(0.5, abs=0.15)
    assert np.isfinite(result["score"])


@compiled
def test_units_offsets_and_layout_change_nothing(name, planted):
    X, y = planted
    expected = scores(name, X, y, [1, 3, 5])
    for other in (X * 1e-9, X * 1e9, X + 1e9, np.asfortranarray(X, np.float32)):
        assert scores(name, other, y, [1, 3, 5]) == pytest.approx(expected, rel=0.02)


@compiled
def test_a_score_does_not_depend_on_the_other_panels(name, planted):
    fitness, panels = evoprot.component("fitness", name), [[0, 1, 2, 4, 5], [3], [6, 17]]
    together = fitness.score_all(Panels.of(panels), fitness.prepare(TrainingData(*planted)))
    assert together["score"].tolist() == [scores(name, *planted, row)["score"] for row in panels]


@compiled
def test_a_model_is_rebuilt_from_its_state_and_survives_wild_values(name, planted):
    X, y = planted
    fitted = model(name, X, y)
    rebuilt = type(fitted).from_state(fitted.state())
    np.testing.assert_array_equal(rebuilt.predict_proba(X), fitted.predict_proba(X))
    np.testing.assert_allclose(fitted.predict_proba(X * 1e200).sum(axis=1), 1)


@each
def test_scikit_learns_tiny_problems_are_solved(name):
    from sklearn.utils.estimator_checks import estimator_checks_generator

    search = evoprot.PanelSearch(
        fitness=name, population_size=4, stop={"name": "generations", "limit": 1}
    )
    wanted = ("check_classifiers_classes", "check_fit2d_1feature", "check_estimators_nan_inf")
    checks = [
        pair for pair in estimator_checks_generator(search) if pair[1].func.__name__ in wanted
    ]
    assert len(checks) == len(wanted)
    for estimator, check in checks:
        check(estimator)
