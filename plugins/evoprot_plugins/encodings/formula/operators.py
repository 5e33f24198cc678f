"""DEAP's tree operators, on the genomes of the encoding `formula`."""

from contextlib import suppress
from itertools import chain

import numpy as np
from deap import gp

from evoprot import Context, Crossover, Mutation
from evoprot.utils import Genomes, seeded_globals

from .encoding import FUNCTIONS, Formula, as_genomes, as_trees
from .trees import ADD, LOG


class SubtreeCrossover(Crossover):
    """Swaps a random subtree of one formula for one of the other: DEAP's `gp.cxOnePoint`."""

    name = "subtree"
    genomes = ("tree",)

    def cross_all(
        self, first: Genomes, second: Genomes, context: Context
    ) -> tuple[Genomes, Genomes]:
        with seeded_globals(int(context.rng.integers(2**32))):
            children = list(map(gp.cxOnePoint, as_trees(first), as_trees(second)))
        firsts, seconds = zip(*children, strict=True)
        return as_genomes(firsts, first.shape[1]), as_genomes(seconds, second.shape[1])


class TreeMutation(Mutation):
    """Changes a formula in one of six ways, each as likely.

    It adds a new term, joins two terms into one, or applies DEAP's `gp.mutUniform`,
    `gp.mutNodeReplacement`, `gp.mutInsert` or `gp.mutShrink`. A new term's markers are drawn by the
    search's proposal. Of the others that it brings in, half are from the formulas that it mutates,
    to try good markers in other forms.
    """

    name = "tree"
    genomes = ("tree",)

    def mutate_all(self, genomes: Genomes, context: Context) -> Genomes:
        encoding, rng, count = context.encoding, context.rng, len(genomes)
        assert isinstance(encoding, Formula)
        drawn = context.space.draw(rng, count)
        known = rng.choice(np.append(genomes[genomes >= 0], drawn[0]), count)
        fresh, primitives = encoding.primitives(drawn), encoding.primitives(np.append(known, drawn))
        trees, ways = as_trees(genomes), rng.integers(6, size=count).tolist()
        with seeded_globals(int(rng.integers(2**32))):
            for tree, way in zip(trees, ways, strict=True):
                if way == 0:
                    tree.insert(1, FUNCTIONS[ADD])
                    tree.extend(encoding.new_term(fresh))
                elif way == 1:
                    del tree[0]  # It and `mutInsert` do not spare the root.
                    gp.mutUniform(tree, encoding.new_term, primitives)
                elif way == 2:
                    del tree[0]
                    gp.mutInsert(tree, primitives)
                elif way == 3:
                    _replace_node(tree, primitives)
                elif way == 4:
                    _join_terms(tree, primitives, rng)
                else:
                    gp.mutShrink(tree)
        return as_genomes(trees, genomes.shape[1])


def _replace_node(tree: gp.PrimitiveTree, primitives: gp.PrimitiveSet) -> None:
    """DEAP finds no replacement for a sum if none of the allowed functions has two arguments."""
    with suppress(IndexError):
        gp.mutNodeReplacement(tree, primitives)


def _join_terms(
    tree: gp.PrimitiveTree, primitives: gp.PrimitiveSet, rng: np.random.Generator
) -> None:
    """Join two terms by a function, which goes inside their logarithms if both have one.

    DEAP's operators cannot get from `log(A) - log(B)` to `log(A / B)` without a loss on the way.
    """
    start, terms = 1, []
    while tree[start] is FUNCTIONS[ADD]:
        start += 1
    while start < len(tree):
        terms.append(tree[span := tree.searchSubtree(start)])
        start = span.stop
    joints = [function for function in primitives.primitives[object] if function.arity == 2]
    if len(terms) > 1 and joints:
        first, second, *others = (terms[i] for i in rng.permutation(len(terms)))
        shared = int(first[0] is second[0] is FUNCTIONS[LOG])
        joined = [
            *first[:shared],
            joints[rng.integers(len(joints))],
            *first[shared:],
            *second[shared:],
        ]
        del tree[:]
        tree.extend(chain([FUNCTIONS[ADD]] * len(others), joined, *others))
