"""The encoding `formula`, and its trees as `deap.gp` wants them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from deap import gp
from pydantic import Field

from evoprot import Context, Count, Encoding, Fitness, InputError, Panels, SearchSpace
from evoprot.utils import Genomes, IntArray, seeded_globals

from .trees import CODES, INVERSE, PADDING, arity, fit_to_panels, sum_of, whole_trees

Function = Literal["+", "-", "*", "/", "log", "sqrt", "inverse"]
NEW_DEPTH = 2  # A new term is at most this deep, as log(A / B) is.


class Formula(Encoding):
    """A formula such as `log(A / B) + 0.4 * C`, evolved by genetic programming with `deap.gp`.

    A formula is a sum of terms. Evolution finds the terms, and a regression their weights. A term
    beyond its range in training counts as the end of that range, and so do `A / 0` and `log(0)`.
    It counts as its mean where a marker is missing, for `0 / 0`, and for the logarithm or the root
    of a negative number.

    Parameters
    ----------
    functions : tuple of str
        Those that a term may use, of "+", "-", "*", "/", "log", "sqrt" and "inverse".
    max_depth : int
        How deep a term may nest them. `A` has the depth 0, and `log(A / B)` has 2.
    max_nodes : int
        The most markers and functions in a formula, each counted as often as it stands there.
    """

    genome = "tree"
    defaults: ClassVar = {
        "fitness": "formula",
        "selection": "elitism",
        "crossover": "subtree",
        "mutation": "tree",
    }

    functions: Annotated[tuple[Function, ...], Field(min_length=1)] = (
        "+",
        "-",
        "*",
        "/",
        "log",
        "sqrt",
    )
    max_depth: Annotated[int, Field(ge=0)] = 3
    max_nodes: Count = 80

    def check_fitness(self, fitness: Any) -> None:
        if not isinstance(fitness, type(Fitness.resolve(self.defaults["fitness"]))):
            raise InputError(
                f"The {fitness.label} sees only columns, and cannot score a formula. Leave the "
                'fitness unset, which with this encoding is "formula".'
            )

    def sample_all(self, count: int, context: Context) -> Genomes:
        primitives = self.primitives(context.space.draw(context.rng, 4 * count))
        with seeded_globals(int(context.rng.integers(2**32))):
            trees = [self.new_term(primitives) for _ in range(count)]
        return as_genomes(trees, self._width(context.space))

    def decode(self, genome: Genomes, space: SearchSpace) -> IntArray:
        return np.unique(genome[genome >= 0])

    def encode(self, panel: IntArray, space: SearchSpace) -> Genomes:
        return sum_of(list(np.reshape(panel, (-1, 1))))

    def stack(self, genomes: Sequence[Any]) -> Genomes:
        return Panels.of(genomes).columns

    def encode_all(self, panels: Any, space: SearchSpace) -> Genomes:
        genomes = super().encode_all(panels, space)
        if (lacking := self._width(space) - genomes.shape[1]) < 0:
            raise InputError(
                f"A sum of {(genomes.shape[1] + 1) // 2} markers does not fit into "
                f"max_nodes={self.max_nodes}. Raise that, or lower max_features."
            )
        return np.pad(genomes, ((0, 0), (0, lacking)), constant_values=PADDING)

    def express_all(self, genomes: Genomes, context: Context) -> tuple[Genomes, Panels]:
        space, width = context.space, self._width(context.space)
        if 2 * space.max_size > width + 1:
            space = replace(space, max_size=(width + 1) // 2)
        trees = np.require(genomes.astype(np.int32, casting="same_kind"), requirements="C")
        panels = space.repair(trees, context.rng, ordered=False).sorted()
        repaired = np.empty((len(trees), width), np.int32)
        fit_to_panels(trees, panels.columns, self.max_depth, repaired)
        return repaired, panels

    def parameters_all(self, genomes: Genomes) -> dict[str, IntArray]:
        return {"formula": genomes.copy()}

    def bytes_per_individual(self, space: SearchSpace) -> int:
        return 12 * self._width(space)

    @property
    def formula(self) -> str:
        return (
            "what its name says, with natural logarithms. A / 0 and log(0) are infinite, while "
            "0 / 0 and the logarithm or root of a negative number are missing"
        )

    def primitives(self, columns: IntArray) -> gp.PrimitiveSet:
        """Make DEAP's primitive set of the functions, with terminals drawn from `columns`."""
        primitives = gp.PrimitiveSet("formula", 0)
        primitives.primitives[object] = [FUNCTIONS[CODES[name]] for name in self.functions]
        primitives.terminals[object] = list(map(Column, columns.tolist()))
        # From these counts, DEAP takes the chance that a branch ends early.
        primitives.terms_count = primitives.prims_count = 1
        return primitives

    def new_term(self, pset: gp.PrimitiveSet, type_: Any = None) -> list[Any]:
        """Grow a small tree. The arguments are those that DEAP's `mutUniform` passes."""
        return list(gp.genHalfAndHalf(pset, 0, min(NEW_DEPTH, self.max_depth), type_))

    def _width(self, space: SearchSpace) -> int:
        return max(self.max_nodes, 2 * space.min_size - 1)


class Column:
    """A terminal with just what DEAP's operators read, since a generation makes thousands."""

    __slots__ = ("token",)
    arity, ret = 0, object

    def __init__(self, token: int) -> None:
        self.token = token


class Operation(gp.Primitive):
    def __init__(self, token: int) -> None:
        super().__init__(str(token), [object] * arity.py_func(token), object)  # type: ignore[attr-defined]
        self.token = token


FUNCTIONS = {token: Operation(token) for token in CODES.values()}
# Most of DEAP's operators spare the root, so each tree hangs from this one while they work.
ROOT = Operation(INVERSE - 1)


def as_trees(genomes: Genomes) -> list[gp.PrimitiveTree]:
    """Turn genomes into DEAP's trees."""
    genomes = whole_trees(np.require(genomes, np.int32, ["C", "W"]))
    is_used = genomes != PADDING
    tokens = genomes[is_used].tolist()
    nodes = {token: FUNCTIONS.get(token) or Column(token) for token in set(tokens)}
    flat, ends = [nodes[token] for token in tokens], is_used.sum(axis=1).cumsum().tolist()
    spans = zip([0, *ends], ends, strict=False)
    return [gp.PrimitiveTree([ROOT, *flat[start:end]]) for start, end in spans]


def as_genomes(trees: Sequence[Sequence[Any]], width: int) -> Genomes:
    """Turn DEAP's trees into genomes. One that is too long becomes its first marker."""
    rows = [[node.token for node in tree if node is not ROOT] for tree in trees]
    rows = [row if len(row) <= width else [next(t for t in row if t >= 0)] for row in rows]
    genomes = np.full((len(rows), width), PADDING, np.int32)
    is_used = np.arange(width) < np.array(list(map(len, rows)))[:, None]
    genomes[is_used] = [token for row in rows for token in row]
    return genomes
