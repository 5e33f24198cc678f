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
    from .niching import Niching
    from .pareto import Pareto

    return [Genetic, Simple, MuPlusLambda, MuCommaLambda, Islands, Chc, Eda, Niching, Pareto]
