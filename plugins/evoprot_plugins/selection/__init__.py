"""Registers the built-in selection schemes. They are imported only when they are asked for."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_selection() -> list[type[evoprot.Selection]]:
    from .schemes import Boltzmann, Elitism, Nsga2, Rank, Roulette, Tournament

    return [Elitism, Nsga2, Tournament, Boltzmann, Rank, Roulette]
