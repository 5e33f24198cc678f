"""DEAP's individuals and toolbox, on the search's encoding and operators."""

import threading
from collections import UserList
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any, Self

import numpy as np
from deap import base

from ..utils.arrays import Genomes, IntArray
from .breeding import Offspring, StrategyContext
from .population import Finding
from .space import join_genomes

_OWN_ATTRIBUTES = frozenset({"fitness", "finding", "origin", "_genes", "_waits_for"})


# These are plain subclasses, since the classes of `deap.creator` are globals that collide and
# unpickle badly.
class Maximized(base.Fitness):
    weights = (1.0,)


class Minimized(base.Fitness):
    weights = (-1.0,)


class Individual(UserList[Any]):
    """A list of genes with DEAP's `fitness`. Copies and pickles keep any attribute that you set.

    Variation waits until someone looks at the genes, so that operators get a generation at once.

    Attributes
    ----------
    fitness : deap.base.Fitness
    finding : Finding
        The scored panel, if this individual is in a hall of fame or is shown to DEAP's
        statistics. Its genes are then the panel's columns.
    origin : int
        Its row among the genomes that it, or the individual that it is a clone of, was made from.
    """

    fitness: Any = None
    finding: Finding
    origin: Any = None
    _waits_for: "Breeder | None" = None
    _genes: Any = np.empty(0, int)  # This is a list or, until it is read, a row of padded indices.

    def __init__(self, genes: Iterable[Any] = ()) -> None:
        self._genes = list(genes)

    @classmethod
    def of(cls, finding: Finding, maximize: bool) -> Self:
        """The individual that stands for a scored panel."""
        individual = cls(finding.panel.tolist())
        individual.fitness = (Maximized if maximize else Minimized)((finding.score,))
        individual.finding = finding
        return individual

    @property
    def data(self) -> list[Any]:
        if breeder := self._waits_for:
            breeder.catch_up()
        if type(genes := self._genes) is not list:
            genes = self._genes = genes[genes >= 0].tolist()
        return genes  # type: ignore[no-any-return]

    @data.setter
    def data(self, genes: list[Any]) -> None:
        self.data[:] = genes

    def __array__(self, dtype: Any = None, copy: Any = None) -> Genomes:
        return np.array(self.data, dtype)

    def __getitem__(self, where: Any) -> Any:
        return self.data[where]  # A slice is a plain list, as it is of DEAP's own individuals.

    def __deepcopy__(self, memo: Any = None) -> Self:
        """Our own attributes are copied by hand, since `deepcopy` would take most of a loop."""
        if breeder := self._waits_for:
            breeder.catch_up()
        twin, state = object.__new__(type(self)), self.__dict__.copy()
        twin.__dict__ = state
        if type(self._genes) is list:
            state["_genes"] = self._genes[:]
        if (kind := type(self.fitness)) is Maximized or kind is Minimized:
            state["fitness"] = fitness = object.__new__(kind)
            fitness.wvalues = self.fitness.wvalues
        else:
            state["fitness"] = deepcopy(self.fitness)
        if not _OWN_ATTRIBUTES.issuperset(state):
            state |= deepcopy({key: state[key] for key in state.keys() - _OWN_ATTRIBUTES}, memo)
        return twin

    __copy__ = __deepcopy__

    def __getstate__(self) -> dict[str, Any]:
        genes = self.data
        return vars(self) | {"_genes": genes}


def _clone(individual: Any) -> Any:
    return individual.__deepcopy__() if type(individual) is Individual else deepcopy(individual)


class Breeder:
    """The `mate`, `mutate` and `clone` of a DEAP toolbox, which run the search's operators.

    Any thread may call them, or look at an individual whose variation is still to be done.

    Parameters
    ----------
    context : StrategyContext
        The run whose encoding, operators and random generator are used.
    """

    def __init__(self, context: StrategyContext) -> None:
        self.context = context
        self.pairs: list[tuple[Individual, Individual]] = []
        self.mutants: dict[int, Individual] = {}
        self.lock = threading.RLock()

    def toolbox(self) -> base.Toolbox:
        """A new toolbox with `clone`, `mate` and `mutate`."""
        toolbox = base.Toolbox()
        toolbox.register("clone", _clone)
        toolbox.register("mate", self.mate)
        toolbox.register("mutate", self.mutate)
        return toolbox

    def individuals(self, genomes: Genomes) -> list[Individual]:
        """Make unscored DEAP individuals.

        Parameters
        ----------
        genomes
            One genome a row.

        Returns
        -------
        list
            An individual for each row, with the row's number as its `origin`.
        """
        made = [Individual() for _ in genomes]
        self.rewrite(made, genomes)
        fitness = Maximized if self.context.maximize else Minimized
        for row, individual in enumerate(made):
            individual.fitness, individual.origin = fitness(), row
        return made

    def genomes(self, individuals: Sequence[Any]) -> Genomes:
        """Read the genes of DEAP individuals.

        Parameters
        ----------
        individuals
            Individuals, or any lists of genes.

        Returns
        -------
        ndarray
            One genome a row.
        """
        self.catch_up()
        lists = [getattr(individual, "_genes", individual) for individual in individuals]
        if self.context.encoding.genome != "indices":
            return self.context.encoding.stack(lists)
        sizes = np.fromiter(map(len, lists), np.intp, len(lists))
        genomes = np.full((len(lists), sizes.max(initial=1)), -1, np.int32)
        genes = np.concatenate([row for row in lists if len(row)] or [np.empty(0, int)])
        if genes.dtype.kind not in "iu":
            raise ValueError(f"column indices are whole numbers, not {genes.dtype}")
        genomes[np.arange(genomes.shape[1]) < sizes[:, None]] = genes
        in_use = np.flatnonzero(genomes.max(axis=0, initial=-1) >= 0)
        return genomes[:, : in_use.max(initial=0) + 1].copy()

    def rewrite(self, individuals: Sequence[Any], genomes: Genomes) -> None:
        """Replace the genes of some individuals, in place.

        Parameters
        ----------
        individuals, genomes
            The individuals, and a row of new genes for each.
        """
        are_lists = self.context.encoding.genome == "indices"
        rows = genomes.view(np.uint8) if genomes.dtype == bool else genomes
        new = rows if are_lists else rows.tolist()
        for individual, genes in zip(individuals, new, strict=True):
            if type(individual) is Individual:
                individual._genes = genes
            else:
                individual[:] = genes[genes >= 0].tolist() if are_lists else genes

    def mate(self, first: Any, second: Any) -> Any:
        """Cross two individuals in place.

        Parameters
        ----------
        first, second
            The parents, which become the children.

        Returns
        -------
        tuple
            The same two individuals.
        """
        if type(first) is not Individual or type(second) is not Individual:
            return self._at_once(self.mate, first, second)
        with self.lock:
            if first._waits_for or second._waits_for:
                self.catch_up()
            self.pairs.append((first, second))
            first._waits_for = second._waits_for = self
        return first, second

    def mutate(self, individual: Any) -> Any:
        """Mutate an individual in place.

        Parameters
        ----------
        individual
            The parent, which becomes the mutant.

        Returns
        -------
        tuple
            The same individual, alone in a tuple as DEAP expects.
        """
        if type(individual) is not Individual:
            return self._at_once(self.mutate, individual)
        with self.lock:
            if id(individual) in self.mutants:
                self.catch_up()
            self.mutants[id(individual)], individual._waits_for = individual, self
        return (individual,)

    def _at_once(self, operator: Any, *foreign: Any) -> Any:
        """A script's own individuals cannot wait."""
        for own, varied in zip(foreign, operator(*map(Individual, foreign)), strict=True):
            own[:] = varied.data
        return foreign

    def catch_up(self) -> None:
        """Do the variation that was asked for, the crossovers first."""
        with self.lock:
            crossed = [pair[side] for side in (0, 1) for pair in self.pairs]
            mutants = list(self.mutants.values())
            self.pairs, self.mutants = [], {}
            try:
                if crossed:
                    children = self.context.cross(*np.split(self.genomes(crossed), 2))
                    self.rewrite(crossed, join_genomes(children))
                if mutants:
                    self.rewrite(mutants, self.context.mutate(self.genomes(mutants)))
            finally:  # Until now, another thread that looks at them has had to wait.
                for individual in (*crossed, *mutants):
                    individual._waits_for = None

    def offspring(self, children: Sequence[Individual]) -> Offspring:
        """Gather children with their descent, to return from a strategy's `generate`.

        Parameters
        ----------
        children
            Crossed or mutated clones of what `individuals` made.

        Returns
        -------
        Offspring
            Their genomes, their parents, and the operators that made them.
        """
        rows = {id(child): row for row, child in enumerate(children)}
        mates = {id(own): other.origin for pair in self.pairs for own, other in (pair, pair[::-1])}
        parents = [(child.origin, mates.get(id(child), child.origin)) for child in children]

        def rows_of(made: Iterable[Individual]) -> IntArray:
            return np.array([rows.get(id(child), -1) for child in made], np.intp)

        crossed = rows_of(pair[side] for side in (0, 1) for pair in self.pairs)
        descent = np.array(parents, np.intp).reshape(-1, 2), crossed, rows_of(self.mutants.values())
        return Offspring(self.genomes(children), *descent)
