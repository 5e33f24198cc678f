import numpy as np
import pandas as pd
import pytest

from evoprot import PanelContext, PanelSearch, TrainingData
from evoprot_plugins.fitness.linear import Linear
from tests.plugins.fitness.linear.helpers import (
    SHORT,
    cohort,
    fit,
    scores_of,
    shifted,
)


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


def test_probabilities_hold_for_new_samples():
    new, truth = shifted([1] * 4, 2000, seed=99)
    found = np.array([fit(*shifted([1] * 4, 200, seed=n)).predict_proba(new) for n in range(8)])
    assert found.max(2).mean() == pytest.approx((found.argmax(2) == truth).mean(), abs=0.03)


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


@pytest.mark.parametrize(("n_subjects", "replicates"), [(10, 1), (10, 3), (24, 3)])
def test_noise_gets_no_confident_calls(n_subjects, replicates):
    groups, confident = np.repeat(np.arange(n_subjects), replicates), []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_subjects, 500))[groups] + rng.normal(0, 0.3, (len(groups), 500))
        probabilities = fit(X, groups % 2, groups).predict_proba(rng.normal(size=(100, 500)))
        confident.append(probabilities.max(1) > 0.9)
    assert np.mean(confident) < 0.05


def test_eight_patients_give_no_certainty():
    X, y = shifted([20] * 5, 8, 20)
    search = fit(X, y)
    assert search.score(X, y) == 1
    assert search.predict_proba(X).max() < 0.995
