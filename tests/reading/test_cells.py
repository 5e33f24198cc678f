"""Our own splitting and number parsing, against Python's."""

import csv
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoprot
from evoprot.reading.delimited import TextOnDisk, find_separator
from evoprot.reading.grid import split_text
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
    grid = split_text(written(rows, delimiter=separator, quoting=quoting), separator, "table", ".")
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


def outcome(path):
    try:
        data = evoprot.read(path, labelled=False)
    except evoprot.InputError as error:
        return str(error)
    assert data.X.to_numpy().flags.forc
    return str(data), data.X.to_csv(), data.annotations.to_csv()


@pytest.mark.parametrize("marks", [",.\n", "\t,\r\n", ";,\r"])
@pytest.mark.parametrize("cell", ["", " 2.5", '"3"', "<LOD", '"1', "1~2", '"1"0'])
def test_a_large_file_is_read_as_a_small_one_is(monkeypatch, tmp_path, marks, cell):
    rows = [f'"s{row}"~{row}.25~"µ~ ""b"""~2024-01-{row:02}~{row / 7!r}' for row in range(30)]
    rows[20] = f"s20~1~x~~{cell}"
    text = "\n".join(["\ufeffTitle", "sample~a~note~date~b", *rows, "", "Total~1~~~2"])
    path = tmp_path / "table.csv"
    path.write_bytes(
        text.replace(".", marks[1]).replace("~", marks[0]).replace("\n", marks[2:]).encode()
    )
    small = outcome(path)
    for limit in ("source.MAX_BYTES_HELD", "delimited.BLOCK_BYTES", "grid.MIN_VALUES_IN_PLACE"):
        monkeypatch.setattr(f"evoprot.reading.{limit}", 5)
    assert str(outcome(path)).replace("utf-8,", "utf-8-sig,") == str(small)


def test_a_large_file_in_another_encoding_is_decoded(monkeypatch, tmp_path):
    monkeypatch.setattr("evoprot.reading.source.MAX_BYTES_HELD", 5)
    (path := tmp_path / "table.csv").write_text("sample,CRP (µg)\ns1,1.5\n", "cp1252")
    assert evoprot.read(path).X.to_dict() == {"CRP (µg)": {"s1": 1.5}}


@pytest.mark.parametrize("samples_in", ["rows", "columns"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_large_table_is_packed_where_it_lies(monkeypatch, tmp_path, suffix, samples_in):
    monkeypatch.setattr("evoprot.reading.grid.MIN_VALUES_IN_PLACE", 5)
    monkeypatch.setattr("evoprot.reading.typed_tables.VALUES_AT_ONCE", 20_000)
    X = pd.DataFrame(np.random.default_rng(0).random((400, 300)).round(3))
    X = X.add_prefix("P").add_prefix("s", axis=0)
    getattr(X if samples_in == "rows" else X.T, f"to_{suffix}")(path := tmp_path / f"X.{suffix}")
    found = evoprot.read(path, samples_in=samples_in, ignore=["s7", "P150"]).X
    assert found.equals(X.drop(index="s7", columns="P150"))
    assert found.to_numpy().flags.forc


def test_a_file_that_changes_while_it_is_read_is_refused(tmp_path):
    (path := tmp_path / "table.csv").write_text("id,a\ns1,1\n")
    grid = split_text(TextOnDisk.of(path), ",", "table")
    path.write_text("id")
    with pytest.raises(evoprot.InputError, match="changed while it was read"):
        grid.row(1)
