"""Registers the built-in stopping rules. They are imported only when they are asked for."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_stop() -> list[type[evoprot.StopRule]]:
    from . import rules

    budgets = [rules.Evaluations, rules.Generations, rules.TimeLimit]
    goals = [rules.FitnessLimit, rules.Perfect]
    stalls = [rules.StallGenerations, rules.StallTime, rules.Tolerance]
    return [evoprot.evolve.AllOf, evoprot.evolve.AnyOf, *budgets, *goals, *stalls]
