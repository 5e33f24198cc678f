import numpy as np
import pandas as pd
import pytest

from evoprot import InputError
from tests.reading.examples import FEATURES, SHEET, X, assert_cohort, long

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("titles", [("sample", "gene", "value"), ("Probe_Nr", "Stoff", "Wert")])
def test_a_long_table_under_any_titles(read, titles):
    data = read(long(*titles))
    assert_cohort(data)
    assert data.annotations["age"].iloc[0] == "40"
    assert read(long(*titles)[1:]).X.isna().sum().sum() == 1


def test_a_long_table_with_other_spellings_in_some_rows(read):
    table = long("sample", "gene", "value")
    table.loc[12, "diagnosis"], table.loc[25, "sample"] = "ILL", "s02"
    assert_cohort(read(table))


def test_what_a_long_table_leaves_open_is_asked(read):
    bare = long("u", "v", "w")[["u", "v", "w"]]
    with pytest.raises(InputError, match=r"a row for each .*--ids"):
        read(bare)
    assert_cohort(read(bare, samples=SHEET))
    table = long("sample", "gene", "first").assign(second=np.arange(96) / 7)
    with pytest.raises(InputError, match=r"'first', 'second'.*--values"):
        read(table)
    assert_cohort(read(table, values="first"))
    with pytest.raises(InputError, match="'S01' has several values of 'A'"):
        read(pd.concat([table, table[:1].assign(first=1)]), values="first")


def test_one_new_sample_in_a_long_table(read):
    new = read(long("sample", "gene", "value").query("sample == 'S02'"), labelled=False)
    np.testing.assert_array_equal(new.X, X.loc[["S02"]])


def test_subjects_at_several_visits_are_no_long_table(read):
    table = X.assign(patient=np.repeat(list("pqrstu"), 2), visit=["before", "after"] * 6)
    assert read(table, label="visit").X.shape == (12, 8)


@pytest.mark.parametrize(
    ("row", "text", "without"),
    [(0, "failed", "class"), (0, "failed", []), (5, "failed", "class")],
)
def test_a_failed_sample_is_neither_units_nor_a_row_of_classes(read, frame, row, text, without):
    frame = frame.astype(object).drop(columns=without)
    frame.loc[row, FEATURES] = text
    with pytest.raises(InputError, match=f"line {row + 2}: '{text}'"):
        read(frame, labelled=False)


@pytest.mark.parametrize("subject", ["id", "patient"])
def test_a_long_table_is_pivoted(read, frame, subject):
    long = frame.rename(columns={"id": subject}).melt([subject, "class"], var_name="protein")
    data = read(long)
    np.testing.assert_array_equal(data.X.loc[frame["id"], FEATURES], frame[FEATURES])
    assert data.y.tolist() == frame["class"].tolist()


def test_treatments_of_each_donor_are_no_long_table_once_named(read, frame):
    frame = frame.rename(columns={"class": "compound"}).assign(donor=np.arange(12) // 2)
    assert read(frame, label="compound").X.shape == (12, 3)
