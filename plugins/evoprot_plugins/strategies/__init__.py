"""The built-in strategies."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_strategy() -> list[type[evoprot.Strategy]]:
    from .genetic import Genetic

    return [Genetic]
