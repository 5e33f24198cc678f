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
        ([["p1"], ["p2", "p3"]], "is a dict from"),
        (pd.DataFrame({"gene": ["p1"], "pathway": ["a"]}), "is a dict from"),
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


@pytest.mark.parametrize(
    "members",
    [
        pd.Series(OF_COLUMNS, X.columns)[::-1],
        pd.Series(OF_COLUMNS, X.columns).dropna(),
        pd.Series(MEMBERS),
        {name: [*own, np.nan, None] for name, own in MEMBERS.items()},
    ],
    ids=["reordered", "partial", "lists", "padded"],
)
def test_members_from_a_table_are_matched_by_name(members):
    assert search(members).fit(X, Y).markers_["feature"].tolist() == ["big"] * 14 + ["lone"]


def test_include_and_initial_panels_count_groups_as_the_limit_does():
    one = {"stop": {"name": "evaluations", "limit": 1}}
    fitted = search(include=["p1", "p2", "p3", "p14"], **one).fit(X, Y)
    assert fitted.panel_.tolist() == list(range(16))
    fitted = search(initial_panels=[range(16, 27)], **one).fit(X, Y)
    assert fitted.panel_.tolist() == list(range(16, 27))
    nested = search(MEMBERS | {"small": ["p7", "p29"]}, include=["p7"], **one)
    assert nested.set_params(max_features=1).fit(X, Y).panel_.tolist() == [7, 29]
    with pytest.raises(InputError, match="include brings in 3 features"):
        search(include=["p1", "p14", "p16"]).fit(X, Y)
    with pytest.raises(InputError, match="initial_panels has one of 3 features"):
        search(initial_panels=[range(17)]).fit(X, Y)


def test_a_front_of_large_groups_has_a_hypervolume():
    members = {name: MEMBERS[name] for name in ("big", "rest")}
    fitted = search(members, strategy="pareto", stop={"name": "generations", "limit": 1})
    assert fitted.fit(X, Y).hypervolume_ > 0


def test_a_summary_names_every_group_of_a_long_panel():
    members = {"first": X.columns[:25], "second": X.columns[25:]}
    text = str(search(members, min_features=2).fit(X, Y))
    assert "p0 and 24 more" in text
    assert "p25 and 4 more" in text


def test_ordered_classes_are_predicted_from_the_groups_too():
    encoding = {"name": "groups", "members": MEMBERS}
    fitted = evoprot.PanelSearch(encoding=encoding, max_features=2).fit(X, pd.qcut(Y, 3, [*"abc"]))
    assert fitted.model_.names == ["big", "lone"]
