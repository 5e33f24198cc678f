"""Registers the built-in strategies and proposals. Each is imported only when it is asked for."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_strategy() -> list[type[evoprot.Strategy]]:
    from .deap_algorithms import MuCommaLambda, MuPlusLambda, Simple
    from .genetic import Genetic, Islands, Memetic, Niching
    from .local_search import LocalSearch
    from .pareto import Pareto
    from .racing import Racing
    from .set_based import Chc, Eda

    from_deap = [Simple, MuPlusLambda, MuCommaLambda]
    return [Genetic, LocalSearch, *from_deap, Islands, Chc, Eda, Memetic, Niching, Pareto, Racing]


@evoprot.hookimpl
def evoprot_register_proposal() -> list[type[evoprot.Proposal]]:
    from .proposals import Guided, Uniform

    return [Uniform, Guided]
