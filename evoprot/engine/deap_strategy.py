"""An object with DEAP's `generate` and `update`, such as `cma.Strategy`, as a strategy."""

import copy
from typing import Any

import numpy as np

from ..contracts.breeding import StrategyContext
from ..contracts.individuals import Maximized
from ..contracts.population import Scored
from ..contracts.strategy import Strategy
from ..core.errors import InputError
from ..core.process_state import seeded_globals
from .deap_operators import Genes
from .deap_selections import ScoreAndSize


class DeapStrategy(Strategy):
    """Each run works on a copy of `algorithm`.

    A checkpoint holds no foreign object. It keeps each generation's seed and merits, from which
    the copy is brought up to date.
    """

    algorithm: Any

    @property
    def name(self) -> str:  # type: ignore[override]
        cls = type(self.algorithm)
        return f"{cls.__module__.rpartition('.')[2]}.{cls.__name__}"

    def __repr__(self) -> str:
        return self.name

    def generate(self, context: StrategyContext) -> Any:
        state, space = context.state, context.space
        if "_algorithm" not in state:
            state["_algorithm"] = self._fresh_copy()
            for seed, values in state.setdefault("past", []):
                _tell(state["_algorithm"], _ask(state["_algorithm"], seed), seed, values)
        state["seed"] = int(context.rng.integers(2**31))
        state["_asked"] = _ask(state["_algorithm"], state["seed"])
        genomes = np.array(state["_asked"]) if _are_alike(state["_asked"]) else state["_asked"]
        takes_columns = context.encoding.genome in ("indices", "mask")
        if not takes_columns or np.asarray(genomes[0]).dtype != float:
            return genomes
        if np.shape(genomes)[1] != space.n_features:
            raise InputError(
                f"The {self.label} makes vectors of {np.shape(genomes)[1]} numbers. Give it one "
                f"for each of the {space.n_features:,} features, or an encoding that reads them."
            )
        # A panel is the columns with the highest positive numbers.
        genomes = np.where(space.allowed, genomes, -np.inf)
        best = np.argsort(-genomes, axis=1)[:, : space.max_size]
        is_in = np.take_along_axis(genomes, best, axis=1) > 0
        is_in[:, : space.min_size] = True
        panels = space.repair(np.where(is_in, best, -1), context.rng)
        return context.encode(panels.columns)

    def update(self, scored: Scored, context: StrategyContext) -> None:
        state, merit = context.state, scored.merit
        # Its arithmetic needs finite numbers.
        floor = np.nextafter(merit[np.isfinite(merit)].min(initial=0), -np.inf)
        values = np.column_stack([np.fmax(merit, floor), scored.sizes])
        _tell(state["_algorithm"], state["_asked"], state["seed"], values)
        state["past"].append([state["seed"], values])

    def _fresh_copy(self) -> Any:
        """Parents that it was given have no score on this run's scale, so any child beats them."""
        algorithm = copy.deepcopy(self.algorithm)
        if hasattr(algorithm, "parent"):
            algorithm.parent = _individual(algorithm.parent)
            algorithm.parent.fitness = Maximized((-np.inf,))
        if hasattr(algorithm, "parents"):
            algorithm.parents = list(map(_individual, algorithm.parents))
            for parent in algorithm.parents:
                parent.fitness = ScoreAndSize((-1e9, 1e9))
        return algorithm


def _individual(genes: Any) -> Genes:
    individual = Genes(genes)
    individual.fitness = Maximized()
    return individual


def _are_alike(individuals: list[Any]) -> bool:
    return len(set(map(len, individuals))) == 1


def _ask(algorithm: Any, seed: int) -> list[Any]:
    with seeded_globals(seed):
        return list(algorithm.generate(_individual))


def _tell(algorithm: Any, individuals: list[Any], seed: int, values: Any) -> None:
    has_objectives = hasattr(algorithm, "indicator")  # as `cma.StrategyMultiObjective` has
    for one, pair in zip(individuals, values.tolist(), strict=True):
        one.fitness = ScoreAndSize(pair) if has_objectives else Maximized(pair[:1])
    with seeded_globals(seed + 1):
        algorithm.update(individuals)
