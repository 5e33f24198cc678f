import numpy as np
import pandas as pd
import pytest

import evoprot
from tests.cohorts import amounts, quick
from tests.model.test_no_calls import KINDS


def cohort(kind, count, seed):
    """Cases are higher in the first three columns, and vary more there."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    z = rng.normal(size=(count, 25))
    z[:, :3] += y[:, None] * rng.normal(1, 0.8, (count, 3))
    return pd.DataFrame(KINDS[kind](z)).add_prefix("P"), y


@pytest.mark.parametrize("kind", KINDS)
def test_training_samples_as_the_reference_change_nothing(kind):
    X, y = cohort(kind, 80, 0)
    model = quick(positive=1).fit(X, y)
    for reference in [(X[y == 0], y[y == 0]), (X[y == 1], y[y == 1]), (X[::-1], y[::-1]), (X,)]:
        anchored = evoprot.recalibrate(model, *reference)
        pd.testing.assert_frame_equal(evoprot.call(anchored, X), evoprot.call(model, X))


def test_a_stratum_of_a_number_as_the_reference_changes_nothing():
    X, _ = amounts(60, 0)
    y = np.log(X["P0"] * X["P1"]).to_numpy()
    model = evoprot.PanelRegressor(stop={"name": "generations", "limit": 2}).fit(X, y)
    is_low = model.predictor_.outcome.of_new(y, 60).strata == 0
    anchored = evoprot.recalibrate(model, X[is_low], y[is_low])
    assert anchored.predict(X) == pytest.approx(model.predict(X))


@pytest.mark.filterwarnings("ignore:Do not rely")
@pytest.mark.parametrize("kind", ["floored", "skewed", "signed"])
def test_forty_new_controls_keep_the_specificity_on_average(kind):
    model = quick(positive=1, threshold={"specificity": 0.95}).fit(*cohort(kind, 600, 0))
    X, y = cohort(kind, 8000, 1)
    controls = X[y == 0]
    theirs = 1000 * controls + 50 if kind == "signed" else 3 * controls**1.2
    alarms = [
        evoprot.recalibrate(model, theirs[start : start + 40], [0] * 40).predict(theirs[-2000:])
        for start in range(0, 1200, 40)
    ]
    # Against the aim itself, the luck of this one training cohort would count too.
    assert np.mean(alarms) == pytest.approx(model.predict(controls[-2000:]).mean(), abs=0.02)


def test_reference_samples_that_are_all_controls_are_not_taken_for_a_mix(model, new):
    X, y = new
    controls = evoprot.read(X[y == "control"].assign(dx="Control"), labelled=False)
    anchored = evoprot.recalibrate(model, controls)
    expected = evoprot.recalibrate(model, controls.X, ["control"] * len(controls.X))
    assert np.allclose(anchored.predict_proba(X), expected.predict_proba(X))
