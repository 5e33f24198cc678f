"""The built-in selection schemes."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_selection() -> list[type[evoprot.Selection]]:
    from .elitism import Elitism
    from .nsga2 import Nsga2
    from .tournament import Tournament
    from .wheels import Boltzmann, Rank, Roulette

    return [Elitism, Nsga2, Tournament, Boltzmann, Rank, Roulette]
