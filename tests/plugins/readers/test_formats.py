import base64

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat

import evoprot
from evoprot import InputError

X = np.array([[1.5, 0, 3], [4, 5, 0]])


def saved(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize("matrix", [X, X.T])
def test_npz(tmp_path, matrix):
    np.savez(tmp_path / "a.npz", X=matrix, y=[0.0, 1.0], mz=[10, 20, 30], site=["p", "p"])
    data = evoprot.read(tmp_path / "a.npz", group="site")
    assert (data.y.tolist(), data.mz.tolist(), data.groups.tolist()) == (
        ["0", "1"],
        [10, 20, 30],
        ["p", "p"],
    )
    np.testing.assert_array_equal(data.X, X)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": X, "y": np.array(["a", None])}, "Object arrays"),
        ({"X": X, "y": [1] * 5}, "X is 2 x 3, but y has 5"),
        ({"a": X, "b": X}, "no matrix is named X"),
        ({"X": X + np.inf}, "'x0' is infinite"),
    ],
)
def test_faulty_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=f"a.npz.*{message}"):
        evoprot.read(tmp_path / "a.npz")


def test_matlab(tmp_path):
    cells = np.array(["ill", "well"], object)
    savemat(
        path := tmp_path / "a.mat",
        {"X": sparse.csc_array(X), "Y": cells, "genes": ["A", "BB", "age"]},
    )
    data = evoprot.read(path)
    assert (data.y.tolist(), data.X.to_dict("list")) == (
        ["ill", "well"],
        {"A": [1.5, 4], "BB": [0, 5]},
    )
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match=r"a\.mat: cannot be read"):
        evoprot.read(path)


ARFF = """% a comment
@RELATION r
@attribute name string
@attribute 'm 1' numeric
@attribute m2 real
@attribute kind {0, 'very, ill'}
@data
'it\\'s',1.5,?,'very, ill' % another
{0 b, 2 7}
"""


def test_arff_with_strings_and_sparse_rows(tmp_path):
    data = evoprot.read(saved(tmp_path, "a.arff", ARFF))
    assert (data.y.to_dict(), list(data.X)) == ({"it's": "very, ill", "b": "0"}, ["m 1", "m2"])
    np.testing.assert_array_equal(data.X, [[1.5, np.nan], [0, 7]])


@pytest.mark.parametrize("line", ["c,1", "c,1,2,ver", "{0 c, 2", "{9 1}", "c,x,2,0"])
def test_a_faulty_arff_row_is_named(tmp_path, line):
    with pytest.raises(InputError, match=r"a\.arff, line 10"):
        evoprot.read(saved(tmp_path, "a.arff", ARFF + line))


@given(
    st.lists(
        st.tuples(st.floats(-1e9, 1e9), st.text("a,%'\"\\{} 1", max_size=5), st.booleans()),
        min_size=1,
    )
)
def test_arff_rows_come_back_as_written(tmp_path_factory, rows):
    def quoted(text):
        return "'<" + text.replace("\\", "\\\\").replace("'", "\\'") + ">'"

    levels = ",".join({quoted(label) for _, label, _ in rows})
    lines = ["@relation r", "@attribute v numeric", f"@attribute c {{{levels}}}", "@data"]
    for value, label, is_sparse in rows:
        lines.append(
            f"{{0 {value!r}, 1 {quoted(label)}}}" if is_sparse else f"{value!r}, {quoted(label)}"
        )
    path = saved(tmp_path_factory.getbasetemp(), "a.arff", "\n".join(lines))
    data = evoprot.read(path, keep="v")
    assert data.X["v"].tolist() == [value for value, _, _ in rows]
    assert data.y.tolist() == [" ".join(f"<{label}>".split()) for _, label, _ in rows]


def test_maxquant(tmp_path):
    text = (
        "Protein IDs,Majority protein IDs,Gene names,Peptides a,Intensity a,"
        "LFQ intensity a,LFQ intensity b,Reverse,Potential contaminant\n"
        "P1;P2,P1,APOE,3,9,10,0,,\nREV__P3,P3,,1,9,1,1,+,\nCON__P4,P4,,1,9,1,1,,+\n"
    )
    data = evoprot.read(saved(tmp_path, "proteinGroups.txt", text.replace(",", "\t")))
    np.testing.assert_array_equal(data.X.loc[["a", "b"]], [[10], [np.nan]])
    assert data.feature_annotations["Gene names"].to_dict() == {"P1;P2": "APOE"}
    assert "2 proteins (flagged" in str(data)


def test_dia_nn_with_its_sheet_in_one_folder(tmp_path):
    text = "Protein.Group,Genes,First.Protein.Description,N.Sequences,D:\\a.raw,D:\\b.raw\n"
    text += "P1,A,x,4,1.5,2\n"
    saved(tmp_path, "report.pg_matrix.tsv", text.replace(",", "\t"))
    saved(tmp_path, "samples.csv", "run,condition\nb.raw,well\nD:\\a.raw,ill\n")
    data = evoprot.read(tmp_path)
    assert (data.X["P1"].to_dict(), data.y.tolist()) == ({"a": 1.5, "b": 2}, ["ill", "well"])


def encoded(values, dtype):
    return base64.b64encode(np.array(values, dtype).tobytes()).decode()


def mzml(level):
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


def mzxml(level):
    return (
        f'<mzXML><msRun><scan num="1" msLevel="{level}" peaksCount="2"><peaks precision="32" '
        f'byteOrder="network">{encoded([1.5, 7, 2.5, 8], ">f4")}</peaks></scan></msRun></mzXML>'
    )


@pytest.mark.parametrize(("name", "text"), [("a.mzML", mzml), ("a.mzXML", mzxml)])
def test_xml_spectra(tmp_path, name, text):
    assert evoprot.read(saved(tmp_path, name, text(1))).X.to_dict("index") == {
        "a": {"1.5": 7, "2.5": 8}
    }
    with pytest.raises(InputError, match="Quantify it first"):
        evoprot.read(saved(tmp_path, name, text(2)))
    with pytest.raises(InputError, match=f"{name}: cannot be read.*line 1"):
        evoprot.read(saved(tmp_path, name, text(1)[:-40]))


class Colons(evoprot.Reader):
    suffixes = (".colons",)

    def read_table(self, source):
        return evoprot.Grid.from_text(source.utf8(), ":", str(source))


def test_a_reader_of_ones_own(tmp_path):
    path = saved(tmp_path, "a.colons", "id:class:CRP\ns1:ill:1.5\ns2:well:2\n")
    with pytest.raises(InputError, match=r"no reader knows.*--reader"):
        evoprot.read(path)
    assert evoprot.read(path, reader=Colons()).y.to_dict() == {"s1": "ill", "s2": "well"}
