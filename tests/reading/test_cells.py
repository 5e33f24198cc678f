"""Our own splitting and number parsing, against Python's."""

import csv
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoprot
from evoprot.reading import bulk
from evoprot.reading.delimited import find_separator, split
from evoprot.reading.names import clean

FLOATS = st.floats(allow_nan=False, allow_infinity=False)
CELLS = st.text('ab1.,;-e "\n\té', max_size=6)


def written(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, lineterminator="\n", **dialect).writerows(rows)
    return file.getvalue().encode()


@given(
    st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_cells_come_back_as_they_were_written(rows, separator, quoting):
    grid = split(written(rows, delimiter=separator, quoting=quoting), separator, "table", ".")
    assert [grid.row(index) for index in range(grid.shape[0])] == list(map(clean, rows))


@given(
    st.lists(FLOATS, min_size=1),
    st.sampled_from(["{!r}", "{:.17e}", " {:+.17G} "]),
    st.sampled_from(".,"),
)
def test_numbers_are_exact(values, form, decimal):
    rows = [["id", "value"], *(["s", form.format(one).replace(".", decimal)] for one in values)]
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


@given(st.integers(2, 90), st.integers(1, 5), st.sampled_from([",.", ";,", "\t,", "\t.", "|."]))
def test_the_separator_is_found_at_any_width(width, height, marks):
    separator, decimal = marks
    rows = [[f"protein {column}" for column in range(width)]]
    rows += [[f"P{row};Q1;Q2", *[f"{row}{decimal}25"] * (width - 1)] for row in range(height)]
    assert find_separator(written(rows, delimiter=separator), "table") == separator


@given(st.lists(st.tuples(st.integers(0, 60), st.binary(max_size=3)), min_size=1, max_size=4))
def test_damage_gives_data_or_a_message_but_no_crash(tmp_path_factory, edits):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    for data in (
        b"id,class,a,b\ns1,x,1.5,2\ns2,y,3,4.5\ns3,x,5,6\n",
        b"m/z,I\n1.5,2\n2.5,3\n3.5,4\n",
    ):
        for place, insert in edits:
            data = data[:place] + insert + data[place + 2 :]
        path.write_bytes(data)
        try:
            assert evoprot.read(path, labelled=False).X.size
        except evoprot.InputError as error:
            assert "damaged.csv" in str(error)


def outcome(data, separator):
    try:
        grid = split(data, separator, "table")
    except evoprot.InputError as error:
        return str(error)
    rows = [grid.row(row) for row in range(grid.shape[0])]
    return rows, grid.is_text.tolist(), grid.is_number.tolist(), repr(grid.cells.values.tolist())


@pytest.mark.parametrize("marks", [",.", "\t.", ";,"])
@pytest.mark.parametrize(
    ("cell", "is_usual"),
    [
        *((cell, True) for cell in ("007", "", "NA", "Filtered", " 2.5", '"3"', "-Inf", "1e-3")),
        *((cell, False) for cell in ("inf", "<LOD", '"1', "1~2", "1,234.5", "0x1F", "1e999")),
    ],
)
def test_arrows_reader_gives_what_ours_does(monkeypatch, marks, cell, is_usual):
    rows = [f'"P{row}"~{row}.25~"a~ b"~{row / 7!r}' for row in range(60)]
    rows[40] = f"P40~1~x~{cell}"
    text = "\n".join(["Title", "id~a~note~b", *rows, "", "Total~1"])
    data = text.replace(".", marks[1]).replace("~", marks[0]).encode()
    ours, grids, read_bulk = outcome(data, marks[0]), [], bulk.read_bulk
    monkeypatch.setattr(bulk, "FEWEST_BYTES", 1)
    monkeypatch.setattr(
        "evoprot.reading.delimited.read_bulk", lambda *a: grids.append(read_bulk(*a)) or grids[-1]
    )
    assert outcome(data, marks[0]) == ours
    assert (grids[0] is not None) == is_usual
