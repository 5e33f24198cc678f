import numpy as np
import pytest

import evoprot
from tests.outcomes.cohorts import cohort, search


def test_the_sheet_of_ratios_gives_the_prediction():
    X, y = cohort("number", features=8)
    model, new = search("number", encoding="ratios").fit(np.exp(X), y), np.exp(1.1 * X[:5])
    items = dict(list(evoprot.assay_sheet(model).groupby("item")))
    assert items["instruction"]["value"].str.contains("logarithm of the first over").any()
    total = items["intercept"]["value"].item()
    for feature, line in items["transformation"].groupby("marker"):
        top, bottom = items["source"].set_index("marker")["name"][feature]
        score = np.interp(np.log(new[top] / new[bottom]), line["measured"], list(line["value"]))
        total += score * items["weight"].set_index("marker")["value"][feature]
    assert total == pytest.approx(model.predict(new), rel=1e-5)
    example = items["example sum"]["value"].item()
    assert example == pytest.approx(items["example result"]["value"].item(), rel=1e-5)
