"""The built-in proposals: all columns alike, or the promising ones first."""

from typing import Any

import numpy as np

from evoprot import Fitness, Proposal, TrainingData
from evoprot.utils import FloatArray

from ..fitness.flexible.score import FlexibleMoments
from ..fitness.linear.moments import Moments

UNIFORM_SHARE = 0.3  # This share of draws ignores effects, as a marker may only cancel noise.
MAX_PROBABILITY = 0.01  # This caps a column's chance, since a panel that draws it twice shrinks.


class Uniform(Proposal):
    """Draws every column with the same chance."""

    def weights(self, data: TrainingData, prepared: Any) -> None:
        return None


class Guided(Proposal):
    """Favours the features that are strong alone, given the common factors, or in a pair."""

    def weights(self, data: TrainingData, prepared: Any) -> FloatArray:
        if not isinstance(prepared, Moments):
            prepared = Fitness.resolve(data.outcome.default_fitness).prepare(data)
        geometry = prepared.geometry
        alone = geometry.means.var(1)
        given_factors = prepared.own_effects.var(1) / (geometry.own_variances + geometry.ridges)
        strengths = np.array([alone, given_factors]) ** 2 + 1e-30
        guided = (strengths / strengths.sum(1, keepdims=True)).mean(0)
        # The strongest columns keep their order, since draws follow it.
        guided = guided.clip(max=max(MAX_PROBABILITY, 1 / len(guided))) + 1e-3 * guided
        if isinstance(prepared, FlexibleMoments):
            # No single move leads to a pair, so a search has to draw one of its two markers.
            guided += prepared.shapes.strengths
        return np.asarray((1 - UNIFORM_SHARE) * guided + UNIFORM_SHARE / len(guided))
