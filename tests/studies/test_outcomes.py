"""A study follows the outcome, in its columns and its words."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

import evoprot

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 20))
VALUES = 100 * X[:, 0] + RNG.normal(0, 30, 80)
TIMES = pd.DataFrame({"event": np.arange(80) % 4 > 0, "time": np.exp(-VALUES / 100)})


@pytest.mark.parametrize(
    ("kind", "y", "error"),
    [("PanelRegressor", VALUES, "unexplained_variance"), ("PanelSurvival", TIMES, "discordance")],
)
def test_a_search_that_misses_the_marker_predicts_worse(kind, y, error, tmp_path):
    search = getattr(evoprot, kind)(population_size=20, max_features=2)
    grid = evoprot.variants(search, exclude={"seeing": [], "blind": [0]})
    study = evoprot.compare(grid, X, y, repeats=2, evaluations=100, floor=True, truth=[0])
    assert study.failures.empty
    assert study.tests.query("measure == @error and second == 'blind'").better.item() == "seeing"
    assert study.summary[error]["seeing"] < 0.2 < study.summary[error]["blind"]
    assert study.summary.recovery.tolist() == [1, 0, 1]
    evoprot.write_study_report(tmp_path / "report.html", study)
    for text in (str(study), study.to_latex(), (tmp_path / "report.html").read_text("utf-8")):
        assert error.replace("_", " ") in text and "balanced" not in text.lower()


def test_regressors_alone_are_compared_as_regressors():
    study = evoprot.compare({"mean": DummyRegressor(), "line": LinearRegression()}, X, VALUES, cv=5)
    assert (study.error, study.winner) == ("unexplained_variance", "line")
