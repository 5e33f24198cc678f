import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

import evoprot
from evoprot import InputError

X = np.array([[1.5, 0, 3], [4, 5, 0]])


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
