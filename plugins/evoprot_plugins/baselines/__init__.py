"""Standard methods to compare a search with. They accept missing values and several classes."""

from __future__ import annotations

import evoprot


@evoprot.hookimpl
def evoprot_register_baseline() -> list[type[evoprot.Baseline]]:
    from .boosting import Boosting
    from .centroids import PAM
    from .quantities import BestMarkerCox, BestMarkerRegression, Cox, LassoCox, LassoRegression
    from .sparse import BestMarker, Lasso

    numbers_and_survival = [LassoRegression, BestMarkerRegression, LassoCox, BestMarkerCox, Cox]
    return [Boosting, PAM, Lasso, BestMarker, *numbers_and_survival]
