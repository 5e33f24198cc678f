import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot import InputError, PanelRegressor

X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 30))).add_prefix("p")
OF_COLUMNS = ["big"] * 14 + ["pair"] * 2 + ["lone"] + ["rest"] * 10 + [None] * 3
MEMBERS = {name: X.columns[np.equal(OF_COLUMNS, name)] for name in ("big", "pair", "lone", "rest")}
Y = 4 * X[MEMBERS["big"]].mean(axis=1) - X.p16


def search(members=MEMBERS, **settings):
    return PanelRegressor(
        encoding={"name": "groups", "members": members}, max_features=2, **settings
    )


@pytest.mark.parametrize("members", [MEMBERS, OF_COLUMNS, pd.Series(OF_COLUMNS)], ids=type)
def test_groups_of_unequal_size_are_chosen_whole_and_saved(members, tmp_path):
    fitted = search(members).fit(X, Y)
    assert fitted.markers_["feature"].tolist() == ["big"] * 14 + ["lone"]
    assert fitted.score(X, Y) > 0.9
    evoprot.save(fitted, tmp_path / "model.json")
    assert np.array_equal(evoprot.load(tmp_path / "model.json").predict(X), fitted.predict(X))
    assert (evoprot.assay_sheet(fitted)["item"] == "source").sum() == 15


def test_limits_gaps_and_unmeasured_members():
    members = MEMBERS | {"pair": ["p14", "p15", "absent"], "gone": ["absent"]}
    gappy = X.mask(np.random.default_rng(1).random(X.shape) < 0.1)
    fitted = search(members, include=["p14"], exclude=["p0"]).fit(gappy, Y + X.p16)
    assert fitted.panel_.tolist() == list(range(1, 16))
    means = [gappy.iloc[:, part].mean(axis=1) for part in (slice(1, 14), slice(14, 16))]
    assert np.allclose(fitted.model_.features(fitted.transform(gappy)).T, means, equal_nan=True)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({}, "needs `members`"),
        ({"a": "p1"}, "is a list"),
        (["a"], "for 1 columns"),
        ({"a": [99]}, "99"),
    ],
)
def test_bad_groups_are_refused(members, message):
    with pytest.raises(InputError, match=message):
        search(members).fit(X, Y)


def test_any_encoding_may_derive_from_unequal_numbers_of_columns_within_the_limits():
    class Totals(evoprot.Encoding):
        genome = "indices"

        def sources(self, space, data):
            return [[0, 1, 2], [3], [4, 5], [16]]

        def derive(self, values):
            return values.sum(axis=2)

    fitted = PanelRegressor(encoding=Totals(), max_features=6).fit(
        X, X.p0 + X.p1 + X.p2 + X.p3 - X.p16
    )
    assert fitted.panel_.tolist() in ([0, 1, 2, 3], [0, 1, 2, 16])
    evoprot.testing.check_encoding(Totals())
