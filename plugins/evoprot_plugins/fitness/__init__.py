"""Built-in fitness functions, and the models that they build."""

from __future__ import annotations

from collections.abc import Iterator

import evoprot


@evoprot.hookimpl
def evoprot_register_fitness() -> Iterator[type[evoprot.Fitness]]:
    from .estimator import Estimator
    from .knn import Knn
    from .linear import Linear
    from .mlp import Mlp

    yield Linear
    yield Mlp
    yield Knn
    yield Estimator


@evoprot.hookimpl
def evoprot_register_model() -> Iterator[type[evoprot.Model]]:
    from .knn import KnnModel
    from .linear import LinearModel
    from .mlp import MlpModel

    yield LinearModel
    yield MlpModel
    yield KnnModel
