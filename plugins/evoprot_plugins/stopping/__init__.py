"""The built-in stopping rules."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_stop() -> list[type[evoprot.StopRule]]:
    from .budgets import Evaluations, Generations, TimeLimit
    from .goals import FitnessLimit, Perfect
    from .stalls import StallGenerations, StallTime, Tolerance

    return [
        evoprot.AllOf,
        evoprot.AnyOf,
        Evaluations,
        Generations,
        TimeLimit,
        FitnessLimit,
        Perfect,
        StallGenerations,
        StallTime,
        Tolerance,
    ]
