"""Built-in fitness functions, and the models that they build."""

from __future__ import annotations

from collections.abc import Iterator

import evoprot


@evoprot.hookimpl
def evoprot_register_fitness() -> Iterator[type[evoprot.Fitness]]:
    from .estimator import Estimator
    from .knn import Knn
    from .leader import LeaderClustering
    from .linear import Linear
    from .mlp import Mlp
    from .projection import Cox, LeastSquares

    yield LeaderClustering
    yield Linear
    yield Mlp
    yield Knn
    yield Estimator
    yield LeastSquares
    yield Cox


@evoprot.hookimpl
def evoprot_register_model() -> Iterator[type[evoprot.Model]]:
    from .estimator import EstimatorModel, QuantityModel
    from .knn import KnnModel
    from .leader import LeaderModel
    from .linear import LinearModel
    from .mlp import MlpModel
    from .projection import SumModel

    yield LeaderModel
    yield LinearModel
    yield MlpModel
    yield KnnModel
    yield SumModel
    yield EstimatorModel
    yield QuantityModel
