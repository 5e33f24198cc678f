import numpy as np
import pandas as pd
import pytest

import evoprot

TABLE = pd.DataFrame(np.random.default_rng(0).lognormal(size=(12, 6))).add_prefix("P")
TABLE = TABLE.assign(grade=[1, 2, 10] * 4).rename(index="s{}".format).rename_axis("sample")


@pytest.mark.parametrize("order", ["1, 2,10", [1, 2, 10]])
def test_classes_get_their_order(order):
    y = evoprot.read(TABLE, label="grade", order=order).y
    assert y.cat.ordered and y.cat.codes.tolist() == [0, 1, 2] * 4


def test_all_other_classes_are_cases_and_become_their_subgroups():
    data = evoprot.read(TABLE, label="grade", control=2)
    assert data.y.tolist() == ["case", "control", "case"] * 4
    result = evoprot.assess(evoprot.PanelSearch(), data, cv=2, subgroups="grade")
    assert result.by_subgroup.index.tolist() == [("grade", n, "sensitivity") for n in ("1", "10")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"order": [1, 2]}, "each once"),
        ({"order": [1, 2, 3, 10]}, "'3'"),
        ({"order": [1, 2, 10], "control": 1}, "either"),
    ],
)
def test_a_wrong_recoding_is_refused(options, cause):
    with pytest.raises(evoprot.InputError, match=cause):
        evoprot.read(TABLE, label="grade", **options)
