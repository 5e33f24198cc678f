"""The fitness `linear`: its score, its choice of the panel's size, and its table of markers."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from evoprot import Fitness, Model, Outcome, PanelContext, Panels, SearchSpace, TrainingData
from evoprot.utils import BoolArray, FloatArray, IntArray

from . import replacements
from .contrasts import class_contrasts
from .model import LinearModel
from .moments import Moments

# If all markers of a full panel are equally strong, the last adds 1 / size of the signal. Its
# penalty is this multiple of that, so a panel is full only if the data call for it.
SIZE_PENALTY = 1.12
# A full panel has `max_size` markers, within these limits, so that an extreme cap does not make
# markers free or unaffordable.
FULL_SIZES = (10, 50)
RAMP = 10  # The penalty rises from 0 over this many markers, so a small panel grows easily.
MIN_SIGNAL = 0.3  # A signal well below this predicts nothing, so raising it earns no marker.
MIN_SUBJECTS_FOR_A_GAP = 20  # In two classes with fewer, a fair marker may leave a gap by luck.

# Other fitnesses borrow the model, for several panels of the same data.
_borrowed_means: WeakKeyDictionary[TrainingData, dict[str, FloatArray]] = WeakKeyDictionary()


class MomentFitness(Fitness):
    """The base of fitnesses that score panels from `Moments`, for any kind of outcome."""

    allows_missing = True
    model_needs_prepared = True
    uses_design = True
    default_proposal = "guided"

    def score_all(self, panels: Panels, prepared: Moments) -> dict[str, FloatArray]:
        return {"score": prepared.scores(panels.columns)}

    def score_neighbours(
        self, panel: IntArray, slots: range, columns: IntArray, prepared: Moments
    ) -> FloatArray:
        return prepared.neighbour_scores(panel, slots, columns)

    def evidence(self, panel: IntArray, prepared: Moments, space: SearchSpace) -> dict[str, Any]:
        roles = np.where(self.cancels_noise(panel, prepared), "cancels noise", "signal")
        return {"role": roles.tolist(), **self.univariate_columns(panel, prepared.data)}

    def cancels_noise(self, panel: IntArray, prepared: Moments) -> BoolArray:
        return replacements.cancels_noise(panel, prepared)

    def univariate_columns(self, panel: IntArray, data: TrainingData) -> dict[str, Any]:
        """Return columns for the table of markers, on what each marker shows by itself."""
        raise NotImplementedError

    def stand_ins(
        self, panel: IntArray, prepared: Moments, space: SearchSpace
    ) -> list[list[tuple[int, float]]]:
        return replacements.stand_ins(panel, prepared, space)


class Linear(MomentFitness):
    """How well a regularised linear discriminant on the markers separates the classes."""

    def suited_to(self, outcome: type[Outcome]) -> Fitness:
        """The default fitnesses for numbers and survival are the linear ones of those outcomes."""
        if type(self) is Linear and outcome.kind not in self.outcomes:
            return Fitness.resolve(outcome.default_fitness)
        return super().suited_to(outcome)

    def prepare(self, data: TrainingData) -> Moments:
        return Moments.of(data)

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> Model:
        means = self.class_means(context)
        return LinearModel.fit(X, context.data, means[context.panel], len(means))

    def class_means(self, context: PanelContext) -> FloatArray:
        """Return all features' shrunken class means, even in the run of another fitness."""
        if isinstance(moments := context.prepared, Moments):
            return moments.class_means
        by_fitness = _borrowed_means.setdefault(context.data, {})
        if self.name not in by_fitness:
            by_fitness[self.name] = self.prepare(context.data).class_means
        return by_fitness[self.name]

    def choose_panel(
        self, panels: Sequence[IntArray], prepared: Moments, space: SearchSpace
    ) -> IntArray:
        if (clean := first_separating_panel(panels, prepared.data)) is not None:
            return clean  # More markers would raise the score, but not the accuracy.
        signals = prepared.scores(Panels.of(panels).columns) ** 2
        # Several classes share the markers out among them, so the penalty is lower.
        return choose_size(panels, signals, space, (prepared.data.n_classes - 1) ** -0.5)

    def univariate_columns(self, panel: IntArray, data: TrainingData) -> dict[str, Any]:
        return class_contrasts(panel, data)


def choose_size(
    panels: Sequence[IntArray],
    signals: FloatArray,
    space: SearchSpace,
    relative_penalty: float = 1.0,
) -> IntArray:
    """Return the panel with the best log signal, less a penalty for its size.

    A signal is a squared distance over the noise. A marker's penalty is the share by which it must
    raise the signal, and `relative_penalty` is 1 for two classes. Dropping markers by a test of
    each gave 6% more error on real cohorts, and a quarter more with many weak markers.
    """
    sizes = np.array([len(panel) for panel in panels])
    first = sizes.clip(max=RAMP)
    units = first**2 / (2 * RAMP) + sizes - first
    costs = relative_penalty * SIZE_PENALTY * units / np.clip(space.max_size, *FULL_SIZES)
    return panels[int(np.argmax(np.log(MIN_SIGNAL + signals) - costs))]


def first_separating_panel(panels: Sequence[IntArray], data: TrainingData) -> IntArray | None:
    """Return the first panel that has, for every two classes, a gap wider than either."""
    columns = np.unique(np.concatenate(panels))
    X = data.X[:, columns]
    values = [X[data.y == label] for label in range(data.n_classes)]
    spans = [np.array([rows.min(0), rows.max(0)], float) for rows in values]
    are_apart = np.array(
        [
            np.maximum(span[0] - other[1], other[0] - span[1]) > np.ptp([span, other], 1).max(0)
            for span, other in combinations(spans, 2)
        ]
    )
    for panel in panels if are_apart.any() else ():
        if are_apart[:, columns.searchsorted(panel)].any(1).all():
            subjects = np.sort(np.bincount(data.y[data.units.first_rows]))[:2].sum()
            return panel if subjects >= MIN_SUBJECTS_FOR_A_GAP else None
    return None
