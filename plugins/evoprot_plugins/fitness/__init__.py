"""Built-in fitness functions, and the models that they build."""

from __future__ import annotations

from collections.abc import Iterator

import evoprot


@evoprot.hookimpl
def evoprot_register_fitness() -> Iterator[type[evoprot.Fitness]]:
    from .linear import Linear

    yield Linear


@evoprot.hookimpl
def evoprot_register_model() -> Iterator[type[evoprot.Model]]:
    from .linear import LinearModel

    yield LinearModel
