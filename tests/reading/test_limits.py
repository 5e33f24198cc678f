import gzip
import zipfile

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
    for name in ("stray.xlsx", "stray.csv"):
        with pytest.raises(InputError, match="the limit is 1,000,000,000"):
            evoprot.read(tmp_path / name)


@pytest.mark.parametrize(("limit", "message"), [("MAX_FILES", "4 files"), ("MAX_VALUES", "--ppm")])
def test_too_many_spectra_are_refused(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 4)
    for number in range(5):
        (tmp_path / f"{number}.csv").write_text("1.5,2\n2.5,3\n")
    with pytest.raises(InputError, match=message):
        evoprot.read(tmp_path)
