import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoprot import Panels, SearchSpace
from evoprot.evolve import masks_of
from evoprot.utils import Wheel, coin_flips


@given(st.data(), st.booleans())
def test_repair_makes_any_row_valid_and_changes_no_more_than_it_must(data, ordered):
    columns = data.draw(st.permutations(range(12)))
    include = columns[: data.draw(st.integers(0, 3))]
    exclude = columns[data.draw(st.integers(8, 12)) :]
    smallest = data.draw(st.integers(max(len(include), 1), 8))
    largest = data.draw(st.integers(smallest, 8))
    rows = data.draw(st.lists(st.lists(st.integers(-1, 11), max_size=15), min_size=1, max_size=5))
    space = SearchSpace(12, smallest, largest, tuple(include), tuple(exclude))
    repaired = space.repair(Panels.of(rows).columns, np.random.default_rng(0), ordered)
    for row, panel in zip(rows, map(list, repaired), strict=True):
        usable = list(dict.fromkeys([*include, *(c for c in row if c >= 0 and c not in exclude)]))
        assert len(set(panel)) == len(panel) == np.clip(len(usable), smallest, largest)
        assert set(include) <= set(panel) <= set(range(12)) - set(exclude)
        if ordered or len(usable) <= largest:
            assert panel[: len(usable)] == usable[:largest]
        else:
            assert set(panel) < set(usable)


def test_an_unordered_repair_drops_columns_alike():
    rows = np.tile(np.arange(10), (20_000, 1))
    kept = SearchSpace(10, 1, 3).repair(rows, np.random.default_rng(0), ordered=False)
    assert np.bincount(kept.columns.ravel()) / 20_000 == pytest.approx(0.3, abs=0.012)


def test_draws_follow_the_proposal_and_skip_excluded_columns():
    space = SearchSpace(4, 1, 2, exclude=(1,), proposal=np.array([1.0, 50, 3, 4]))
    drawn = space.draw(np.random.default_rng(0), 80_000)
    assert np.bincount(drawn) / 80_000 == pytest.approx([1 / 8, 0, 3 / 8, 4 / 8], rel=0.03)


@given(st.lists(st.sampled_from([0, 0, 1e-9, 0.3, 1, 7]), min_size=1, max_size=30).filter(any))
def test_the_wheel_equals_a_search_of_the_cumulative_weights(weights):
    edges = np.cumsum(weights) / np.cumsum(weights)[-1]
    expected = edges.searchsorted(np.random.default_rng(0).random(500), "right")
    assert Wheel(weights).spin(np.random.default_rng(0), 500).tolist() == expected.tolist()


def test_coins_have_their_chances_and_are_independent():
    rng = np.random.default_rng(0)
    coins = coin_flips(rng, np.full(50_000, 0.5), [0, 0.2, 1, 2])
    assert coins.mean(axis=0) == pytest.approx([0, 0.1, 0.5, 1], rel=0.04)
    assert coins[:, 3].all()
    fair = coin_flips(rng, np.full(4000, 0.5), np.ones(4000))
    for lines in (fair[:60], fair.T[:60]):
        assert np.abs(np.corrcoef(lines) - np.eye(60)).max() < 5 / np.sqrt(4000)


@given(st.lists(st.sets(st.integers(0, 199)), min_size=1, max_size=6))
def test_masks_and_lists_convert_both_ways(sets):
    masks = masks_of(Panels.of([list(one) for one in sets]).columns, 200)
    panels = Panels.of_masks(masks)
    assert [panel.tolist() for panel in panels] == [sorted(one) for one in sets]
    assert (panels.columns >= 0).sum() == masks.sum()


def test_keys_tell_sets_apart_whatever_their_order():
    pairs = [[a, b] for a in range(150) for b in range(150) if a != b]
    assert len(set(Panels.of(pairs).keys())) == len(pairs) // 2
