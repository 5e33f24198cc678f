"""Search on several objectives."""

from itertools import combinations

import numpy as np
import pandas as pd

import evoprot
from evoprot import component
from tests.toys import generations, small_search


def test_pareto_finds_the_true_front_of_three_objectives_and_its_hypervolume(planted, tmp_path):
    X = pd.DataFrame(planted[0][:, :6], columns=list("abcdef"))
    worth, prices = np.array([5, 4, 3, 1, 1, 2]), np.array([9, 3, 2, 1, 4, 4])
    named = dict(zip("abcd", prices.tolist(), strict=False))
    strategy = component("strategy", "pareto", objectives=["score", "size", "price"])
    search = small_search(fitness=lambda X, y, context: worth[context.panel].sum(), max_features=3)
    search.set_params(
        strategy=strategy.replace(prices=named, default_price=4), stop=generations(15)
    )
    search.fit(X, planted[1])

    panels = [list(panel) for size in (1, 2, 3) for panel in combinations(range(6), size)]
    points = np.array([(worth[panel].sum(), -len(panel), -prices[panel].sum()) for panel in panels])
    is_beaten = [((points >= point).all(1) & (points > point).any(1)).any() for point in points]
    front = {
        (finding.score, -len(finding.panel), -finding.metrics["price"])
        for finding in search.pareto_front_
    }
    assert front == set(map(tuple, points[~np.array(is_beaten)]))
    cells = np.mgrid[1:13, -3:0, -35:0].reshape(3, -1).T  # above the reference (0, 4, 36)
    assert search.hypervolume_ == (points[:, None] >= cells).all(axis=2).any(axis=0).sum()
    assert (np.diff(search.logbook_.select("hypervolume")) >= 0).all()

    evoprot.save(search, tmp_path / "model.json")
    loaded = evoprot.load(tmp_path / "model.json")
    assert loaded.hypervolume_ == search.hypervolume_
    assert [finding.metrics for finding in loaded.pareto_front_] == [
        finding.metrics for finding in search.pareto_front_
    ]
