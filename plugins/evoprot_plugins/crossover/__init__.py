"""Registers the built-in crossovers. They are imported only when they are asked for."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_crossover() -> list[type[evoprot.Crossover]]:
    from .operators import CutSplice, Mixed, OnePoint, TwoPoint, Uniform

    return [CutSplice, Mixed, OnePoint, TwoPoint, Uniform]
