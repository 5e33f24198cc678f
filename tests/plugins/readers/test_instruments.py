"""Bruker's folders, and what mzML may declare."""

import base64
import shutil
import zlib

import numpy as np
import pyarrow as pa
import pynumpress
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


def mzml(path, scans, compression="no compression", pack=np.ndarray.tobytes):
    def term(name, value=""):
        return f'<cvParam cvRef="MS" accession="MS:{len(name)}" name="{name}" value="{value}"/>'

    def array(name, values):
        terms = "".join(map(term, ["64-bit float", *compression.split(" + "), name]))
        binary = base64.b64encode(bytes(pack(np.array(values, float)))).decode()
        return f"<binaryDataArray>{terms}<binary>{binary}</binary></binaryDataArray>"

    spectra = "".join(
        f'<spectrum id="{number}" defaultArrayLength="{len(mz)}">{term("ms level", 1)}'
        f"<scanList><scan>{term('scan start time', number / 10)}</scan></scanList>"
        f"<binaryDataArrayList>{array('m/z array', mz)}{array('intensity array', intensity)}"
        "</binaryDataArrayList></spectrum>"
        for number, (mz, intensity) in enumerate(scans)
    )
    path.write_text(
        f'<mzML version="1.1.0"><run><spectrumList>{spectra}</spectrumList></run></mzML>'
    )
    return path


def zstd(data):
    return pa.compress(bytes(data), "zstd", asbytes=True)


def shuffled(values):
    return values.view("u1").reshape(len(values), -1).T.tobytes()


def dictionary(values):
    distinct, places = np.unique(values, return_inverse=True)
    header = np.array([16 + distinct.nbytes, len(values)], "<u8").tobytes()
    return zstd(header + shuffled(distinct) + shuffled(places.astype("u1")))


def predicted(order):
    return lambda x: zlib.compress(np.r_[x[:2], x[order - 1] + np.diff(x, order)[2 - order :]])


NUMPRESS = "MS-Numpress positive integer compression"
PACKINGS = {
    "zlib compression": zlib.compress,
    "zstd compression": lambda x: zstd(x.tobytes()),
    "byte-shuffled zstd compression": lambda x: zstd(shuffled(x)),
    "dictionary-encoded zstd compression": dictionary,
    "truncation, delta prediction and zlib compression": predicted(1),
    "truncation, linear prediction and zlib compression": predicted(2),
    NUMPRESS: pynumpress.encode_pic,
    f"{NUMPRESS} followed by zlib compression": lambda x: zlib.compress(pynumpress.encode_pic(x)),
    f"{NUMPRESS} + zlib compression": lambda x: zlib.compress(pynumpress.encode_pic(x)),
    f"{NUMPRESS} followed by zstd compression": lambda x: zstd(pynumpress.encode_pic(x)),
}
MZ, INTENSITY = [100, 101, 102, 104, 105], [7, 0, 300, 7, 2]


@pytest.mark.parametrize("compression", PACKINGS)
def test_every_compression(tmp_path, compression):
    path = mzml(tmp_path / "a.mzML", [(MZ, INTENSITY)], compression, PACKINGS[compression])
    data = evoprot.read(path)
    assert (data.mz.tolist(), data.X.iloc[0].tolist()) == (MZ, INTENSITY)


def test_an_unknown_compression_is_not_read_as_none(tmp_path):
    with pytest.raises(InputError, match="'future compression' is not known"):
        evoprot.read(mzml(tmp_path / "a.mzML", [(MZ, INTENSITY)], "future compression"))


def test_an_infusion_is_averaged_and_an_elution_refused(tmp_path):
    steady = [(MZ, np.multiply(INTENSITY, level)) for level in (1, 2, 3)]
    assert evoprot.read(mzml(tmp_path / "a.mzML", steady)).X.iloc[0].tolist() == [14, 0, 600, 14, 4]
    eluting = [(MZ, np.roll(INTENSITY, shift)) for shift in range(4)]
    with pytest.raises(InputError, match="Quantify it first"):
        evoprot.read(mzml(tmp_path / "a.mzML", eluting))
