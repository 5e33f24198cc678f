"""The fitness `linear`."""

import numpy as np

from evoprot import Fitness, FloatArray, IntArray, PanelContext, Panels, SearchSpace, TrainingData

from . import neighbours
from .model import LinearModel
from .moments import Moments
from .separation import separations

BLIND_SHARE = 0.3  # of proposals ignore the effects: a marker may serve only to cancel noise
LARGEST_SHARE = 0.01  # for one column: a list that draws a column twice gets shorter


class Linear(Fitness):
    """How far apart a regularised linear discriminant on the markers' ranks sets the classes."""

    allows_missing = True

    def prepare(self, data: TrainingData) -> Moments:
        return Moments.of(data.X, data.y)

    def score_all(self, panels: Panels, prepared: Moments) -> dict[str, FloatArray]:
        return {"score": separations(panels.columns, prepared)}

    def proposal(self, prepared: Moments) -> FloatArray:
        """Favours features that are strong alone, and those that are so given the factors."""
        alone = prepared.means.var(1)
        given_factors = prepared.own_effects.var(1) / (prepared.own_variances + prepared.ridges)
        strengths = np.array([alone, given_factors]) ** 2 + 1e-30
        guided = (strengths / strengths.sum(1, keepdims=True)).mean(0)
        guided = guided.clip(max=max(LARGEST_SHARE, 1 / len(guided)))
        return np.asarray((1 - BLIND_SHARE) * guided + BLIND_SHARE / len(guided))

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> LinearModel:
        return LinearModel.fit(X, y, context.data.X.shape[1])

    def smaller_panels(
        self, best: IntArray, prepared: Moments, space: SearchSpace
    ) -> list[IntArray]:
        return neighbours.smaller_panels(best, prepared, space)

    def stand_ins(
        self, panel: IntArray, prepared: Moments, space: SearchSpace
    ) -> list[list[tuple[int, float]]]:
        return neighbours.stand_ins(panel, prepared, space)
