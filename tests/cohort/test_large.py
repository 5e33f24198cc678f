"""What works through a table in parts agrees with the plain way, and needs little memory."""

import gc
import weakref

import numpy as np
import pytest

import evoprot
from evoprot.cohort.cohort import Cohort
from evoprot.cohort.design import Adjustment
from evoprot.cohort.replicates import with_replicates

pytestmark = pytest.mark.usefixtures("small_parts")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_adjustment_leaves_the_residuals_of_a_plain_regression(rng, dtype):
    scores, strata = rng.normal(size=(150, 90)).astype(dtype), rng.integers(4, size=90)
    terms = np.c_[rng.normal(size=(90, 2)), strata == 1]
    whole = np.c_[np.eye(4)[strata], terms]
    adjustment = Adjustment.of(strata, terms)
    found = adjustment.residuals(scores)
    assert (found.dtype, adjustment.freedom) == (dtype, 90 - 6)
    assert np.allclose(found, scores - scores @ whole @ np.linalg.pinv(whole), atol=1e-5)


@pytest.mark.parametrize("order", "CF")
def test_an_infinite_value_is_found_in_the_last_part(order):
    X = np.ones((300, 100), order=order)
    X[0, 0], X[299, 99] = np.nan, -np.inf
    with pytest.raises(evoprot.InputError, match="infinite value in row 299, column 99"):
        Cohort.of(X, np.arange(300) % 2)


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_near_copies_are_found_among_many_samples(rng, gaps):
    X = rng.normal(size=(600, 80)).repeat(2, axis=0) + rng.normal(0, 0.2, (1200, 80))
    X[rng.random(X.shape) < gaps] = np.nan
    subjects = np.arange(1200) // 2
    assert (with_replicates(Cohort.of(X, subjects % 2)).subjects == subjects).all()


def test_a_fit_frees_what_it_prepared_without_a_garbage_collection():
    prepared = []

    class Watched(type(evoprot.component("fitness", "linear"))):
        def prepare(self, data):
            prepared.append(weakref.ref(moments := super().prepare(data)))
            return moments

    X, y = np.random.default_rng(0).normal(size=(20, 30)), np.arange(20) % 2
    evoprot.PanelSearch(fitness="linear").fit(X, y)  # Compiling leaves garbage of its own.
    gc.disable()
    try:
        evoprot.PanelSearch(fitness=Watched()).fit(X, y)
        assert [reference() for reference in prepared] == [None]
    finally:
        gc.enable()
