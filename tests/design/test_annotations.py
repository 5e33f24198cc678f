import numpy as np
import pandas as pd
import pytest

from evoprot import InputError
from evoprot.core.annotations import MISSING, typed
from evoprot.core.covariates import design_of, terms_of

RUNS = pd.Series(pd.date_range("2024-01-25 08:30", periods=30, freq="13h"))


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y"])
def test_times_of_runs_are_numbers_however_they_are_written(form):
    days = typed(pd.concat([RUNS.dt.strftime(f"{form} %H:%M"), pd.Series(["n/a"])]))
    assert np.allclose(np.diff(days[:-1]), 13 / 24) and np.isnan(days.iloc[-1])


def test_dates_in_an_open_order_stay_text():
    assert typed(pd.Series(["01/02/2024", "03/02/2024"])).tolist() == ["01/02/2024", "03/02/2024"]


def test_an_infinite_number_is_a_gap():
    assert typed(pd.Series([1, np.inf])).isna().tolist() == [False, True]


def test_true_and_false_are_the_same_in_a_file_as_in_memory():
    expected = typed(pd.Series([True, False])).tolist()
    assert typed(pd.Series(["TRUE", "False"])).tolist() == expected
    assert typed(pd.Series([True, False, None]))[:2].tolist() == expected


@pytest.mark.parametrize("spelling", sorted(MISSING))
def test_any_spelling_of_a_gap_leaves_a_covariate_a_number(spelling):
    table = pd.DataFrame({"age": ["40", "50", spelling.upper(), "60"]})
    [term] = terms = terms_of(table)
    design, faults = design_of(terms, table)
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
    table = pd.DataFrame({"test": cells})
    terms = terms_of(table)
    design, faults = design_of(terms, table)
    alone = [design_of(terms, table[row : row + 1])[0][0] for row in range(len(table))]
    assert np.array_equal(design, alone) and not faults.any()
    assert len(np.unique(design, axis=0)) == len(set(cells))


def test_a_text_in_a_new_samples_number_is_a_fault_of_that_sample_alone():
    terms = terms_of(pd.DataFrame({"bmi": [20, 30]}))
    design, faults = design_of(terms, pd.DataFrame({"bmi": ["27,5", "obese"]}))
    assert design[:, 0].tolist() == [2.5, 0]
    assert faults.tolist() == ["", "its bmi 'obese' is unlike any in training"]
