"""What works through a table in parts agrees with the plain way, and needs little memory."""

import tracemalloc
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot import TrainingData
from evoprot.cohort.cohort import Cohort
from evoprot.cohort.design import Adjustment
from evoprot.cohort.replicates import with_replicates
from evoprot.model.covariates import without_covariates
from evoprot.outcomes.classes import Classes
from evoprot.outcomes.metrics import HeldOut
from evoprot.utils import arrays


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(arrays, "CACHED_VALUES", 2**12)


def mixed(rng, dtype, gaps):
    """Amounts in the even columns, and signed values in the odd ones."""
    X = rng.normal(size=(90, 150))
    X[:, ::2] = np.exp(X[:, ::2])
    X[rng.random(X.shape) < gaps] = np.nan
    return pd.DataFrame(X.astype(dtype)).add_prefix("g")


def logged(values):
    values = np.array(values, float)
    values[:, ::2] = np.log(values[:, ::2])
    return pd.DataFrame(values)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_adjustment_leaves_the_residuals_of_a_plain_regression(rng, dtype):
    scores, strata = rng.normal(size=(150, 90)).astype(dtype), rng.integers(4, size=90)
    terms = np.c_[rng.normal(size=(90, 2)), strata == 1]
    whole = np.c_[np.eye(4)[strata], terms]
    adjustment = Adjustment.of(strata, terms)
    found = adjustment.residuals(scores)
    assert (found.dtype, adjustment.freedom) == (dtype, 90 - 6)
    assert np.allclose(found, scores - scores @ whole @ np.linalg.pinv(whole), atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_covariates_leave_the_residuals_in_the_tables_own_precision(rng, dtype):
    X, age = mixed(rng, dtype, 0), rng.normal(50, 9, 90)
    cohort = Cohort.of(X.assign(age=age), np.arange(90) % 2, covariates=["age"])
    found = without_covariates(cohort).values
    expected = logged(X) - np.outer(age - age.mean(), np.polyfit(age, logged(X), 1)[0])
    assert found.dtype == dtype
    assert np.allclose(logged(found[:, :-1]), expected, atol=1e-5)


@pytest.mark.parametrize("level", [0.1, -0.7, 12345.678])
def test_rounding_gives_a_constant_feature_no_trace_of_the_outcome(rng, level):
    X, y = mixed(rng, np.float32, 0.1), np.arange(90) % 2
    X["g0"] = (0 * X["g0"] + level).astype(np.float32)
    X["age"], known = rng.normal(50 + 9 * y, 9), (np.arange(90) // 2, rng.integers(4, size=90))
    cohort = Cohort.of(X, y, *known, covariates=["age"])
    for values in (without_covariates(cohort).values, TrainingData.of(cohort).without_design().X):
        assert pd.Series(values[:, 0]).nunique() == 1


@pytest.mark.parametrize("order", "CF")
def test_an_infinite_value_is_found_in_the_last_part(order):
    X = np.ones((300, 100), order=order)
    X[0, 0], X[299, 99] = np.nan, -np.inf
    with pytest.raises(evoprot.InputError, match="infinite value in row 299, column 99"):
        Cohort.of(X, np.arange(300) % 2)


def test_pairs_within_subjects_are_counted_as_one_by_one(rng):
    y, subjects = rng.integers(3, size=60), 3 * rng.integers(8, size=60)
    scores, repeats = rng.integers(4, size=(60, 3)) / 4, np.arange(60) % 2
    pairs = [
        (subjects[a], np.sign((scores[a] - scores[b]) @ (np.eye(3)[y[a]] - np.eye(3)[y[b]])))
        for a, b in permutations(range(60), 2)
        if y[a] < y[b] and subjects[a] == subjects[b] and repeats[a] == repeats[b]
    ]
    expected = (pd.DataFrame(pairs).groupby(0)[1].mean().mean() + 1) / 2
    held = HeldOut(np.arange(60), subjects, repeats, y, scores)
    assert Classes.of(y, 60).metrics(held).within_subjects().estimate == pytest.approx(expected)


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_near_copies_are_found_among_many_samples(rng, gaps):
    X = rng.normal(size=(600, 80)).repeat(2, axis=0) + rng.normal(0, 0.2, (1200, 80))
    X[rng.random(X.shape) < gaps] = np.nan
    subjects = np.arange(1200) // 2
    assert (with_replicates(Cohort.of(X, subjects % 2)).subjects == subjects).all()


def test_the_audit_makes_no_copy_of_the_table(rng):
    X, y = rng.standard_normal((400, 6000), np.float32), np.arange(400) // 2 % 2
    X[::7, ::3], X[:, -1] = np.nan, 1000 + 100 * y + rng.normal(0, 20, 400)
    audit = evoprot.audit  # imported before the count begins
    tracemalloc.start()
    findings = audit(X, y, np.arange(400) // 2, np.arange(400) // 4 % 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "odd_feature" in [finding.kind for finding in findings]
    assert peak < X.nbytes / 2


@pytest.mark.parametrize(
    ("search", "y"),
    [
        (evoprot.PanelRegressor(), [0.0] * 19 + [1.5]),
        (evoprot.PanelSurvival(), pd.DataFrame({"time": range(20), "event": np.arange(20) < 1})),
    ],
)
def test_too_few_subjects_are_not_called_a_class(rng, search, y):
    with pytest.raises(evoprot.InputError, match=r"subjects in each (part|kind) of"):
        evoprot.assess(search, rng.normal(size=(20, 30)), y)
