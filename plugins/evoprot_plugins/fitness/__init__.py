"""Built-in fitness functions, and the models that they build."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_fitness() -> list[type[evoprot.Fitness]]:
    from .estimator import Estimator
    from .flexible import Flexible
    from .knn import Knn
    from .leader import LeaderClustering
    from .linear import Linear
    from .mlp import Mlp
    from .projection import Cox, LeastSquares

    return [Flexible, LeaderClustering, Linear, Mlp, Knn, Estimator, LeastSquares, Cox]


@evoprot.hookimpl
def evoprot_register_model() -> list[type[evoprot.Model]]:
    from .estimator import EstimatorModel, QuantityModel
    from .flexible import FlexibleModel
    from .knn import KnnModel
    from .leader import LeaderModel
    from .linear import LinearModel
    from .mlp import MlpModel
    from .projection import SumModel

    return [
        FlexibleModel,
        LeaderModel,
        LinearModel,
        MlpModel,
        KnnModel,
        SumModel,
        EstimatorModel,
        QuantityModel,
    ]
