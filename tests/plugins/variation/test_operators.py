import numpy as np
import pytest
from deap import tools

import evoprot
from evoprot import SearchSpace, component
from tests.toys import context

CROSSOVERS = [
    component("crossover", n) for n in ("cut_splice", "one_point", "two_point", "uniform", "mixed")
]
CROSSOVERS += [evoprot.from_deap(tools.cxTwoPoint), evoprot.from_deap(tools.cxOnePoint)]
MUTATIONS = [component("mutation", n) for n in ("replace_gene", "bit_flip", "shift", "resize")]


def suited(operators):
    return [
        pytest.param(operator, name, id=f"{operator.name}-{name}")
        for operator in operators
        for name in ("mz_list", "binary_mask")
        if operator.suits(component("encoding", name))
    ]


def population(run, count=200):
    genomes, panels = run.encoding.express_all(run.encoding.sample_all(count, run), run)
    return genomes, [set(panel) for panel in panels]


def columns(genome):
    return np.flatnonzero(genome).tolist() if genome.dtype == bool else genome[genome >= 0].tolist()


@pytest.mark.parametrize(("crossover", "encoding"), suited(CROSSOVERS))
def test_children_share_out_their_parents_genes_and_leave_the_parents_alone(crossover, encoding):
    run = context(encoding)
    first, second = np.split(population(run)[0], 2)
    before = first.copy(), second.copy()
    children = crossover.cross_all(first, second, run)
    np.testing.assert_array_equal((first, second), before)
    assert not any(np.shares_memory(child, one) for child in children for one in (first, second))
    for a, b, c, d in zip(first, second, *children, strict=True):
        assert sorted(columns(a) + columns(b)) == sorted(columns(c) + columns(d))
    assert (
        np.mean([columns(a) != columns(c) for a, c in zip(first, children[0], strict=True)]) > 0.7
    )


def test_cut_splice_cuts_between_genes_at_every_place():
    run, splice = context(), component("crossover", "cut_splice")
    seen = {
        tuple(splice.cross(np.array([1, 2, 3]), np.array([7, 8, 9]), run)[0]) for _ in range(80)
    }
    assert seen == {(1, 8, 9), (1, 9), (1, 2, 8, 9), (1, 2, 9)}


def test_uniform_gives_both_children_the_genes_that_the_parents_share():
    run, uniform = context(), component("crossover", "uniform")
    for _ in range(30):
        for child in uniform.cross(np.array([1, 2, 3, 4]), np.array([4, 9, 1]), run):
            assert child.tolist().count(1) == child.tolist().count(4) == 1


@pytest.mark.parametrize(("mutation", "encoding"), suited(MUTATIONS))
def test_under_a_cap_a_mutant_keeps_most_of_its_parent(mutation, encoding):
    run = context(encoding, SearchSpace(5000, 1, 20))
    genomes, parents = population(run)
    before = genomes.copy()
    mutants = [
        set(one) for one in run.encoding.express_all(mutation.mutate_all(genomes, run), run)[1]
    ]
    np.testing.assert_array_equal(genomes, before)
    pairs = list(zip(parents, mutants, strict=True))
    assert np.mean([len(a & b) / len(a) for a, b in pairs]) > 0.85
    assert np.mean([a != b for a, b in pairs]) > 0.9


@pytest.mark.parametrize(("cap", "mean_size"), [(5000, 2500), (20, 15)])
def test_the_first_masks_scale_with_the_cap(cap, mean_size):
    run = context("binary_mask", SearchSpace(5000, 1, cap))
    assert run.encoding.sample_all(300, run).sum(axis=1).mean() == pytest.approx(
        mean_size, rel=0.04
    )


def test_the_first_lists_have_each_length_alike():
    run = context(space=SearchSpace(10_000, 2, 20))
    lengths = (run.encoding.sample_all(32_000, run) >= 0).sum(axis=1)
    assert np.bincount(lengths).tolist() == pytest.approx([0] * 5 + [2000] * 16, rel=0.1)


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
