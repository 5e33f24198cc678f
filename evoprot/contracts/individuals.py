"""DEAP's individuals and toolbox, on the search's encoding and operators."""

from collections import UserList
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
from deap import base

from ..core.arrays import Genomes, IntArray
from .breeding import Offspring, StrategyContext
from .panels import join_genomes


# Plain subclasses: the classes of `deap.creator` are globals that collide and unpickle badly.
class Maximized(base.Fitness):
    weights = (1.0,)


class Minimized(base.Fitness):
    weights = (-1.0,)


class Individual(UserList[Any]):
    """A genome as a list with DEAP's `fitness`.

    Variation waits until someone looks at the genes, so that operators get a generation at once.
    """

    fitness: Any = None
    waits_for: "Breeder | None" = None
    origin: Any = None  # what its maker wants to remember of it; clones inherit it

    def __init__(self, genes: Iterable[Any] = ()) -> None:
        self._genes: Any = list(genes)  # or, until it is read, a shared row of padded indices

    @property
    def data(self) -> list[Any]:
        if self.waits_for:
            self.waits_for.catch_up()
        if type(genes := self._genes) is not list:
            genes = self._genes = genes[genes >= 0].tolist()
        return genes  # type: ignore[no-any-return]

    @data.setter
    def data(self, genes: list[Any]) -> None:
        self.data[:] = genes

    def __array__(self, dtype: Any = None, copy: Any = None) -> Genomes:
        return np.array(self.data, dtype)

    def __deepcopy__(self, memo: Any = None) -> Self:
        if self.waits_for:
            self.waits_for.catch_up()
        twin, genes = object.__new__(type(self)), self._genes
        twin._genes, twin.origin = genes[:] if type(genes) is list else genes, self.origin
        if self.fitness is not None:
            twin.fitness = object.__new__(type(self.fitness))
            twin.fitness.wvalues = self.fitness.wvalues
        return twin

    def __getitem__(self, where: Any) -> Any:
        return self.data[where]  # a slice is a plain list, as of DEAP's own individuals

    __copy__ = __deepcopy__

    def __getstate__(self) -> dict[str, Any]:
        return {"_genes": self.data, "fitness": self.fitness}


def _clone(individual: Any) -> Any:
    return individual.__deepcopy__() if type(individual) is Individual else deepcopy(individual)


class Breeder:
    """The `mate` and `mutate` of a DEAP toolbox, which run the search's operators."""

    def __init__(self, context: StrategyContext) -> None:
        self.context = context
        self.pairs: list[tuple[Individual, Individual]] = []
        self.mutants: dict[int, Individual] = {}

    def toolbox(self) -> base.Toolbox:
        toolbox = base.Toolbox()
        toolbox.register("clone", _clone)
        toolbox.register("mate", self.mate)
        toolbox.register("mutate", self.mutate)
        return toolbox

    def individuals(self, genomes: Genomes) -> list[Individual]:
        """Unscored individuals, each with its row as its `origin`."""
        made = [Individual() for _ in genomes]
        self.rewrite(made, genomes)
        fitness = Maximized if self.context.maximize else Minimized
        for row, individual in enumerate(made):
            individual.fitness, individual.origin = fitness(), row
        return made

    def genomes(self, individuals: Sequence[Any]) -> Genomes:
        self.catch_up()
        lists = [getattr(one, "_genes", one) for one in individuals]
        if self.context.encoding.genome != "indices":
            return self.context.encoding.stack(lists)
        sizes = np.fromiter(map(len, lists), np.intp, len(lists))
        genomes = np.full((len(lists), sizes.max(initial=1)), -1, np.int32)
        genes = np.concatenate([one for one in lists if len(one)] or [np.empty(0, int)])
        if genes.dtype.kind not in "iu":
            raise ValueError(f"column indices are whole numbers, not {genes.dtype}")
        genomes[np.arange(genomes.shape[1]) < sizes[:, None]] = genes
        in_use = np.flatnonzero(genomes.max(axis=0, initial=-1) >= 0)
        return genomes[:, : in_use.max(initial=0) + 1].copy()

    def rewrite(self, individuals: Sequence[Any], genomes: Genomes) -> None:
        are_lists = self.context.encoding.genome == "indices"
        rows = genomes.view(np.uint8) if genomes.dtype == bool else genomes
        new = rows if are_lists else rows.tolist()
        for individual, genes in zip(individuals, new, strict=True):
            if type(individual) is Individual:
                individual._genes = genes
            else:
                individual[:] = genes[genes >= 0].tolist() if are_lists else genes

    def mate(self, one: Any, other: Any) -> Any:
        if type(one) is not Individual or type(other) is not Individual:
            return self._at_once(self.mate, one, other)
        if one.waits_for or other.waits_for:
            self.catch_up()
        self.pairs.append((one, other))
        one.waits_for = other.waits_for = self
        return one, other

    def mutate(self, one: Any) -> Any:
        if type(one) is not Individual:
            return self._at_once(self.mutate, one)
        if id(one) in self.mutants:
            self.catch_up()
        self.mutants[id(one)], one.waits_for = one, self
        return (one,)

    def _at_once(self, operator: Any, *foreign: Any) -> Any:
        """A script's own individuals cannot wait."""
        for one, varied in zip(foreign, operator(*map(Individual, foreign)), strict=True):
            one[:] = varied.data
        return foreign

    def catch_up(self) -> None:
        """Do the variation that was asked for: crossovers first."""
        pairs, mutants = self.pairs, list(self.mutants.values())
        self.pairs, self.mutants = [], {}
        both = [pair[side] for side in (0, 1) for pair in pairs]
        for individual in (*both, *mutants):
            individual.waits_for = None
        if both:
            children = self.context.cross(*np.split(self.genomes(both), 2))
            self.rewrite(both, join_genomes(children))
        if mutants:
            self.rewrite(mutants, self.context.mutate(self.genomes(mutants)))

    def offspring(self, children: Sequence[Individual]) -> Offspring:
        """Varied clones of `individuals(population.genomes)`, with their descent."""
        rows = {id(child): row for row, child in enumerate(children)}
        mates = {id(one): other.origin for pair in self.pairs for one, other in (pair, pair[::-1])}
        parents = [(child.origin, mates.get(id(child), child.origin)) for child in children]

        def rows_of(made: Iterable[Individual]) -> IntArray:
            return np.array([rows.get(id(one), -1) for one in made], np.intp)

        crossed = rows_of(pair[side] for side in (0, 1) for pair in self.pairs)
        descent = np.array(parents, np.intp).reshape(-1, 2), crossed, rows_of(self.mutants.values())
        return Offspring(self.genomes(children), *descent)
