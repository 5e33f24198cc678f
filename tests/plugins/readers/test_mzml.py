import base64
import sys
import zlib

import numpy as np
import pyarrow as pa
import pynumpress
import pytest

import evoprot
from evoprot import InputError
from tests.reading.examples import saved


def encoded(values, dtype):
    return base64.b64encode(np.array(values, dtype).tobytes()).decode()


def small_mzml(level):
    def parameter(accession, name, value=""):
        return f'<cvParam cvRef="MS" accession="MS:{accession}" name="{name}" value="{value}"/>'

    arrays = "".join(
        f"<binaryDataArray>{parameter(1000523, '64-bit float')}{parameter(*kind)}"
        f"<binary>{encoded(values, '<f8')}</binary></binaryDataArray>"
        for kind, values in [
            ((1000514, "m/z array"), [1.5, 2.5]),
            ((1000515, "intensity array"), [7, 8]),
        ]
    )
    return (
        '<mzML version="1.1.0"><run><spectrumList><spectrum id="s" defaultArrayLength="2">'
        f"{parameter(1000511, 'ms level', level)}<binaryDataArrayList>{arrays}"
        "</binaryDataArrayList></spectrum></spectrumList></run></mzML>"
    )


def small_mzxml(level):
    return (
        f'<mzXML><msRun><scan num="1" msLevel="{level}" peaksCount="2"><peaks precision="32" '
        f'byteOrder="network">{encoded([1.5, 7, 2.5, 8], ">f4")}</peaks></scan></msRun></mzXML>'
    )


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


@pytest.mark.parametrize(("name", "text"), [("a.mzML", small_mzml), ("a.mzXML", small_mzxml)])
def test_xml_spectra(tmp_path, name, text):
    assert evoprot.read(saved(tmp_path, name, text(1))).X.to_dict("index") == {
        "a": {"1.5": 7, "2.5": 8}
    }
    with pytest.raises(InputError, match="Quantify it first"):
        evoprot.read(saved(tmp_path, name, text(2)))
    with pytest.raises(InputError, match=f"{name}: cannot be read.*line 1"):
        evoprot.read(saved(tmp_path, name, text(1)[:-40]))


@pytest.mark.parametrize("compression", PACKINGS)
def test_every_compression(tmp_path, compression):
    path = mzml(tmp_path / "a.mzML", [(MZ, INTENSITY)], compression, PACKINGS[compression])
    data = evoprot.read(path)
    assert (data.mz.tolist(), data.X.iloc[0].tolist()) == (MZ, INTENSITY)


def test_only_numpress_needs_its_extra(tmp_path, monkeypatch):
    packed = mzml(tmp_path / "a.mzML", [(MZ, INTENSITY)], NUMPRESS, PACKINGS[NUMPRESS])
    monkeypatch.setitem(sys.modules, "pynumpress", None)
    with pytest.raises(InputError, match=r"a\.mzML: .*needs: pip install pynumpress"):
        evoprot.read(packed)
    assert evoprot.read(mzml(tmp_path / "b.mzML", [(MZ, INTENSITY)])).mz.tolist() == MZ


def test_an_unknown_compression_is_not_read_as_none(tmp_path):
    with pytest.raises(InputError, match="'future compression' is not known"):
        evoprot.read(mzml(tmp_path / "a.mzML", [(MZ, INTENSITY)], "future compression"))


def test_an_infusion_is_averaged_and_an_elution_refused(tmp_path):
    steady = [(MZ, np.multiply(INTENSITY, level)) for level in (1, 2, 3)]
    assert evoprot.read(mzml(tmp_path / "a.mzML", steady)).X.iloc[0].tolist() == [14, 0, 600, 14, 4]
    eluting = [(MZ, np.roll(INTENSITY, shift)) for shift in range(4)]
    with pytest.raises(InputError, match="Quantify it first"):
        evoprot.read(mzml(tmp_path / "a.mzML", eluting))
