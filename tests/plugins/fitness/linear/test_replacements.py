from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from evoprot import PanelSearch, TrainingData
from evoprot_plugins.fitness.linear import Linear
from tests.plugins.fitness.linear.helpers import (
    cohort,
    fit,
    scores_of,
    shifted,
)


def test_each_size_has_the_best_panel_that_the_limits_allow():
    X, y = cohort(n_features=20)
    table = pd.DataFrame(X, columns=[f"{1000.5 + 10 * column}" for column in range(20)])
    search = PanelSearch(
        fitness="linear", include=[1050.5], exclude=[0, "1070.5"], max_features=5
    ).fit(table, y)
    moments, free = Linear().prepare(TrainingData(X, y, include=(5,))), set(range(20)) - {0, 5, 7}
    for size in range(1, 6):
        best = scores_of([[5, *rest] for rest in combinations(free, size - 1)], moments).max()
        assert search.by_size_[size].score == pytest.approx(best)


def test_a_near_copy_stands_in_for_a_marker_unless_it_is_excluded(planted):
    X, y = planted
    X[:, 8] = X[:, 9] = X[:, 3] + np.random.default_rng(1).normal(0, 0.05, 60)
    search = PanelSearch(fitness="linear", include=[3, 17], exclude=[9], max_features=2).fit(X, y)
    [(column, loss)], none = search.stand_ins_
    kept, swapped = scores_of(
        [[3, 17], [8, 17]], Linear().prepare(TrainingData(X, y, include=(3, 17)))
    )
    assert (column, none) == (8, [])
    assert loss == pytest.approx(kept - swapped)


def test_a_marker_that_only_cancels_noise_says_so():
    X, y = shifted([3], 200, 100)
    X[:, :30] += 3 * np.random.default_rng(1).normal(size=(200, 1))
    roles = fit(X, y).markers_.set_index("column")["role"]
    assert roles[0] == "signal"
    assert set(roles.drop(0)) == {"cancels noise"}


def test_markers_of_a_hard_pair_of_classes_are_found_behind_those_of_an_easy_class():
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    X = rng.normal(size=(300, 6000))
    X[y == 0, 5:4000] += 2
    X[y == 1, :5] += 1
    assert np.isin(np.arange(5), PanelSearch().fit(X, y).panel_).sum() >= 3
