import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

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


@pytest.mark.parametrize("kind", ["median-scaled", "signed"])
def test_failed_reference_samples_are_named_and_left_out(kind):
    model = quick(positive=1).fit(*cohort(kind, 200, 0))
    X, y = cohort(kind, 80, 1)
    reference = 3 * X[y == 0]
    expected = evoprot.recalibrate(model, reference[3:], [0] * 37).predict_proba(3 * X)
    reference.iloc[:3] *= 1000
    with pytest.warns(UserWarning, match="Left out of the reference samples '0', '2', '4'"):
        anchored = evoprot.recalibrate(model, reference, [0] * 40)
    assert anchored.predict_proba(3 * X) == pytest.approx(expected)


def test_a_reference_in_two_units_is_refused(model, new):
    reference = new[0][new[1] == "control"]
    reference.iloc[:12] *= 1000
    with pytest.raises(evoprot.InputError, match="of the 30 reference samples fail"):
        evoprot.recalibrate(model, reference, ["control"] * 30)


def test_controls_without_the_models_label_are_not_taken_for_a_mix(model, new):
    X, y = new
    locked = quick(threshold={"specificity": 0.9}).fit(*amounts(80, 0))
    with pytest.raises(evoprot.InputError, match=r"have no classes.*mixed=True"):
        evoprot.recalibrate(locked, X[y == "control"])
    healthy = evoprot.read(X[y == "control"].assign(diagnosis="healthy"), labelled=False)
    with pytest.raises(evoprot.InputError, match=r"'diagnosis' holds 'healthy'.*'control'"):
        evoprot.recalibrate(model, healthy)
    anchored = evoprot.recalibrate(locked, 3 * X, mixed=True)
    assert (anchored.predict(3 * X) == locked.predict(X)).mean() > 0.9


@pytest.mark.parametrize("kind", ["proportions", "floored", "mostly zeros", "counts"])
@pytest.mark.parametrize("replicates", [1, 5])
def test_controls_of_the_same_laboratory_rarely_change_the_model(kind, replicates):
    def draw(count, seed):
        if kind != "proportions":
            return cohort(kind, count, seed)
        X, y = cohort("signed", count, seed)
        return expit(2 + 2 * X), y

    model, (X, y) = quick(positive=1).fit(*draw(240, 0)), draw(1600, 1)
    groups, changed = np.arange(40) // replicates, 0
    for start in range(0, 800, 40):
        reference = X[y == 0].iloc[start + groups].reset_index(drop=True)
        anchored = evoprot.recalibrate(model, reference, [0] * 40, groups)
        changed += (anchored.transform(X[:20]) != model.transform(X[:20])).any(axis=None)
    assert changed <= 3


@pytest.mark.parametrize("floor", [-0.5, 1.5])
def test_another_laboratorys_floor_becomes_that_of_training(floor, tmp_path):
    (X, y), (new, truth) = cohort("signed", 240, 0), cohort("signed", 80, 1)
    model = quick(positive=1).fit(np.exp(X.clip(floor)), y)
    theirs = 3 * np.exp(new.clip(floor))
    evoprot.save(evoprot.recalibrate(model, theirs[truth == 0], [0] * 40), tmp_path / "model.json")
    moved = np.asarray(evoprot.load(tmp_path / "model.json").transform(theirs))
    assert (moved[new.iloc[:, model.panel_] < floor] == np.exp(floor)).all()
