import gzip
import zipfile

import openpyxl
import pytest

import evoprot
from evoprot import InputError
from evoprot.utils import limits
from tests.reading.examples import FEATURES


def test_a_large_file_in_another_encoding_is_decoded(monkeypatch, tmp_path):
    monkeypatch.setattr("evoprot.reading.source.MAX_BYTES_HELD", 5)
    (path := tmp_path / "table.csv").write_text("sample,CRP (µg)\ns1,1.5\n", "cp1252")
    assert evoprot.read(path).X.to_dict() == {"CRP (µg)": {"s1": 1.5}}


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


def test_valid_utf8_is_utf8_however_odd_it_looks(read, frame):
    names = ["=1+1", "<script>x</script>", "$\\frac{$", "[red]a\x1b[31m", "@x", "样本"]
    frame = frame.drop(columns=FEATURES).assign(**dict.fromkeys(names, 1.5))
    assert list(read(frame).X) == names


@pytest.mark.parametrize("given", ["ascii", "no such encoding"])
def test_a_given_encoding_is_never_replaced_by_a_guess(read, frame, given):
    with pytest.raises(InputError, match=f"not text in {given}"):
        read(frame.rename(columns={"CRP": "Größe"}), encoding=given)
