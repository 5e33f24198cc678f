import shutil

import pytest

import evoprot
from evoprot import InputError
from evoprot.utils import limits
from tests.reading.examples import assert_study, text, write


@pytest.mark.parametrize(("limit", "message"), [("MAX_FILES", "4 files"), ("MAX_VALUES", "--ppm")])
def test_too_many_spectra_are_refused(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 4)
    for number in range(5):
        (tmp_path / f"{number}.csv").write_text("1.5,2\n2.5,3\n")
    with pytest.raises(InputError, match=message):
        evoprot.read(tmp_path)


def test_stray_files_are_listed_and_a_zip_reads_like_its_folder(study):
    strays = {
        ".DS_Store": b"\0\1",
        "README.txt": "1 2\n",
        "ill/._i1.csv": b"\0",
        "ill/plot.png": b"\x89",
    }
    write(study, strays)
    archive = shutil.make_archive(study.parent / "packed", "zip", study.parent, "study")
    for path in (study, archive):
        assert_study(data := evoprot.read(path))
        assert "4 files (not a spectrum)" in str(data)


def test_a_sheet_among_the_spectra_gives_the_classes(tmp_path):
    files = {f"{n}.csv": text(level=n) for n in (1, 2, 3)}
    data = evoprot.read(write(tmp_path, files | {"cohort.csv": "id,class\n3,1\n2,0\n1,0\n"}))
    assert data.y.to_dict() == {"1": "0", "2": "0", "3": "1"}


def test_a_subjects_subfolder_is_a_group(tmp_path):
    files = {f"{c}/{p}/{n}.csv": text() for c in "ab" for p in "pqr" for n in (1, 2)}
    data = evoprot.read(write(tmp_path, files))
    assert (data.y["b/q/2"], data.groups["b/q/2"], data.groups.nunique()) == ("b", "b/q", 6)
