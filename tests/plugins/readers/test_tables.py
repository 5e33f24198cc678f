import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoprot
from evoprot import InputError
from tests.reading.examples import saved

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
