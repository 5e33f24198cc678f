"""Limits of detection, from a file's cells to the audit and to a model's new samples."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import evoprot


def read(**columns):
    table = pd.DataFrame(columns).rename_axis("sample").reset_index()
    return evoprot.read(table.assign(diagnosis=np.resize(["a", "b"], len(table))))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["<0.5", "< 0.8", "0.6", "70", "n/a"], [0.8, 0.8, 0.8, 70, np.nan]),
        (["*16.4", "20", "**900", ">800", "850"], [16.4, 20, 800, 800, 800]),
        (["BLQ", "<LOQ (0.5)", "40", "60", "70"], [30, 30, 40, 60, 70]),
        (["Undetermined", "22", "28", "31"], [34, 22, 28, 31]),
        (["*950", "10", "20", "300"], [950, 10, 20, 300]),
        (["*950", "*950", "10", "20", "300"], [950] * 5),
        (["<900", "<2", *map(str, range(101, 113))], [np.nan, 2, *range(101, 113)]),
        ([">5", *map(str, range(101, 113))], [np.nan, *range(101, 113)]),
        (["<900"] * 5 + ["101"] * 60, [900] * 65),
    ],
)
def test_a_feature_has_one_floor_and_one_ceiling(cells, expected):
    np.testing.assert_allclose(read(IL6=cells).X["IL6"], expected)


def test_bands_are_classes_and_no_limits():
    data = read(band=["<50", ">50"] * 2, CRP=[1.5, 2, 3, 4])
    assert list(data.X) == ["CRP"]


@pytest.fixture(scope="module")
def plates():
    """Each class ran on its own plate, and only the marker "real" differs between them."""
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    values = pd.DataFrame(rng.lognormal(0, 1, (120, 5)).round(4)).add_prefix("P")
    values["real"] = rng.lognormal(1.5 * y, 1).round(4)
    floors = np.where(y, 0.811, 0.802)[:, None]
    bare = values.clip(lower=np.broadcast_to(floors, values.shape))
    marked = bare.astype(str).mask(values < floors, "<" + bare.astype(str))
    return bare, read(**marked), y


def test_the_audit_names_limits_among_bare_numbers_but_not_rounding(plates):
    bare, data, y = plates

    def kinds(X):
        return [finding.kind for finding in evoprot.audit(X, y)]

    assert "limits" in kinds(bare)
    assert "limits" not in kinds(data.X) + kinds(data.X.round(1)) + kinds((data.X * 3).round())


class Doubled(evoprot.Step):
    on_spectra = False

    def apply(self, values, ids):
        return 2 * values


@pytest.mark.parametrize("has_step", [False, True])
def test_a_model_keeps_its_floor_for_new_samples(plates, tmp_path, has_step):
    _, data, _ = plates
    model = evoprot.PanelSearch(include=["real"], random_state=0)
    model = (make_pipeline(Doubled(), model) if has_step else model).fit(data.X, data.y)
    if not has_step:
        evoprot.save(model, tmp_path / "model.json")
        model = evoprot.load(tmp_path / "model.json")
    cells = ["0.811", "0.3", "<0.1", "<LOD", "9"]
    table = data.X[:5].assign(real=cells).reset_index()
    new = evoprot.read(table, labelled=False, features=list(data.X))
    scores = model.predict_proba(new.X)[:, 1]
    assert len(set(scores[:4])) == 1 and scores[4] > scores[0]
    # Alone in its file, "<LOD" has no value of the marker to go by.
    alone = evoprot.read(table.iloc[[3]], labelled=False, features=list(data.X))
    assert model.predict_proba(alone.X)[0, 1] == scores[0]
