import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

import evoprot
from evoprot import PanelContext, Panels, TrainingData
from evoprot_plugins.fitness.mlp import (
    Mlp,
    initial_weights,
    loss_and_gradient,
    minimise,
    train_network,
)


def task_of(n_samples, n_markers, n_hidden, n_classes, decay):
    rng = np.random.default_rng(0)
    y = np.arange(n_samples) % n_classes
    markers = (rng.normal(size=(n_markers, n_samples)) + y / 2) / np.sqrt(n_markers)
    inputs = np.vstack([markers, np.ones(n_samples)]).astype(np.float32)
    return inputs, y, rng.dirichlet(np.full(n_samples, 5)).astype(np.float32), n_hidden, decay


def naive_loss(weights, task):
    inputs, y, shares, n_hidden, decay = task
    first, second = np.split(weights.astype(float), [n_hidden * len(inputs)])
    hidden = np.vstack([np.tanh(first.reshape(n_hidden, -1) @ inputs), np.ones(len(y))])
    logs = log_softmax(second.reshape(-1, n_hidden + 1) @ hidden, axis=0)
    return -shares @ logs[y, np.arange(len(y))] + decay / 2 * (first @ first + second @ second)


def fitted(X, y, seed=0):
    context = PanelContext(np.arange(X.shape[1]), TrainingData(X, y, seed=seed))
    return Mlp().model(X, y, context)


@pytest.mark.parametrize(
    ("n_markers", "n_hidden", "n_classes", "spread"), [(1, 1, 2, 1), (38, 10, 2, 1), (5, 3, 4, 5)]
)
def test_derivatives_equal_central_differences(n_markers, n_hidden, n_classes, spread):
    task = task_of(21, n_markers, n_hidden, n_classes, decay=0.03)
    weights = spread * initial_weights(n_markers + 1, n_hidden, n_classes, np.random.default_rng(1))
    gradient = np.empty_like(weights)
    assert loss_and_gradient(weights, task, gradient) == pytest.approx(
        naive_loss(weights, task), rel=1e-5
    )
    differences = [
        (naive_loss(weights + step, task) - naive_loss(weights - step, task)) / 2e-6
        for step in 1e-6 * np.eye(len(weights))
    ]
    np.testing.assert_allclose(gradient, differences, rtol=1e-4, atol=1e-5)


def test_training_ends_where_scipy_can_add_little():
    task = task_of(40, 4, 3, 3, decay=0.01)
    weights = initial_weights(5, 3, 3, np.random.default_rng(1))
    start = naive_loss(weights, task)
    minimise(weights, task, 200)
    best = minimize(naive_loss, weights.astype(float), (task,)).fun
    assert naive_loss(weights, task) - best < 0.01 * (start - best)


def test_a_wide_panel_reaches_the_same_loss_in_the_span_of_its_samples():
    task, rng = task_of(20, 500, 10, 2, decay=0.02), np.random.default_rng(1)
    direct = initial_weights(501, 10, 2, rng)
    minimise(direct, task, 200)
    in_span = train_network(task, 2, 200, rng)
    assert naive_loss(in_span, task) == pytest.approx(naive_loss(direct, task), rel=0.02)


def test_it_learns_what_no_line_can():
    X = np.random.default_rng(0).normal(size=(800, 2))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    assert np.mean(fitted(X[:300], y[:300]).predict_proba(X[300:]).argmax(axis=1) == y[300:]) > 0.9


def test_the_seed_fixes_the_weights(planted):
    first, again, other = (fitted(*planted, seed).weights.tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(("pressure", "weight", "factor"), [(1, 1, 2.1), (0, 0.5, 1.05)])
def test_the_cost_is_error_times_one_plus_pressure_plus_size(planted, pressure, weight, factor):
    fitness = Mlp(pressure, weight)
    prepared = fitness.prepare(TrainingData(*planted))
    result = fitness.score_all(Panels.of([[0, 3, 17], [0, 1, 2]]), prepared)
    np.testing.assert_allclose(result["score"], result["error"] * factor)
    assert result["error"][0] < 0.03 and result["error"][1] > 0.2


def test_the_error_is_that_of_held_out_samples():
    X, y = np.random.default_rng(0).normal(size=(40, 200)), np.arange(40) % 2
    assert (fitted(X, y).predict_proba(X).argmax(axis=1) == y).all()
    result = Mlp().score_all(Panels.of([range(200)]), Mlp().prepare(TrainingData(X, y)))
    assert result["error"] > 0.2


def test_the_recipe_classifies_four_tumours_with_any_number_of_threads(real_data):
    stored = np.load(real_data / "suite" / "srbct.npz")
    X, y = stored["X"], stored["y"]
    serial, threaded = (evoprot.recipe("mlp", n_jobs=n).fit(X[::2], y[::2]) for n in (1, 2))
    assert serial.score(X[1::2], y[1::2]) > 0.85
    np.testing.assert_array_equal(serial.predict_proba(X), threaded.predict_proba(X))
