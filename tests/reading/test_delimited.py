import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoprot
from evoprot.reading.delimited import TextOnDisk, find_separator
from evoprot.reading.grid import split_text
from evoprot.reading.names import clean

CELLS = st.text('ab1.,;-e "\n\té', max_size=6)


def written(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, lineterminator="\n", **dialect).writerows(rows)
    return file.getvalue().encode()


def outcome(path):
    try:
        data = evoprot.read(path, labelled=False)
    except evoprot.InputError as error:
        return str(error)
    assert data.X.to_numpy().flags.forc
    return str(data), data.X.to_csv(), data.annotations.to_csv()


@given(
    st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_cells_come_back_as_they_were_written(rows, separator, quoting):
    grid = split_text(written(rows, delimiter=separator, quoting=quoting), separator, "table", ".")
    assert [grid.row(index) for index in range(grid.shape[0])] == list(map(clean, rows))


@given(st.integers(2, 90), st.integers(1, 5), st.sampled_from([",.", ";,", "\t,", "\t.", "|."]))
def test_the_separator_is_found_at_any_width(width, height, marks):
    separator, decimal = marks
    rows = [[f"protein {column}" for column in range(width)]]
    rows += [[f"P{row};Q1;Q2", *[f"{row}{decimal}25"] * (width - 1)] for row in range(height)]
    assert find_separator(written(rows, delimiter=separator), "table") == separator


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


def test_a_file_that_changes_while_it_is_read_is_refused(tmp_path):
    (path := tmp_path / "table.csv").write_text("id,a\ns1,1\n")
    grid = split_text(TextOnDisk.of(path), ",", "table")
    path.write_text("id")
    with pytest.raises(evoprot.InputError, match="changed while it was read"):
        grid.row(1)
