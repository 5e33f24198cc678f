"""A neural network's held-out error as a cost, and the network as a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evoprot import (
    Count,
    Fitness,
    FloatArray,
    IntArray,
    Model,
    NonNegative,
    PanelContext,
    Panels,
    TrainingData,
)

from ..folds import ACCURACIES, FoldCount, accuracies, balanced_mean
from ..standardising import FoldedData, learn_scaling, standardise, whole
from .network import forward
from .training import trained_weights

# Without a limit, a wide panel saturates the hidden units and escapes the weight decay.
_TOTAL_VARIANCE = 4


class Mlp(Fitness):
    """The cost E * (1 + `pressure` + `size_weight` * SFR) of a neural network, minimised.

    E is the mean squared error of the predicted probabilities against 0/1 targets, on held-out
    folds. SFR is selected / total features. `pressure`, the method's P, is a constant: raising it
    rescales the cost and weakens the size penalty. `pressure=0, size_weight=0.5` is also common.

    The network has `hidden_units` tanh units and a softmax. Its inputs are standardised, then
    shrunk to a total variance of at most 4. Up to `iterations` steps of L-BFGS lower its summed
    cross-entropy + `weight_decay` / 2 * |weights|². Every class weighs the same, in training and
    in E. `folds` is the number of stratified folds, lowered for a small class; no group is split.
    """

    pressure: NonNegative = 1.0
    size_weight: NonNegative = 1.0
    hidden_units: Count = 10
    weight_decay: NonNegative = 0.5
    iterations: Count = 30
    folds: FoldCount = 5

    maximize = False
    metrics = ("error", *ACCURACIES)

    def prepare(self, data: TrainingData) -> tuple[TrainingData, FoldedData]:
        return data, FoldedData.of(data, self.folds)

    def score_all(
        self, panels: Panels, prepared: tuple[TrainingData, FoldedData]
    ) -> Mapping[str, FloatArray]:
        data, folded = prepared
        squares, hits = np.zeros((2, len(panels), data.n_classes))
        truth = data.y[np.concatenate([test for _, test in folded.splits])]
        targets = np.eye(data.n_classes)[truth]
        for row, panel in enumerate(panels):
            outputs = self._held_out(folded, panel.astype(np.int32), PanelContext(panel, data).rng)
            np.add.at(squares[row], truth, ((outputs - targets) ** 2).mean(axis=1))
            hits[row] = np.bincount(truth[outputs.argmax(axis=1) == truth], None, data.n_classes)
        error = balanced_mean(squares, folded.n_tested)
        cost = error * (1 + self.pressure + self.size_weight * panels.sizes / data.X.shape[1])
        return {"score": cost, "error": error, **accuracies(hits, folded.n_tested)}

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> "MlpModel":
        return self._fitted(*whole(X), y, np.random.default_rng(context.seed))

    def _held_out(self, data: FoldedData, panel: IntArray, rng: np.random.Generator) -> FloatArray:
        """The probabilities of the held-out samples, fold after fold."""
        features, y = data.features, data.y
        return np.concatenate(
            [
                self._fitted(features, panel, rows, y[rows], rng).outputs(features, panel, test)
                for rows, test in data.splits
            ]
        )

    def _fitted(
        self,
        features: FloatArray,
        panel: IntArray,
        rows: IntArray,
        y: IntArray,
        rng: np.random.Generator,
    ) -> "MlpModel":
        scaling = learn_scaling(features, panel, rows)
        scaling[:, 1] *= min(1, _TOTAL_VARIANCE / len(panel)) ** 0.5
        inputs = standardise(features, panel, rows, scaling, len(panel) + 1)
        sizes = np.bincount(y)
        shares = (1 / (len(sizes) * sizes)).astype(np.float32)[y]
        problem = inputs, y.astype(np.intp), shares, self.hidden_units, self.weight_decay / len(y)
        weights = trained_weights(problem, len(sizes), self.iterations, rng)
        return MlpModel(scaling, weights, self.hidden_units)


@dataclass(frozen=True, eq=False)
class MlpModel(Model):
    """A trained network, and the scaling of its inputs."""

    shapes: ClassVar = {"scaling": "markers two", "weights": "weights"}

    scaling: FloatArray
    weights: FloatArray
    hidden_units: int

    def predict_proba(self, X: FloatArray) -> FloatArray:
        outputs = np.array(self.outputs(*whole(X)), np.float64, order="C")
        outputs /= outputs.sum(axis=1, keepdims=True)
        return outputs

    def check(self, sizes: dict[str, int]) -> None:
        if type(units := self.hidden_units) is not int or units < 1:
            raise ValueError(f"a network cannot have {units!r} hidden units")
        count = units * (sizes["markers"] + 1) + sizes["scores"] * (units + 1)
        super().check(sizes | {"two": 2, "weights": count})

    def outputs(self, features: FloatArray, panel: IntArray, rows: IntArray) -> FloatArray:
        """Samples x classes in single precision, from features x samples."""
        inputs = standardise(features, panel, rows, np.array(self.scaling), len(panel) + 1)
        return forward(np.array(self.weights, np.float32), inputs, self.hidden_units)[1].T
