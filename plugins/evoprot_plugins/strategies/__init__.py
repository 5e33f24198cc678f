"""Registers the built-in strategies. They are imported only when they are asked for."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_strategy() -> list[type[evoprot.Strategy]]:
    from .deap_algorithms import MuCommaLambda, MuPlusLambda, Simple
    from .genetic import Genetic, Islands, Memetic, Niching
    from .pareto import Pareto
    from .set_based import Chc, Eda

    from_deap = [Simple, MuPlusLambda, MuCommaLambda]
    return [Genetic, *from_deap, Islands, Chc, Eda, Memetic, Niching, Pareto]
