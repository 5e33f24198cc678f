"""Small cohorts that the tests of several modules read."""

import io

import numpy as np
import pandas as pd

IDS = [f"S{number:02}" for number in range(1, 13)]

CLASSES = ["ill", "well"] * 6

SHEET = pd.DataFrame({"sample": IDS, "diagnosis": CLASSES})

LEVELS = np.logspace(1, 4, 8)

X = pd.DataFrame(
    (np.random.default_rng(0).lognormal(0, 0.3, (12, 8)) * LEVELS).round(2), IDS, list("ABCDEFGH")
)


def assert_cohort(data):
    np.testing.assert_array_equal(data.X, X)
    assert (list(data.X), data.require_labels().tolist()) == (list(X), CLASSES)


def long(sample, feature, value):
    table = X.assign(diagnosis=CLASSES, age=range(40, 52)).reset_index(names=sample)
    return table.melt([sample, "diagnosis", "age"], var_name=feature, value_name=value)


FEATURES = ["APOE", "CRP", "IL6"]

MZ = np.arange(1000.25, 1100, 0.5)


def text(mz=MZ, level=1.0, header="M/Z,Intensity\n", line="{},{}\n"):
    """A straight line, which interpolation reproduces exactly."""
    return header + "".join(line.format(point, level * (point - 900)) for point in mz.tolist())


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def assert_study(data):
    assert data.y.to_dict() == {"i1": "ill", "i2": "ill", "w1": "well", "w2": "well"}
    np.testing.assert_array_equal(data.mz, MZ)
    np.testing.assert_allclose(data.X, np.outer([1, 2, 1, 2], MZ - 900))
    assert data.X.columns[0] == "1000.25"


CLEAN = """id,class,APOE,CRP,IL6
s1,cancer,1.5,-2.25,1300
s2,contrôle,2.5,,1400
s3,cancer,3.5,4e-3,1500
s4,contrôle,1234.5,5,1600
"""

VALUES = [[1.5, -2.25, 1300], [2.5, np.nan, 1400], [3.5, 0.004, 1500], [1234.5, 5, 1600]]

FRAME = pd.read_csv(io.StringIO(CLEAN), index_col=0)


def assert_clean(data):
    assert data.X.index.tolist() == ["s1", "s2", "s3", "s4"]
    assert data.X.columns.tolist() == ["APOE", "CRP", "IL6"]
    assert data.y.tolist() == ["cancer", "contrôle"] * 2
    np.testing.assert_array_equal(data.X, VALUES)


def cohort_with(**columns):
    rng = np.random.default_rng(0)
    measured = {name: rng.normal(size=12) for name in ("ID1", "MHC class I", "CRP", "p", "q", "r")}
    return pd.DataFrame({**measured, **columns})


def saved(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name
