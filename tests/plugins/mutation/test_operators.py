"""The built-in mutations."""

import numpy as np
import pytest

import evoprot
from evoprot import SearchSpace, component
from tests.plugins.operators import population, suited
from tests.toys import context

MUTATIONS = [component("mutation", n) for n in ("replace_gene", "bit_flip", "shift", "resize")]


@pytest.mark.parametrize(("mutation", "encoding"), suited(MUTATIONS))
def test_under_a_cap_a_mutant_keeps_most_of_its_parent(mutation, encoding):
    run = context(encoding, SearchSpace(5000, 1, 20))
    genomes, parents = population(run)
    before = genomes.copy()
    mutants = [
        set(panel) for panel in run.encoding.express_all(mutation.mutate_all(genomes, run), run)[1]
    ]
    np.testing.assert_array_equal(genomes, before)
    pairs = list(zip(parents, mutants, strict=True))
    assert np.mean([len(a & b) / len(a) for a, b in pairs]) > 0.85
    assert np.mean([a != b for a, b in pairs]) > 0.9


def test_rates_are_chances_for_each_gene():
    run = context("binary_mask", SearchSpace(400, 1, 400))
    masks = population(run, 500)[0]
    flips = component("mutation", "bit_flip", rate=0.1).mutate_all(masks, run) != masks
    assert [flips[masks].mean(), flips[~masks].mean()] == pytest.approx([0.1, 0.1], abs=0.004)
    run = context(space=SearchSpace(10_000, 2, 20))
    lists = population(run, 5000)[0]
    changed = component("mutation", "replace_gene", rate=0.02).mutate_all(lists, run) != lists
    assert changed.sum() / (lists >= 0).sum() == pytest.approx(0.02, abs=0.002)


def test_shift_reaches_the_allowed_neighbours_only():
    run = context(space=SearchSpace(9, 1, 3, exclude=(6,)))
    shift = component("mutation", "shift", distance=2)
    assert {shift.mutate(np.array([5]), run)[0] for _ in range(60)} == {3, 4, 5, 7}


def test_resize_turns_back_at_the_limits():
    run, resize = context(space=SearchSpace(1000, 2, 4)), component("mutation", "resize")
    sizes = [{len(resize.mutate(np.arange(size), run)) for _ in range(20)} for size in (2, 3, 4)]
    assert sizes == [{3}, {2, 4}, {3}]


def test_the_default_search_can_fill_a_large_cap():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    X = rng.normal(size=(40, 300)) + y[:, None]
    assert len(evoprot.PanelSearch(max_features=30).fit(X, y).record_.hall[0].panel) == 30
