import numpy as np
import pytest

import evoprot
from evoprot import PanelSearch, SearchSpace, TrainingData
from evoprot_plugins.fitness.linear import Linear, neighbours
from evoprot_plugins.fitness.linear.separation import separations
from evoprot_plugins.fitness.linear.swaps import Pool, climbed, swap_bounds

from .test_linear import cohort


def prepared(n_classes=2, n_features=60):
    return Linear().prepare(TrainingData(*cohort(60, n_features, n_classes)))


def naive_swaps(panel, columns, geometry):
    """Markers x columns: the score of each swap, or 0 for a column that the panel has."""
    scores = np.zeros((len(panel), len(columns)))
    for slot, place in np.ndindex(scores.shape):
        if columns[place] not in panel:
            swapped = [*np.delete(panel, slot), columns[place]]
            scores[slot, place] = separations(np.array([swapped]), geometry)[0]
    return scores


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("panel", [[0], [7, 0, 59, 3]])
def test_all_swaps_at_once_score_as_each_alone(n_classes, panel):
    geometry, columns = prepared(n_classes).geometry, np.arange(50)
    bounds = swap_bounds(np.array(panel), geometry, Pool.of(geometry, columns, len(panel)))
    expected = (1 + naive_swaps(panel, columns, geometry) ** 2 / 32) ** -4
    is_new = ~np.isin(columns, panel)
    means = bounds[:, is_new] / (n_classes * (n_classes - 1) / 2)
    np.testing.assert_allclose(means, expected[:, is_new], rtol=1e-3)
    assert np.isinf(bounds[:, ~is_new]).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_climb_ends_where_no_swap_helps_however_little_the_pool_remembers(n_classes):
    geometry, columns = prepared(n_classes).geometry, np.arange(60)
    starts = np.array([[9, -1, -1], [9, 20, 30], [9, 41, -1]])
    ends, others = (
        climbed(starts, 5, 1, geometry, Pool.of(geometry, columns, rows))[0] for rows in (5, 60)
    )
    assert ends.tolist() == others.tolist()
    for end in ends:
        assert end[0] == 9 and len(set(end)) == 5 and end.min() >= 0
        own = separations(end[None], geometry)[0]
        assert naive_swaps(end, columns, geometry)[1:].max() <= own * (1 + 1e-4)


def test_a_climb_keeps_to_the_allowed_columns():
    space = SearchSpace(60, 1, 4, include=(9,), exclude=(0, 1))
    (end,), _ = Linear().climber(prepared(), space)(np.array([[9]]))
    assert end[0] == 9 and not {0, 1} & set(end)


def test_the_default_settles_early_and_counts_its_climbs(monkeypatch):
    counts, climb = [], neighbours.climb

    def counted(panels, **rest):
        ends, count = climb(panels, **rest)
        counts.append(count)
        return ends, count

    monkeypatch.setattr(neighbours, "climb", counted)
    search = PanelSearch().fit(*cohort())
    assert search.stop_reason_ == "settled" and len(counts) == search.n_generations_ < 10
    assert search.n_evaluations_ == 200 * (search.n_generations_ + 1) + sum(counts)


def test_given_limits_hold_exactly():
    X, y = cohort()
    assert PanelSearch().set_params(stop__limit=25).fit(X, y).n_generations_ == 25
    spent = PanelSearch(stop=["generations", {"name": "evaluations", "limit": 3333}]).fit(X, y)
    assert spent.n_evaluations_ == 3333


def test_a_subclass_with_its_own_score_does_not_climb_another():
    class Smallest(Linear):
        def score_all(self, panels, prepared):
            return {"score": -panels.sizes.astype(float)}

    assert Smallest().climber(prepared(), SearchSpace(60, 1, 4)) is None


def test_a_checkpoint_of_a_hundred_generations_resumes_under_the_default(tmp_path):
    X, y = cohort()
    hundred = evoprot.component("stop", "generations", limit=100)
    first = PanelSearch(stop=hundred).fit(X, y, checkpoint=tmp_path / "c")
    again = PanelSearch().fit(X, y, checkpoint=tmp_path / "c")
    assert again.n_generations_ == 100 and again.panel_.tolist() == first.panel_.tolist()


def test_markers_of_a_hard_pair_of_classes_are_found_behind_those_of_an_easy_class():
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    X = rng.normal(size=(300, 6000))
    X[y == 0, 5:4000] += 2
    X[y == 1, :5] += 1
    assert np.isin(np.arange(5), PanelSearch().fit(X, y).panel_).sum() >= 3
