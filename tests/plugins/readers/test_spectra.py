import shutil

import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot import InputError

ACQU = {"TD": 50, "DELAY": 21000, "DW": 2, "ML1": 2.3e6, "ML2": 274, "ML3": -0.0013, "BYTORDA": 0}
TIMES = 21000 + 2 * np.arange(50)


def flex(folder, spot="A1", **settings):
    (run := folder / f"0_{spot}/1/1SLin").mkdir(parents=True)
    (run / "acqu").write_text("".join(f"##${k}= {v} \n" for k, v in (ACQU | settings).items()))
    np.arange(50, dtype=">i4" if settings.get("BYTORDA") else "<i4").tofile(run / "fid")
    return run


@pytest.mark.parametrize("separator", ",\t")
def test_a_spectrum_may_have_further_columns(tmp_path, separator):
    spectrum = pd.DataFrame({"Intens.": [7.0, 8, 9], "S/N": 3, "m/z": [1000.5, 1001.5, 1002.5]})
    for name in "ab":
        spectrum.to_csv(tmp_path / f"{name}.txt", sep=separator)
    data = evoprot.read(tmp_path, labelled=False)
    assert data.mz.tolist() == [1000.5, 1001.5, 1002.5]
    assert data.X.to_numpy().tolist() == [[7, 8, 9]] * 2


def test_a_spectrum_without_its_first_intensity_is_not_taken_for_a_table(tmp_path):
    (tmp_path / "s.csv").write_text("M/Z,Intensity\n100.5,\n101.5,3\n102.5,4\n")
    with pytest.raises(evoprot.InputError, match="line 2"):
        evoprot.read(tmp_path / "s.csv", labelled=False)


def test_a_flex_study_in_a_folder_or_zip_file(tmp_path):
    for number in range(12):
        sample = tmp_path / "study" / "ab"[number // 6] / f"p{number // 2}"
        flex(sample, f"A{number}", BYTORDA=number % 2)
    for path in (
        tmp_path / "study",
        shutil.make_archive(tmp_path / "z", "zip", tmp_path / "study"),
    ):
        data = evoprot.read(path)
        assert (data.y["p0:A1"], data.y["p5:A11"], data.groups.nunique()) == ("a", "b", 6)
        np.testing.assert_array_equal(data.X, np.tile(np.arange(50), (12, 1)))
    np.testing.assert_allclose(274 + np.sqrt(1e12 / 2.3e6 * data.mz) - 0.0013 * data.mz, TIMES)


def test_the_cubic_calibration_is_applied_and_the_high_precision_one_is_named(tmp_path):
    cubic = "<V1.0CTOF2CalibrationConstants 21000 2 300 2e6 0.5 -0.01 -3 2 >"
    flex(tmp_path, NTBCal=cubic, HPClUse="yes", HPClOrd=5)
    data = evoprot.read(tmp_path)
    root = np.sqrt(data.mz - 3)
    np.testing.assert_allclose(300 + np.sqrt(5e5) * root + 0.5 * root**2 - 0.01 * root**3, TIMES)
    assert "high-precision calibration is not applied" in str(data)


def test_faulty_flex_runs(tmp_path):
    run = flex(tmp_path, TD=60)
    with pytest.raises(InputError, match="60 points, so it is cut short"):
        evoprot.read(tmp_path)
    (run / "acqu").unlink()
    with pytest.raises(InputError, match="acqu, which is not beside it"):
        evoprot.read(tmp_path)
