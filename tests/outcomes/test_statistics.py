"""The metrics and fits against those of scikit-survival, scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy.stats import chi2, lmoment, spearmanr
from sklearn.metrics import r2_score, root_mean_squared_error

import evoprot
from evoprot.outcomes.metrics import HeldOut
from evoprot.outcomes.numbers import l_skewness
from evoprot_plugins.baselines.quantities import LassoCox
from tests.outcomes.cohorts import cohort, search

pytest.importorskip("sksurv")

from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.linear_model.coxph import BreslowEstimator
from sksurv.metrics import concordance_index_censored, cumulative_dynamic_auc
from sksurv.nonparametric import kaplan_meier_estimator


def survival(seed=0, **options):
    X, y = cohort("survival", seed=seed, **options)
    return X, evoprot.outcomes.Survival.of(y.assign(time=y["time"].round()), len(y))


def metrics(outcome, predicted, subjects=None, folds=None):
    rows = np.arange(len(predicted))
    subjects = rows if subjects is None else subjects
    return outcome.metrics(HeldOut(rows, subjects, 0 * rows, predicted, folds=folds))


@pytest.mark.parametrize("seed", range(4))
def test_concordance_with_tied_times_and_risks(seed):
    X, outcome = survival(seed)
    risk, y = X["g0"].round(1).to_numpy(), outcome.y
    theirs = concordance_index_censored(y["event"], y["time"], risk)[0]
    assert outcome.concordance(risk) == pytest.approx(theirs)


def test_risks_of_different_folds_are_never_compared():
    X, outcome = survival()
    risk, folds = X["g0"].to_numpy(), np.arange(90) % 3
    counts = [
        concordance_index_censored(*outcome.take(folds == one).identity(), risk[folds == one])[1:3]
        for one in range(3)
    ]
    right, wrong = np.sum(counts, axis=0)
    found = metrics(outcome, risk + 100 * folds, folds=folds).headline().estimate
    assert found == pytest.approx(right / (right + wrong))


def test_auc_at_the_horizon():
    X, y = cohort("survival")
    outcome = evoprot.outcomes.Survival.of(y.assign(time=y["time"] + np.arange(90) / 1e4), 90)
    risk = X["g0"].to_numpy()
    theirs = cumulative_dynamic_auc(outcome.y, outcome.y, risk, [outcome.horizon])[1]
    assert metrics(outcome, risk).auc().estimate == pytest.approx(theirs)


def test_cox_fit_and_kaplan_meier():
    X, outcome = survival(features=5)
    sets, y = outcome.risk_sets(), outcome.y
    theirs = CoxPHSurvivalAnalysis(ties="breslow").fit(X, y).coef_
    assert sets.cox(X.to_numpy()) == pytest.approx(theirs, abs=1e-4)
    assert sets.kaplan_meier() == pytest.approx(kaplan_meier_estimator(y["event"], y["time"])[1])


def test_survival_curves():
    X, outcome = survival()
    model, y = search("survival").fit(X, outcome.y), outcome.y
    curves, risk = model.predict_survival_function(X), model.predict(X)
    theirs = BreslowEstimator().fit(risk, y["event"], y["time"]).get_survival_function(risk)
    assert curves.to_numpy() == pytest.approx(np.array([one(curves.columns) for one in theirs]))
    assert curves.index.equals(X.index)
    assert model.predict_survival_function(X, [1e6]).isna().all(axis=None)


def test_the_lasso_cox_baseline_follows_coxnets_path():
    X, outcome = survival()
    ours = LassoCox(max_features=5).fit(X, outcome.y)
    path = CoxnetSurvivalAnalysis(l1_ratio=1.0).fit((X - X.mean()) / X.std(), outcome.y).coef_
    theirs = path[:, np.flatnonzero((path != 0).sum(0) <= 5)[-1]]
    assert np.corrcoef(ours.predict(X), X / X.std() @ theirs)[0, 1] > 0.995


def test_metrics_of_a_number():
    X, y = cohort("number")
    predicted = (50 + 10 * X["g0"]).to_numpy()
    found = metrics(evoprot.outcomes.Numbers.of(y, 90), predicted).summary()
    theirs = (
        r2_score(y, predicted),
        root_mean_squared_error(y, predicted),
        spearmanr(y, predicted)[0],
    )
    assert found["estimate"].tolist() == pytest.approx(theirs)
    assert (found["low"] < found["estimate"]).all() and (found["estimate"] < found["high"]).all()


def test_l_skewness():
    values = np.sort(np.random.default_rng(0).lognormal(size=30))
    assert l_skewness(values + 1e6) == pytest.approx(lmoment(values, 3))


@pytest.mark.parametrize("sign", [1, -1])
def test_intervals_hold_for_a_skewed_number(sign):
    """The outcome is log-normal, and the model gives its mean at the half that it can know."""
    rng, covered = np.random.default_rng(0), 0
    error = np.e**2 - np.e**1.5
    truth = [1 - error / (np.e**2 - np.e), error**0.5]
    for known, unknown in rng.normal(0, 0.5**0.5, (300, 2, 60)):
        outcome = evoprot.outcomes.Numbers.of(sign * np.exp(known + unknown), 60)
        found = metrics(outcome, sign * np.exp(known + 0.25))
        _, low, high = np.transpose([found.headline(), found.rmse()])
        covered += (low <= truth) & (truth <= high)
    assert min(covered) >= 0.93 * 300


def test_the_error_of_a_normal_number_has_nearly_the_exact_interval():
    errors = np.random.default_rng(0).normal(size=400)
    estimate, *bounds = metrics(evoprot.outcomes.Numbers.of(errors, 400), np.zeros(400)).rmse()
    assert bounds == pytest.approx(estimate * np.sqrt(400 / chi2.ppf([0.975, 0.025], 400)), 0.015)


def test_replicates_narrow_no_interval(kind):
    X, y = cohort(kind)
    outcome, rows = search(kind).outcome_type.of(y, 90), np.arange(270) % 90
    predicted = (50 + 10 * X["g0"]).to_numpy()
    once, thrice = metrics(outcome, predicted), metrics(outcome.take(rows), predicted[rows], rows)
    assert thrice.summary().to_numpy() == pytest.approx(once.summary().to_numpy())
