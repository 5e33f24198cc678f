import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot import InputError, TrainingData
from evoprot.cohort.cohort import Cohort
from evoprot.data.numerals import MISSING
from evoprot.model.covariates import Term, design_of, terms_of, without_covariates

RUNS = pd.Series(pd.date_range("2024-01-25 08:30", periods=30, freq="13h"))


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
        ["+", "\u2013"],
        ["None", "ND", "T2D"],
        ["1,206", "864", "1,206.5"],
        ["1,206", "2,5", "1.206,5"],
        ["01/02/2024", "02/01/2024", "25/01/2024", "2024-03-01", "n.d."],
        ["01/02/2024", "02/01/2024", "01/25/2024"],
        ["0", "1a", "1b", "2a", "2b", "3a", "3b", "4a"],
        [f"{age}-{age + 9}" for age in range(10, 90, 10)],
        [f"site {number}" for number in range(12)],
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


def terms_for(cells):
    return terms_of(pd.DataFrame({"c": cells}))


def coded(terms, cells):
    design, faults = design_of(terms, pd.DataFrame({"c": cells}))
    return (design[:, 0] + terms[0].centre).tolist(), faults.tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,206", "864"], [1206, 864]),
        (["1,206", "86.5"], [1206, 86.5]),
        (["1,206", "0,864"], [1.206, 0.864]),
        (["1.206", "0.864"], [1.206, 0.864]),
        (["1 206,5", "864"], [1206.5, 864]),
        (["\u22122", 1.206, "1,5"], [-2, 1.206, 1.5]),
        (pd.to_timedelta([36, 48], "h"), [1.5, 2]),
    ],
)
def test_a_covariates_numbers_are_read_as_those_of_a_file(cells, expected):
    assert coded(terms_for(cells), cells)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["1,206", "2,864"], "'1,206', which may have a decimal comma"),
        (["1,206", "2,5", "3.5"], "'1,206', which may have a decimal comma"),
        (["1.206", "864"], "'1.206', whose point may mark"),
        (["01/02/2024", "03/02/2024"], "the day or the month first"),
        (["01/02/2024", "25/02/2024", "02/25/2024"], "the day or the month first"),
        (["01/02/2024", "25/02/2024", "31/02/2024"], "but also '31/02/2024'"),
        *(
            ([form.format(number) for number in range(14, 26)], "numbers with a unit")
            for form in ["{} y", "{}%", "${}", "{}.5 kg/m2", "{}/80", "{}-Jan-24"]
        ),
        ([*range(40, 80), -999], "'-999', far from its other values of 40 to 79"),
        ([*range(40, 80), *[-99] * 30], "'-99', far"),
        ([*range(40, 80), -999, 999], "'-999'.*'999', far"),
        ([*range(40, 80), 20075], "'20075', far"),
        ([*range(40, 80), True], "but also 'True'"),
        ([0, 1, 0, 1, -999], "'-999', far"),
        ([*300 * np.exp(np.linspace(-2, 2, 40)), -999], "'-999', far"),
    ],
)
def test_an_unclear_covariate_is_refused_with_its_cause(cells, cause):
    with pytest.raises(InputError, match=f"covariate 'c' .*{cause}"):
        terms_for(cells)


@pytest.mark.parametrize(
    "cells",
    [[0, 1, 10, 100, 1000], [0, *range(200, 220)], [*RUNS, RUNS[0] + pd.Timedelta(days=900)]],
)
def test_doses_and_clustered_dates_are_no_outliers(cells):
    assert not any(coded(terms_for(cells), cells)[1])


@pytest.mark.parametrize("gap", ["n.d.", "#VALUE!", "#DIV/0!", "No data", "\u2013"])
def test_a_gap_among_texts_is_no_category(gap):
    terms = terms_for(["F", "M", gap])
    assert [term.level for term in terms] == ["f", "m"]
    assert coded(terms, [gap]) == ([0.5], [""])


def test_a_new_cell_that_training_left_open_is_a_fault_with_its_cause():
    assert "thousands separator" in coded(terms_for([1, 2000]), ["1,206"])[1][0]
    assert "the day or the month" in coded(terms_for(RUNS), ["01/02/2024"])[1][0]


def test_a_term_that_was_stored_without_a_notation_reads_as_it_did():
    terms = [Term("c", None, 0.0, -1e5, 1e5)]
    assert coded(terms, ["1,206", "864"])[0] == [1.206, 864]
    assert coded(terms, ["02/01/1970", "13/01/1970"])[0] == [1, 12]


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_a_saved_model_reads_one_date_in_the_order_of_training(rng, tmp_path, form):
    X = pd.DataFrame(rng.normal(size=(30, 5))).add_prefix("g").assign(run=RUNS.dt.strftime(form))
    model = evoprot.PanelSearch(covariates="run", population_size=9).fit(X, np.arange(30) % 2)
    evoprot.save(model, tmp_path / "model.json")
    loaded = evoprot.load(tmp_path / "model.json")
    alone = [loaded.predict_proba(X[row : row + 1])[0] for row in range(30)]
    assert np.allclose(alone, model.predict_proba(X))


@pytest.mark.parametrize("n_samples", [20, 120])
def test_a_skewed_covariates_tail_is_ordinary_and_a_code_is_not(rng, n_samples):
    n_refused = 0
    for _ in range(40):
        training, new = np.split(np.exp(2 * rng.normal(size=n_samples + 500)), [n_samples])
        values, faults = coded(terms_for(training), [-999, *new])
        assert faults[0] and max(values) <= training.max() * (1 + 1e-9)
        n_refused += any(faults[1:])
    assert n_refused <= 1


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
