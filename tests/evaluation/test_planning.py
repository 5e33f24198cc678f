import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression

import evoprot
from tests.cohorts import known_truth, search_for


def test_the_forecast_holds_what_theory_gives_for_least_squares():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 20))
    y = X.sum(axis=1) / 20**0.5 + rng.normal(size=200)
    table = evoprot.learning_curve(LinearRegression(), X, y).table.set_index("subjects")
    assert table.index.tolist() == [40, 56, 80, 112, 160, 200, 300, 400, 600]
    assert table["extrapolated"].tolist() == [False] * 5 + [True] * 4
    truth = 1 - (1 + 21 / (table.index - 22)) / 2
    assert ((table["low"] < truth) & (truth < table["high"])).all()
    gain = table["estimate"][600] - table["estimate"][160]
    assert gain == pytest.approx(truth[-1] - truth[4], abs=0.03)
    assert table["estimate"][160] == evoprot.assess(LinearRegression(), X, y).headline.estimate


class Spy(DummyClassifier):
    seen = []

    def fit(self, X, y):
        self.seen.append(np.asarray(X)[:, 0].astype(int))
        return super().fit(X, y)


def test_parts_are_nested_and_keep_subjects_whole_and_noise_promises_nothing():
    subjects = np.arange(120) // 2
    X = np.c_[subjects, np.random.default_rng(0).normal(size=120)]
    curve = evoprot.learning_curve(Spy(), X, subjects < 30, subjects, cv=2)
    parts = Spy.seen[:5]
    assert all(set(np.bincount(part)) == {0, 2} for part in parts)
    assert all(set(parts[size]) < set(parts[size + 1]) for size in range(4))
    assert (curve.table["estimate"] == 0.5).all() and "no gain is forecast" in str(curve)


@pytest.mark.parametrize("kind", ["two classes", "ordered", "number", "survival"])
def test_a_validation_of_the_planned_size_has_the_wanted_interval(kind):
    X, y = known_truth(kind, 800, 0)
    curve = evoprot.learning_curve(search := search_for(kind, model="plain"), X, y, cv=2)
    size = int(curve.validation_size(0.04).loc[curve.outcome.metric, "subjects"])
    _, low, high = evoprot.validate(search.fit(X, y), *known_truth(kind, size, 1)).headline
    assert high - low == pytest.approx(0.04, rel=0.15)
    with pytest.raises(evoprot.InputError, match="between 0 and 1"):
        curve.validation_size(5)


def test_a_screening_test_is_planned_by_its_sensitivity():
    X, y = known_truth("two classes", 200, 0)
    search = search_for("two classes", threshold={"specificity": 0.8})
    curve = evoprot.learning_curve(search, X, y, cv=2, repeats=1)
    expected = evoprot.assess(search, X, y, cv=2, repeats=1).summary.loc["sensitivity", "estimate"]
    assert curve.table.query("not extrapolated")["estimate"].iloc[-1] == expected
    assert f"sensitivity at a locked specificity of 80% was {expected:.1%}" in str(curve)


def test_a_tiny_cohort_is_told_that_it_has_no_curve():
    X, _ = known_truth("two classes", 10, 0)
    curve = evoprot.learning_curve(evoprot.PanelSearch(), X, np.arange(10) % 2, repeats=1)
    assert "too small" in str(curve) and curve.table["subjects"].max() == 30
    assert np.ptp(curve.table[["low", "high"]].iloc[-1]) > 0.5


def test_no_forecast_lies_below_guessing():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(16, 20)), rng.normal(size=16)
    table = evoprot.learning_curve(evoprot.PanelRegressor(), X, y, cv=2, repeats=1).table
    measured, ahead = (part["estimate"] for _, part in table.groupby("extrapolated"))
    assert measured.iloc[-1] < 0 and (ahead == 0).all()
