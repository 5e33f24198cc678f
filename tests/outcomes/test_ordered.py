import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import evoprot
from tests.cohorts import STAGES, known_truth


def test_the_order_is_used_and_judged_and_saved(tmp_path):
    X, y = known_truth("ordered", 160, 0, features=30)
    model = evoprot.PanelSearch(max_features=3).fit(X, y)
    assert {"P0", "P1"} <= set(model.markers_.index)
    assert "a later class" in str(model)
    assert list(model.classes_) == sorted(STAGES)
    assert log_loss(y.astype(str), model.predict_proba(X)) < np.log(4) - 0.1

    evoprot.save(model, tmp_path / "model.json")
    new, truth = known_truth("ordered", 200, 1, features=30)
    result = evoprot.validate(evoprot.load(tmp_path / "model.json"), new, truth.astype(str))
    assert result.confusion.index.tolist() == STAGES
    called = pd.Categorical(model.predict(new), STAGES).codes
    steps = truth.cat.codes.to_numpy()
    errors = pd.Series(abs(called - steps)).groupby(steps).mean()
    assert result.summary.loc["mean_error", "estimate"] == pytest.approx(errors.mean())
    pairs = np.sign(called[:, None] - called)[steps[:, None] > steps]
    assert result.headline.estimate == pytest.approx((pairs.mean() + 1) / 2)


@pytest.mark.parametrize(
    "estimator", [evoprot.PanelSearch(fitness="knn"), LogisticRegression(max_iter=500)]
)
def test_any_classifier_is_judged_by_the_order(estimator):
    X, y = known_truth("ordered", 120, 2, features=4)
    if isinstance(estimator, evoprot.PanelSearch):
        estimator.set_params(population_size=10, stop__limit=2)
    result = evoprot.assess(estimator, np.log(X), y, cv=3, permutations=1)
    assert result.summary.index[:2].tolist() == ["c_index", "mean_error"]
    assert result.beats_chance


def test_adjusting_removes_what_an_annotation_explains_and_no_more():
    rng, steps = np.random.default_rng(0), np.arange(400) % 4
    y, age = pd.Categorical.from_codes(steps, STAGES, ordered=True), steps + rng.normal(size=400)
    found = []
    for marker in (steps + rng.normal(size=400), age + rng.normal(0, 0.3, 400)):
        X, known = np.c_[marker, rng.normal(size=400)], pd.DataFrame({"age": age})
        result = evoprot.assess(LogisticRegression(), X, y, cv=2, annotations=known)
        found.append(result.adjusted.loc["age", "estimate"])
    assert found[0] > 0.7 and found[1] < 0.58
