import numpy as np
import pandas as pd
import pytest

from evoprot.cohort.cohort import Cohort
from evoprot.evaluation.stability import nogueira, stability_of


def test_nogueira_follows_its_definition():
    masks = np.random.default_rng(0).random((12, 40)) < np.linspace(0, 0.6, 40)
    share = masks.mean()
    expected = 1 - masks.var(axis=0, ddof=1).mean() / (share * (1 - share))
    assert nogueira([np.flatnonzero(mask) for mask in masks], 40) == pytest.approx(expected)
    assert np.isnan(nogueira([[1]], 40))
    assert np.isnan(nogueira([[0, 1], [0, 1]], 2))


def test_a_peak_is_one_marker_but_two_markers_of_one_disease_are_not():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    (peak, other) = rng.normal(size=(2, 200))
    noise = rng.normal(size=(5, 200))
    columns = {
        "3000.1": peak + 0.1 * noise[0],
        "3004.2": peak + noise[1],  # on its flank
        "3008.3": other,  # as near, but unrelated
        "6000.2": peak + 0.1 * noise[2],  # the same protein at another charge
        "8000.5": peak + noise[3],  # only loosely related
    }
    X = pd.DataFrame(columns).add(9 * y, axis=0)
    panels = [[name, "3008.3", "8000.5"] for name in ("3000.1", "3000.1", "3004.2", "6000.2")]
    found = stability_of(panels, 1000, Cohort.of(X, y))
    assert found.clusters["members"].to_dict() == {
        "3000.1": ["3000.1", "3004.2", "6000.2"],
        "3008.3": ["3008.3"],
        "8000.5": ["8000.5"],
    }
    assert found.features.loc["3000.1", ["frequency", "mz"]].tolist() == [0.5, 3000.1]
    assert found.nogueira < 0.8 < found.nogueira_by_cluster == 1
