import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import evoprot
from evoprot import InputError

MZ = np.arange(1000.25, 1100, 0.5)


def text(mz=MZ, level=1.0, header="M/Z,Intensity\n", line="{},{}\n"):
    """A straight line, which interpolation reproduces exactly."""
    return header + "".join(line.format(one, level * (one - 900)) for one in mz.tolist())


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


@pytest.fixture
def study(tmp_path):
    files = {f"{kind}/{kind[0]}{n}.csv": text(level=n) for kind in ("ill", "well") for n in (1, 2)}
    return write(tmp_path / "study", files)


def assert_study(data):
    assert data.y.to_dict() == {"i1": "ill", "i2": "ill", "w1": "well", "w2": "well"}
    np.testing.assert_array_equal(data.mz, MZ)
    np.testing.assert_allclose(data.X, np.outer([1, 2, 1, 2], MZ - 900))
    assert data.X.columns[0] == "1000.25"


SAVED = {
    "no header": text(header=""),
    "comments and padding": text(header="# 10 shots\n# m/z \tintensity\n", line="{}  \t{}\n"),
    "a title alone": text(header="Sample 12\n"),
    "spaces": text(header="", line="  {}   {}\r\n"),
    "decimal commas": text().replace(",", ";").replace(".", ","),
    "thousands points": text().replace(",", ";").replace(".", ",").replace("\n10", "\n1.0"),
    "UTF-16": text().encode("utf-16"),
    "quotes": text(line='"{}","{}"\n'),
    "title and units": text(header="Sample 12\nPoints,200\n\nm/z,intensity\nDa,counts\n"),
    "descending": text(MZ[::-1]),
    "swapped": text(header="Intensity,m/z\n", line="{1},{0}\n"),
    "repeated points": text(np.repeat(MZ, 2)),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_spectrum_as_it_is_really_saved_reads_like_a_clean_one(study, how):
    assert_study(evoprot.read(write(study, {"ill/i1.csv": SAVED[how]})))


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


REFUSED = {
    ": the file is empty": "",
    ", line 201: this is not an m/z and an intensity": text().rpartition(",")[0],
    ", line 3: 'x' in field 2": text().replace(",100.75", ",x"),
    ", line 2: a value is missing": text().replace("1000.25", "NaN"),
    " covers m/z 1000.25 to 1098.75.*cut short": text(MZ[:-2]),
    " covers m/z 1000.35 to 1049.85.*--mz-range": text(MZ[:100] + 0.1),
    ": the m/z values are out of order": text(np.tile(MZ, 2)),
    ": this is neither a spectrum.*--ignore": "<html>Not found</html>",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_faulty_spectrum_is_named(study, message):
    write(study, {"ill/bad.csv": REFUSED[message]})
    with pytest.raises(InputError, match=f"bad.csv{message}"):
        evoprot.read(study)
    assert_study(evoprot.read(study, ignore="bad.csv"))


def test_differing_axes_are_brought_onto_the_commonest(study):
    data = evoprot.read(write(study, {"ill/i1.csv": text(np.arange(1000.4, 1101, 0.3))}))
    np.testing.assert_array_equal(data.mz, MZ[1:])
    np.testing.assert_allclose(data.X.loc["i1"], MZ[1:] - 900)


def test_one_spectrum_is_put_on_a_models_axis(tmp_path):
    write(tmp_path, {"new.txt": text(MZ + 0.1)})
    data = evoprot.read(tmp_path / "new.txt", features=["1050.25", "1010.0", "2000.5"])
    assert data.X.to_dict("index") == {"new": pytest.approx({"1050.25": 150.25, "1010.0": 110})}


def test_a_new_spectrum_that_lacks_what_a_model_needs_is_named(study):
    write(study, {"ill/short.csv": text(MZ[:50])})
    with pytest.raises(InputError, match=r"short\.csv lacks m/z '1050\.25'"):
        evoprot.read(study, features=["1010.0", "1050.25"])


def test_a_sheet_among_the_spectra_gives_the_classes(tmp_path):
    files = {f"{n}.csv": text(level=n) for n in (1, 2, 3)}
    data = evoprot.read(write(tmp_path, files | {"cohort.csv": "id,class\n3,1\n2,0\n1,0\n"}))
    assert data.y.to_dict() == {"1": "0", "2": "0", "3": "1"}


def test_a_subjects_subfolder_is_a_group(tmp_path):
    files = {f"{c}/{p}/{n}.csv": text() for c in "ab" for p in "pqr" for n in (1, 2)}
    data = evoprot.read(write(tmp_path, files))
    assert (data.y["b/q/2"], data.groups["b/q/2"], data.groups.nunique()) == ("b", "b/q", 6)


def test_peak_lists_are_binned_and_never_interpolated(tmp_path):
    write(
        tmp_path,
        {"a.csv": "1000.1,1\n1003,2\n1500,3\n1510,4\n", "b.csv": "1000.2,5\n1700,6\n1705,7\n"},
    )
    with pytest.raises(InputError, match=r"lists of peaks.*--ppm"):
        evoprot.read(tmp_path)
    binned = evoprot.read(tmp_path, ppm=1000)
    assert binned.X.to_numpy().tolist() == [[1, 2, 3, 4, 0, 0], [5, 0, 0, 0, 6, 7]]
    assert evoprot.read(tmp_path / "b.csv", features=binned.X.columns).X.equals(binned.X[1:])


def test_binning_while_reading_equals_the_step(study):
    binned = evoprot.read(study, ppm=2000, mz_range=(1010, 1090))
    raw = evoprot.MzRange(1010, 1090).fit_transform(evoprot.read(study).X)
    assert binned.X.equals(evoprot.PpmBins(2000).fit_transform(raw))


def test_binning_holds_only_a_few_spectra(tmp_path):
    long = text(np.linspace(1000, 1100, 20_000).round(3), line="{},1\n")
    write(tmp_path, {f"{n}.csv": long for n in range(150)})
    evoprot.read(tmp_path / "0.csv")
    tracemalloc.start()
    data = evoprot.read(tmp_path, ppm=400)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (data.X.sum(axis=1) == 20_000).all()
    assert peak < 150 * 20_000 * 8 / 3


def test_reading_imports_neither_numba_nor_scikit_learn(study):
    code = "import evoprot, sys; evoprot.read(sys.argv[1]); "
    code += "print({'numba', 'sklearn'} & set(sys.modules))"
    assert (
        subprocess.check_output([sys.executable, "-c", code, study], text=True).strip() == "set()"
    )
