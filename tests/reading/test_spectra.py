import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot import InputError
from tests.reading.examples import MZ, assert_study, text, write

SAVED_SPECTRA = {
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
FAULTY_SPECTRA = {
    ": the file is empty": "",
    ", line 201: this is not an m/z and an intensity": text().rpartition(",")[0],
    ", line 3: 'x' in field 2": text().replace(",100.75", ",x"),
    ", line 2: a value is missing": text().replace("1000.25", "NaN"),
    " covers m/z 1000.25 to 1098.75.*cut short": text(MZ[:-2]),
    " covers m/z 1000.35 to 1049.85.*--mz-range": text(MZ[:100] + 0.1),
    ": the m/z values are out of order": text(np.tile(MZ, 2)),
    ": this is neither a spectrum.*--ignore": "<html>Not found</html>",
}


@pytest.fixture
def plate(tmp_path):
    """Writes 12 noisy spectra of 600 points in two classes, after `change` has edited each."""

    def plate(change):
        rng, mz = np.random.default_rng(0), np.linspace(2000, 2600, 600).round(3)
        ids = [f"S{number:02}" for number in range(1, 13)]
        X = pd.DataFrame(rng.normal(50, 3, (12, 600)).round(1), ids, mz)
        for sample, label in zip(ids, ["case"] * 6 + ["control"] * 6, strict=True):
            points = pd.DataFrame({"mass": mz, "intensity": X.loc[sample].to_numpy()})
            (tmp_path / label).mkdir(exist_ok=True)
            change(sample, points).to_csv(tmp_path / label / f"{sample}.csv", index=False)
        return X

    return plate


def test_bins_that_are_asked_for_hold_the_sums_of_the_training_read(tmp_path):
    mz = np.linspace(1000, 2000, 3000)
    for number in range(2):
        points = np.c_[mz, np.random.default_rng(number).random(len(mz))]
        np.savetxt(tmp_path / f"{number}.csv", points, delimiter=",")
    whole = evoprot.read(tmp_path, labelled=False, ppm=2000).X
    some = whole.columns[[0, 40, -1]]
    part = evoprot.read(tmp_path, labelled=False, ppm=2000, features=[*some, "3000.5"]).X
    assert part.equals(whole[some])


@pytest.mark.parametrize("how", SAVED_SPECTRA)
def test_a_spectrum_as_it_is_really_saved_reads_like_a_clean_one(study, how):
    assert_study(evoprot.read(write(study, {"ill/i1.csv": SAVED_SPECTRA[how]})))


@pytest.mark.parametrize("message", FAULTY_SPECTRA)
def test_a_faulty_spectrum_is_named(study, message):
    write(study, {"ill/bad.csv": FAULTY_SPECTRA[message]})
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


def test_the_intensity_may_stand_before_the_mz(plate, tmp_path):
    X = plate(lambda sample, points: points.rename(columns={"mass": "mz"}).iloc[:, ::-1])
    data = evoprot.read(tmp_path)
    np.testing.assert_array_equal(data.X, X)
    assert data.mz.tolist() == list(X) and data.X.columns.is_unique
    assert data.require_labels().tolist() == ["case"] * 6 + ["control"] * 6


def test_a_dead_spot_is_set_aside_but_stays_for_prediction(plate, tmp_path):
    plate(lambda sample, points: points.assign(intensity=0) if sample == "S04" else points)
    with pytest.warns(UserWarning, match="failed.*S04"):
        data = evoprot.read(tmp_path)
    assert (data.X.shape, data.y.value_counts().tolist()) == ((11, 600), [6, 5])
    assert "S04" not in data.X.index
    assert not evoprot.read(tmp_path, labelled=False).X.loc["S04"].any()


def test_an_unsorted_spectrum_is_sorted(plate, tmp_path):
    X = plate(lambda sample, rows: rows.sample(frac=1, random_state=0) if sample == "S03" else rows)
    data = evoprot.read(tmp_path)
    np.testing.assert_array_equal(data.X, X)
    assert data.mz.tolist() == list(X)
