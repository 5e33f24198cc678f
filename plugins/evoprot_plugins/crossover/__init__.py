"""The built-in crossovers."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_crossover() -> list[type[evoprot.Crossover]]:
    from .cut_splice import CutSplice
    from .exchange import Mixed, OnePoint, TwoPoint, Uniform

    return [CutSplice, Mixed, OnePoint, TwoPoint, Uniform]
