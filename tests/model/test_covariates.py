import numpy as np
import pandas as pd
import pytest

from evoprot import InputError, TrainingData
from evoprot.cohort.cohort import Cohort
from evoprot.data.numerals import MISSING
from evoprot.model.covariates import design_of, terms_of, without_covariates


@pytest.mark.parametrize("spelling", sorted(MISSING))
def test_any_spelling_of_a_gap_leaves_a_covariate_a_number(spelling):
    known = pd.DataFrame({"age": ["40", "50", spelling.upper(), "60"]})
    [term] = terms = terms_of(known)
    design, faults = design_of(terms, known)
    assert (term.level, term.centre) == (None, 50)
    assert design[:, 0].tolist() == [-10, 0, 0, 10] and not faults.any()


@pytest.mark.parametrize(
    "cells", [["40", "50", "60", "old"], ["0", "0", "0", "old"], ["6", "7", "old", "old", "old"]]
)
def test_numbers_with_other_texts_are_refused_as_a_covariate(cells):
    with pytest.raises(InputError, match="'age' holds numbers, but also 'old'"):
        terms_of(pd.DataFrame({"age": cells}))


@pytest.mark.parametrize(
    "cells",
    [
        ["+", "-", "-", "n/a"],
        ["None", "mild", "#N/A"],
        ["1", "IIa", "IIb"],
        ["1,5", "2"],
        ["x", "-"],
    ],
)
def test_a_covariate_is_read_alike_for_one_sample_and_for_all(cells):
    known = pd.DataFrame({"test": cells})
    terms = terms_of(known)
    design, faults = design_of(terms, known)
    alone = [design_of(terms, known[row : row + 1])[0][0] for row in range(len(known))]
    assert np.array_equal(design, alone) and not faults.any()
    assert len(np.unique(design, axis=0)) == len(set(cells))


def test_a_text_in_a_new_samples_number_is_a_fault_of_that_sample_alone():
    terms = terms_of(pd.DataFrame({"bmi": [20, 30]}))
    design, faults = design_of(terms, pd.DataFrame({"bmi": ["27,5", "obese"]}))
    assert design[:, 0].tolist() == [2.5, 0]
    assert faults.tolist() == ["", "its bmi 'obese' is unlike any in training"]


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


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_covariates_leave_the_residuals_in_the_tables_own_precision(rng, dtype):
    X, age = mixed(rng, dtype, 0), rng.normal(50, 9, 90)
    cohort = Cohort.of(X.assign(age=age), np.arange(90) % 2, covariates=["age"])
    found = without_covariates(cohort).values
    expected = logged(X) - np.outer(age - age.mean(), np.polyfit(age, logged(X), 1)[0])
    assert found.dtype == dtype
    assert np.allclose(logged(found[:, :-1]), expected, atol=1e-5)


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("level", [0.1, -0.7, 12345.678])
def test_rounding_gives_a_constant_feature_no_trace_of_the_outcome(rng, level):
    X, y = mixed(rng, np.float32, 0.1), np.arange(90) % 2
    X["g0"] = (0 * X["g0"] + level).astype(np.float32)
    X["age"], known = rng.normal(50 + 9 * y, 9), (np.arange(90) // 2, rng.integers(4, size=90))
    cohort = Cohort.of(X, y, *known, covariates=["age"])
    for values in (without_covariates(cohort).values, TrainingData.of(cohort).without_design().X):
        assert pd.Series(values[:, 0]).nunique() == 1
