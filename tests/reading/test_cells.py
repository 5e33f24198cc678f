from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoprot
from evoprot import InputError

FLOATS = st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.lists(FLOATS, min_size=1),
    st.sampled_from(["{!r}", "{:.17e}", " {:+.17G} "]),
    st.sampled_from(".,"),
)
def test_numbers_are_exact(values, form, decimal):
    rows = [["id", "value"], *(["s", form.format(value).replace(".", decimal)] for value in values)]
    grid = evoprot.Grid.from_rows(rows, decimal=decimal)
    assert grid.take(slice(1, None), [1]).values()[:, 0].tolist() == values


@given(st.lists(st.text("0123456789.-+eE", max_size=4), min_size=1))
def test_a_cell_is_a_number_just_if_python_reads_it(cells):
    grid = evoprot.Grid.from_rows([["id", "value"], *(["s", cell] for cell in cells)])
    expected = np.zeros(len(cells), bool)
    for index, cell in enumerate(cells):
        with suppress(ValueError):
            expected[index] = float(cell) is not None
    np.testing.assert_array_equal(grid.is_number[1:, 1], expected)


def test_points_that_may_mark_thousands_are_not_guessed(tmp_path):
    path, text = tmp_path / "counts.csv", "id;class;a;b\ns1;ill;24.472;3\ns2;well;{};4\n"
    path.write_text(text.format("987"))
    with pytest.raises(InputError, match=r"line 2: the point in '24\.472'"):
        evoprot.read(path)
    assert evoprot.read(path, decimal=",").X["a"].tolist() == [24472, 987]
    for other in ("9.87", "0.987", "1987.125", "9.8765", "9.875", "0"):
        path.write_text(text.format(other))
        assert evoprot.read(path).X["a"].tolist() == [24.472, float(other)]
