"""Probabilities are judged by the class shares that their model assumes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evoprot
from evoprot.outcomes.class_metrics import assumed_shares
from tests.cohorts import quick

PREVALENCE = 0.1
BALANCED = LogisticRegression(class_weight="balanced")


def cohort(n_controls, n_cases, seed=0):
    """Two normal markers, for which the log likelihood ratio is their sum less 1."""
    y = np.repeat([0, 1], [n_controls, n_cases])
    return np.random.default_rng(seed).normal(size=(len(y), 2)) + y[:, None], y


def assert_is_calibrated(result, X, y):
    curve = result.calibration
    np.testing.assert_allclose(curve["observed"], curve["predicted"], atol=0.06)
    assert result.calibration_slope == pytest.approx(1, abs=0.15)
    limits = result.decision_curve.index.to_numpy()
    acts = expit(X.sum(axis=1) - 1 + logit(PREVALENCE))[:, None] > limits
    harm = (1 - PREVALENCE) * limits / (1 - limits)
    best = PREVALENCE * acts[y == 1].mean(axis=0) - harm * acts[y == 0].mean(axis=0)
    np.testing.assert_allclose(result.decision_curve["panel"], best, atol=0.005)


def logistic_search():
    fitness = {"name": "estimator", "estimator": LogisticRegression()}
    return quick(fitness=fitness, min_features=2, max_features=2)


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        BALANCED,
        GaussianNB(priors=[0.3, 0.7]),
        logistic_search(),
        evoprot.Lasso(),
    ],
)
def test_assess_finds_a_right_model_calibrated_on_unequal_classes(estimator):
    X, y = cohort(17_000, 3000)
    assert_is_calibrated(evoprot.assess(estimator, X, y, cv=3, prevalence=PREVALENCE), X, y)


def test_folds_may_train_on_different_class_shares():
    X, y = cohort(3000, 3000)
    is_first = np.random.default_rng(1).random(len(y)) < np.where(y, 0.15, 0.85)
    folds = [(is_first, ~is_first), (~is_first, is_first)]
    result = evoprot.assess(LogisticRegression(), X, y, cv=folds, prevalence=PREVALENCE)
    assert_is_calibrated(result, X, y)


def test_validate_goes_by_the_training_shares_of_a_saved_model(tmp_path):
    evoprot.save(logistic_search().fit(*cohort(3400, 600)), tmp_path / "model.json")
    model, (X, y) = evoprot.load(tmp_path / "model.json"), cohort(2000, 3000, seed=1)
    assert_is_calibrated(evoprot.validate(model, X, y, prevalence=PREVALENCE), X, y)

    outcome = replace(model.predictor_.outcome, assumed_shares=None)
    model.predictor_ = replace(model.predictor_, outcome=outcome)
    result = evoprot.validate(model, X, y, prevalence=PREVALENCE)
    assert result.calibration is None
    assert any("lacks the class sizes" in note for note in result.notes)


@pytest.mark.parametrize(
    ("estimator", "share"),
    [
        (LogisticRegression(class_weight={1: 2}), 0.4),
        (make_pipeline(StandardScaler(), BALANCED), 0.5),
        (GridSearchCV(BALANCED, {"C": [1]}, cv=2), 0.5),
        (CalibratedClassifierCV(BALANCED, cv=2), 0.25),
        (VotingClassifier([("a", BALANCED), ("b", GaussianNB())], voting="soft"), 0.375),
    ],
)
def test_the_assumed_shares_are_found_through_wrappers(estimator, share):
    fitted = evoprot.utils.seeded(estimator, 0).fit(*cohort(30, 10))
    assert assumed_shares(fitted, np.array([30, 10])) == pytest.approx([1 - share, share])
