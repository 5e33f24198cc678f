import numpy as np
import pandas as pd
import pytest

from evoprot.data.annotations import parse_column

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
