"""The fitness `linear`."""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from evoprot import (
    BoolArray,
    Climb,
    Fitness,
    FloatArray,
    IntArray,
    PanelContext,
    Panels,
    SearchSpace,
    TrainingData,
)

from . import neighbours
from .contrasts import contrasts, first_with_gaps
from .model import LinearModel
from .moments import Moments
from .separation import separations
from .size import worth_their_price

BLIND_SHARE = 0.3  # of proposals ignore the effects: a marker may serve only to cancel noise
LARGEST_SHARE = 0.01  # for one column: a list that draws a column twice gets shorter
MOST_CLASSES_CLIMBED = 12  # a swap is scored for each pair of classes

# Other fitnesses borrow the model, for several panels of the same data.
_borrowed_means: WeakKeyDictionary[TrainingData, FloatArray] = WeakKeyDictionary()


class ByMoments(Fitness):
    """Scores panels from the `Moments` that `prepare` gives, whatever the kind of outcome."""

    allows_missing = True
    model_needs_prepared = True
    uses_design = True

    def score_all(self, panels: Panels, prepared: Moments) -> dict[str, FloatArray]:
        return {"score": separations(panels.columns, prepared.geometry)}

    def proposal(self, prepared: Moments) -> FloatArray:
        """Favours features that are strong alone, and those that are so given the factors."""
        geometry = prepared.geometry
        alone = geometry.means.var(1)
        given_factors = prepared.own_effects.var(1) / (geometry.own_variances + geometry.ridges)
        strengths = np.array([alone, given_factors]) ** 2 + 1e-30
        guided = (strengths / strengths.sum(1, keepdims=True)).mean(0)
        # The strongest columns keep their order, since draws follow it.
        guided = guided.clip(max=max(LARGEST_SHARE, 1 / len(guided))) + 1e-3 * guided
        return np.asarray((1 - BLIND_SHARE) * guided + BLIND_SHARE / len(guided))

    def climber(self, prepared: Moments, space: SearchSpace) -> Climb | None:
        is_other_score = self.overrides(ByMoments, "score_all")
        if is_other_score or prepared.geometry.means.shape[1] > MOST_CLASSES_CLIMBED:
            return None
        return partial(neighbours.climb, moments=prepared, space=space)

    def smaller_panels(
        self, best: IntArray, prepared: Moments, space: SearchSpace
    ) -> list[IntArray]:
        return neighbours.smaller_panels(best, prepared, space)

    def evidence(self, panel: IntArray, prepared: Moments, space: SearchSpace) -> dict[str, Any]:
        roles = np.where(self.cancels_noise(panel, prepared), "cancels noise", "signal")
        return {"role": roles.tolist(), **self.alone(panel, prepared.data)}

    def cancels_noise(self, panel: IntArray, prepared: Moments) -> BoolArray:
        return neighbours.cancels_noise(panel, prepared)

    def alone(self, panel: IntArray, data: TrainingData) -> dict[str, Any]:
        """Columns on what each marker shows by itself."""
        raise NotImplementedError

    def stand_ins(
        self, panel: IntArray, prepared: Moments, space: SearchSpace
    ) -> list[list[tuple[int, float]]]:
        return neighbours.stand_ins(panel, prepared, space)


class Linear(ByMoments):
    """How far apart a regularised linear discriminant on the markers sets the classes."""

    def prepare(self, data: TrainingData) -> Moments:
        return Moments.of(data)

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> LinearModel:
        data = context.data
        if isinstance(context.prepared, Moments):
            means = context.prepared.geometry.means
        elif data in _borrowed_means:
            means = _borrowed_means[data]
        else:
            means = _borrowed_means[data] = Moments.of(data).geometry.means
        return LinearModel.fit(X, data, means[context.panel], len(means))

    def final_panel(self, best: IntArray, prepared: Moments, space: SearchSpace) -> IntArray:
        panels = [*self.smaller_panels(best, prepared, space), best]
        if (clean := first_with_gaps(panels, prepared.data)) is not None:
            return clean  # more markers could raise only the score
        signals = separations(Panels.of(panels).columns, prepared.geometry) ** 2
        # Several classes share the markers out among them, so they cost less.
        return worth_their_price(panels, signals, space, (prepared.data.n_classes - 1) ** -0.5)

    def alone(self, panel: IntArray, data: TrainingData) -> dict[str, Any]:
        return contrasts(panel, data)
