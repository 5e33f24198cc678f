"""The built-in crossovers, and DEAP's."""

import numpy as np
import pytest
from deap import tools

import evoprot
from evoprot import component
from tests.plugins.operators import population, suited
from tests.toys import context

CROSSOVERS = [
    component("crossover", n) for n in ("cut_splice", "one_point", "two_point", "uniform", "mixed")
]
CROSSOVERS += [evoprot.from_deap(tools.cxTwoPoint), evoprot.from_deap(tools.cxOnePoint)]


def columns(genome):
    return np.flatnonzero(genome).tolist() if genome.dtype == bool else genome[genome >= 0].tolist()


@pytest.mark.parametrize(("crossover", "encoding"), suited(CROSSOVERS))
def test_children_share_out_their_parents_genes_and_leave_the_parents_alone(crossover, encoding):
    run = context(encoding)
    first, second = np.split(population(run)[0], 2)
    before = first.copy(), second.copy()
    children = crossover.cross_all(first, second, run)
    np.testing.assert_array_equal((first, second), before)
    assert not any(
        np.shares_memory(child, parent) for child in children for parent in (first, second)
    )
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
