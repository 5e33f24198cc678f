import gzip
import zipfile

import numpy as np
import openpyxl
import pytest

import evoprot
from evoprot import InputError
from evoprot.core import limits


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match=r"huge\.csv.*4 GiB"):
        evoprot.read(tmp_path / "huge.csv")


@pytest.mark.parametrize("name", ["bomb.csv.gz", "bomb.zip", "bomb.npz", "bomb.xlsx"])
def test_what_unpacks_to_too_much_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "HARMLESS_BYTES", 1000)
    if name.endswith(".gz"):
        (tmp_path / name).write_bytes(gzip.compress(b"1" * 10**6))
    else:
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.csv", b"1" * 10**6)
    with pytest.raises(InputError, match=f"{name}.*200 times its size"):
        evoprot.read(tmp_path / name)


def test_a_stray_cell_or_line_cannot_fill_the_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(tmp_path / "stray.xlsx")
    (tmp_path / "stray.csv").write_text("a,b,c\n" * 40_000 + "," * 40_000)
    (tmp_path / "less.csv").write_text("a,b,c\n" * 20_000 + "," * 20_000)
    messages = {"stray.xlsx": "Cell limit", "stray.csv": "limit is 1,000,000,000"}
    for name, message in (messages | {"less.csv": "line 20001: 20,001 fields"}).items():
        with pytest.raises(InputError, match=message):
            evoprot.read(tmp_path / name)


def test_a_far_cell_that_is_only_formatted_does_no_harm(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "CRP"], ["s1", 1.5]):
        book.active.append(row)
    book.active["XFD1000000"].number_format = "0.0"
    book.save(tmp_path / "styled.xlsx")
    assert evoprot.read(tmp_path / "styled.xlsx", samples_in="rows").X.shape == (1, 1)


@pytest.mark.parametrize(("most", "dtype"), [(11, "float32"), (12, "float64")])
def test_a_large_float32_matrix_is_not_widened(tmp_path, monkeypatch, most, dtype):
    monkeypatch.setattr("evoprot.reading.features.MAX_FLOAT64_VALUES", most)
    np.savez(tmp_path / "X.npz", X=np.ones((3, 4), "float32"))
    assert evoprot.read(tmp_path / "X.npz").X.to_numpy().dtype == dtype


@pytest.mark.parametrize(("limit", "message"), [("MAX_FILES", "4 files"), ("MAX_VALUES", "--ppm")])
def test_too_many_spectra_are_refused(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 4)
    for number in range(5):
        (tmp_path / f"{number}.csv").write_text("1.5,2\n2.5,3\n")
    with pytest.raises(InputError, match=message):
        evoprot.read(tmp_path)
