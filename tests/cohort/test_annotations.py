import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot import InputError
from evoprot.data.annotations import parse_column
from evoprot.data.numerals import MISSING
from evoprot.model.covariates import design_of, terms_of
from tests.cohort.conftest import analysed, dataset, table

RUNS = pd.Series(pd.date_range("2024-01-25 08:30", periods=30, freq="13h"))


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y"])
def test_times_of_runs_are_numbers_however_they_are_written(form):
    days = parse_column(pd.concat([RUNS.dt.strftime(f"{form} %H:%M"), pd.Series(["n/a"])]))
    assert np.allclose(np.diff(days[:-1]), 13 / 24) and np.isnan(days.iloc[-1])


def test_dates_in_an_open_order_stay_text():
    assert parse_column(pd.Series(["01/02/2024", "03/02/2024"])).tolist() == [
        "01/02/2024",
        "03/02/2024",
    ]


def test_an_infinite_number_is_a_gap():
    assert parse_column(pd.Series([1, np.inf])).isna().tolist() == [False, True]


def test_true_and_false_are_the_same_in_a_file_as_in_memory():
    expected = parse_column(pd.Series([True, False])).tolist()
    assert parse_column(pd.Series(["TRUE", "False"])).tolist() == expected
    assert parse_column(pd.Series([True, False, None]))[:2].tolist() == expected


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


@pytest.mark.parametrize("stages", [("none", "II"), (0, 2)])
@pytest.mark.parametrize("in_sheet", [False, True])
def test_an_ignored_column_plays_no_part(rng, tmp_path, stages, in_sheet):
    y = np.arange(40) % 2
    X = table(rng.normal(size=(40, 20)) + y[:, None], id=[f"s{row}" for row in range(40)])
    known = X[["id"]].assign(label=np.where(y, "case", "control"), stage=np.take(stages, y))
    known.to_csv(tmp_path / "sheet.csv", index=False)
    (X if in_sheet else known.merge(X)).to_csv(tmp_path / "data.csv", index=False)
    sheet = tmp_path / "sheet.csv" if in_sheet else None
    analysis = analysed(evoprot.read(tmp_path / "data.csv", "label", samples=sheet, ignore="stage"))
    assert analysis.answer.startswith("On samples that it had never seen")
    assert analysis.assessment.adjusted.empty and "stage" not in str(analysis.audit)


def test_a_stray_text_does_not_hide_a_confounder_from_the_audit(rng):
    y = np.arange(80) % 2
    age = [*(50 + 15 * y + rng.normal(0, 5, 80)).round(1)[1:], "unknown"]
    [finding] = evoprot.audit(dataset(rng.normal(size=(80, 20)), 1 - y, age=age))
    assert finding.figures["annotations"] == ["age"]
