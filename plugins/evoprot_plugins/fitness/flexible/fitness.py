"""The fitness `flexible`: its choice of the panel's size, and the roles of its markers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoprot import Model, PanelContext, Panels, SearchSpace, TrainingData
from evoprot.utils import FloatArray, IntArray

from ..linear.fitness import Linear, first_separating_panel
from ..linear.moments import Moments
from .fitting import fit_model
from .score import FlexibleMoments, effective_subjects, flexible_moments

# A marker must raise the squared score by this share, over the square root of the number of
# subjects. On real cohorts that costs under 1% of the error, and beside two true markers it admits
# about one false one, where three would come for free.
MARKER_COST = 0.27
NO_SIGNAL = 0.01  # A squared score below this predicts nothing, so raising it earns no marker.


class Flexible(Linear):
    """How well the markers separate the classes, with the curves and pairs that the data show."""

    def prepare(self, data: TrainingData) -> Moments:
        return flexible_moments(data)

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> Model:
        means = self.class_means(context)
        return fit_model(X, context.data, means[context.panel], len(means))

    def choose_panel(
        self, panels: Sequence[IntArray], prepared: Moments, space: SearchSpace
    ) -> IntArray:
        if (clean := first_separating_panel(panels, prepared.data)) is not None:
            return clean
        given = Panels.of(panels)
        signals = np.log(NO_SIGNAL + prepared.scores(given.columns) ** 2)
        costs = MARKER_COST * given.sizes / effective_subjects(prepared.data) ** 0.5
        return panels[int(np.argmax(signals - costs))]

    def evidence(self, panel: IntArray, prepared: Moments, space: SearchSpace) -> dict[str, Any]:
        columns = super().evidence(panel, prepared, space)
        if isinstance(prepared, FlexibleMoments):
            for position, partner in prepared.partners(panel).items():
                name = f"x{partner}" if space.names is None else space.names[partner]
                is_curve = partner == panel[position]
                columns["role"][position] = "signal" if is_curve else f"counts with {name}"
        return columns
