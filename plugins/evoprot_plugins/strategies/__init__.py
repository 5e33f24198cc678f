"""The built-in strategies."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_strategy() -> list[type[evoprot.Strategy]]:
    from .chc import Chc
    from .deap_algorithms import MuCommaLambda, MuPlusLambda, Simple
    from .eda import Eda
    from .genetic import Genetic
    from .islands import Islands
    from .memetic import Memetic
    from .niching import Niching
    from .pareto import Pareto

    of_deap = [Simple, MuPlusLambda, MuCommaLambda]
    return [Genetic, *of_deap, Islands, Chc, Eda, Memetic, Niching, Pareto]
