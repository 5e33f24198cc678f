import numpy as np
import pytest
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import evoprot
from evoprot.outcomes.class_metrics import calibration_slope, decision_curve
from evoprot.outcomes.cutoff import Cutoff
from tests.cohorts import amounts, quick


@pytest.mark.parametrize(("aim", "value"), [("specificity", 0.38), ("sensitivity", 0.02)])
@pytest.mark.parametrize("copies", [1, 3])
def test_the_cut_off_leaves_a_new_subject_the_wanted_chance(aim, value, copies):
    chances, subjects = np.arange(1, 40).repeat(copies) / 100, np.arange(39).repeat(copies)
    cutoff = Cutoff.of(aim, 0.95, chances, subjects)
    assert (cutoff.value, cutoff.caveat) == (pytest.approx(value), None)


@pytest.mark.parametrize(("aim", "right"), [("specificity", "control"), ("sensitivity", "case")])
def test_a_locked_aim_holds_on_new_subjects_and_after_saving(aim, right, tmp_path):
    model = quick(threshold={aim: 0.95}).fit(*amounts(400, 0, effect=1))
    evoprot.save(model, tmp_path / "model.json")
    X, y = amounts(2000, 1, effect=1)
    predicted = evoprot.load(tmp_path / "model.json").predict(X)
    assert (predicted[y == right] == right).mean() > 0.9
    assert (predicted[y != right] != right).mean() > 0.15


def test_too_few_controls_are_said_to_be():
    with pytest.warns(UserWarning, match="too few controls.*takes 19.*expect 91%"):
        quick(threshold={"specificity": 0.95}).fit(*amounts(20, 0))


@pytest.mark.parametrize("threshold", [0.9, {"specificity": 95}, {"auc": 0.9}])
def test_a_wrong_threshold_is_refused(threshold):
    with pytest.raises(evoprot.InputError, match="threshold is"):
        quick(threshold=threshold).fit(*amounts(20, 0))


def test_assess_tests_the_cut_off_and_gives_predictive_values():
    search = quick(threshold={"specificity": 0.9}, prevalence=0.02)
    found = evoprot.assess(search, *amounts(100, 0, effect=1), cv=3).summary["estimate"]
    hits, alarms = 0.02 * found["sensitivity"], 0.98 * (1 - found["specificity"])
    assert found["specificity"] > found["sensitivity"] + 0.15
    assert found["ppv"] == pytest.approx(hits / (hits + alarms))
    assert found["npv"] == pytest.approx((0.98 - alarms) / (1 - hits - alarms))


def test_the_slope_and_the_net_benefit_of_known_probabilities():
    rng = np.random.default_rng(0)
    odds, ones = rng.normal(0, 2, 20_000), np.ones(20_000)
    hits = rng.random(20_000) < expit(odds)
    assert calibration_slope(expit(2 * odds), hits, ones) == pytest.approx(0.5, abs=0.02)
    curve = decision_curve(np.where(hits, 0.9999999, 1e-7), hits, ones, 0.1, 0.5)
    assert np.allclose(curve["panel"], 0.1)
    assert np.interp(0.1, curve.index, curve["all"]) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("fitness", ["linear", "logistic"])
def test_call_gives_the_risk_at_the_prevalence_whatever_the_share_in_training(fitness):
    def cohort(n_cases, n_controls, seed):
        y = np.repeat(["case", "control"], [n_cases, n_controls])
        return np.random.default_rng(seed).normal(size=(len(y), 2)) + (y == "case")[:, None], y

    if fitness == "logistic":
        fitness = {"name": "estimator", "estimator": LogisticRegression()}
    search = quick(fitness=fitness, min_features=2, max_features=2, prevalence=0.05)
    model, (X, y) = search.fit(*cohort(900, 300, 0)), cohort(1000, 19_000, 1)
    calls = evoprot.call(model, X)
    risks = calls["p(case)"]
    assert risks.mean() == pytest.approx(0.05, abs=0.01)
    assert (y[risks > 0.3] == "case").mean() == pytest.approx(risks[risks > 0.3].mean(), abs=0.08)
    (cut_off,) = evoprot.assay_sheet(model).query("item == 'cut-off'")["value"]
    assert ((risks > cut_off) == (calls["call"] == "case")).all()
    assert (calls["call"] == model.predict(X)).all()


def two_markers(n_cases, n_controls, seed):
    y = np.repeat(["case", "control"], [n_cases, n_controls])
    return np.random.default_rng(seed).normal(size=(len(y), 2)) + (y == "case")[:, None], y


def with_estimator(estimator, **changes):
    fitness = {"name": "estimator", "estimator": estimator}
    return quick(fitness=fitness, min_features=2, max_features=2, **changes)


@pytest.mark.parametrize("estimator", [LinearDiscriminantAnalysis(priors=[0.5, 0.5]), LinearSVC()])
def test_the_risk_is_measured_where_a_models_priors_are_unknown(estimator):
    model = with_estimator(estimator, prevalence=0.05).fit(*two_markers(100, 400, 0))
    risks = evoprot.call(model, two_markers(500, 9500, 1)[0])["p(case)"]
    assert risks.mean() == pytest.approx(0.05, abs=0.007)


def test_probabilities_that_are_far_too_sure_are_not_given_as_risks():
    with pytest.warns(UserWarning, match="gives no risk at the prevalence"):
        model = with_estimator(DecisionTreeClassifier(), prevalence=0.05).fit(
            *two_markers(50, 50, 0)
        )
    assert "is not the risk" in dict(model.predictor_.rule())["Risk"]


@pytest.mark.parametrize(("aim", "who"), [("specificity", "nobody"), ("sensitivity", "everybody")])
def test_a_cut_off_that_the_model_cannot_reach_is_refused(aim, who):
    search = with_estimator(DecisionTreeClassifier(), threshold={aim: 0.95})
    with pytest.raises(evoprot.InputError, match=f"out of this model's reach.*call {who}"):
        search.fit(*two_markers(50, 50, 0))


def test_the_default_model_only_warns_where_it_found_nothing_to_call():
    with pytest.warns(UserWarning, match="it would call nobody"):
        for seed in range(3):
            quick(threshold={"specificity": 0.95}).fit(*amounts(160, seed, effect=0))
