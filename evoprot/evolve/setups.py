"""What a panel is scored with: the fitness with its parameters, on one draw of the data."""

import threading
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from .component import blaming
from .fitness import BaseFitness, Data
from .tuning import Tuning

KEPT_PREPARATIONS = 8  # Each may hold a copy of X.
KEPT_FITNESSES = 1024  # These are small, and a large population has fewer settings than this.


class Draw(NamedTuple):
    """Which folds and seeds a score is made with, and with what share of the full effort."""

    repeat: int = 0
    fidelity: float = 1.0


USUAL = Draw()


class Setup(NamedTuple):
    fitness: BaseFitness
    data: Data
    prepared: Any


class Setups:
    """Makes setups as they are asked for. `prepare` runs again only where its result may differ."""

    def __init__(self, usual: Setup, tuning: Tuning) -> None:
        self.usual, self.tuning, self._lock = usual, tuning, threading.Lock()
        fitness, data, prepared = usual
        self._is_read = is_read = tuning.read_by_prepare(fitness)

        # These are closures, since cached methods would keep `self` and the data alive in a cycle.
        @lru_cache(KEPT_FITNESSES)
        def fitness_at(places: tuple[int, ...]) -> BaseFitness:
            pairs = zip(tuning.choices.items(), places, strict=True)
            return tuning.applied(fitness, {name: own.labels[at] for (name, own), at in pairs})

        @lru_cache(KEPT_PREPARATIONS)
        def data_of(draw: Draw) -> Data:
            return data if draw == USUAL else data.redrawn(*draw, keeps_rows=fitness.uses_fidelity)

        @lru_cache(KEPT_PREPARATIONS)
        def prepared_at(places: tuple[int, ...], draw: Draw) -> Any:
            is_usual = draw == USUAL and not any(is_read)
            return prepared if is_usual else fitness_at(places).prepare(data_of(draw))

        self._fitness, self._data, self._prepared = fitness_at, data_of, prepared_at

    def __call__(self, parameters: Mapping[str, Any], draw: Draw) -> Setup:
        if not self.tuning and draw == USUAL:
            return self.usual
        places = tuple(own.place(parameters[name]) for name, own in self.tuning.choices.items())
        read = tuple(place * is_read for place, is_read in zip(places, self._is_read, strict=True))
        with self._lock, blaming(self.usual.fitness):  # `prepare` need not be safe in threads.
            return Setup(self._fitness(places), self._data(draw), self._prepared(read, draw))
