"""The fitness `linear`."""

from dataclasses import dataclass

import numpy as np

from evoprot import (
    Fitness,
    FloatArray,
    IntArray,
    PanelContext,
    Panels,
    TrainingData,
    kernel,
)

from .model import LinearModel
from .scaling import normal_scores


@dataclass(frozen=True, eq=False)
class Moments:
    scores: FloatArray
    effects: FloatArray
    ridge: float


class Linear(Fitness):
    """How well a regularised linear discriminant on the markers' ranks separates the classes."""

    allows_missing = True

    def prepare(self, data: TrainingData) -> Moments:
        scores = normal_scores(data.X)
        scores -= scores.mean(1, keepdims=True)
        scores /= np.sqrt(np.einsum("ij,ij->i", scores, scores) + 1e-9)[:, None]
        members = np.eye(data.n_classes)[data.y]
        targets = ((members - members.mean(0)) / np.sqrt(members.sum(0))).astype(np.float32)
        effects = np.einsum("ij,kj->ik", scores, targets.T.copy()).astype(float, order="C")
        return Moments(scores, effects, 20 / len(data.y))

    def score_all(self, panels: Panels, prepared: Moments) -> dict[str, FloatArray]:
        columns = np.require(panels.columns, np.int32, ["C", "W"])
        sizes = np.require(panels.sizes, np.int32, ["C", "W"])
        return {
            "score": _explained(columns, sizes, prepared.scores, prepared.effects, prepared.ridge)
        }

    def proposal(self, prepared: Moments) -> FloatArray:
        strength = (prepared.effects**2).sum(1) ** 2 + 1e-12
        return np.asarray(0.7 * strength / strength.sum() + 0.3 / len(strength))

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> LinearModel:
        return LinearModel.fit(X, y)


@kernel(fastmath={"reassoc", "contract"})
def _explained(
    columns: IntArray, sizes: IntArray, scores: FloatArray, effects: FloatArray, ridge: float
) -> FloatArray:
    out, width = np.zeros(len(sizes)), columns.shape[1]
    factor, solved = np.empty((width, width)), np.empty((effects.shape[1], width))
    for p in range(len(sizes)):
        for i in range(sizes[p]):
            for j in range(i + 1):
                dot = np.float32(0)
                for m in range(scores.shape[1]):
                    dot += scores[columns[p, i], m] * scores[columns[p, j], m]
                value = dot + (ridge if i == j else 0.0)
                for m in range(j):
                    value -= factor[i, m] * factor[j, m]
                factor[i, j] = np.sqrt(value) if i == j else value / factor[j, j]
            for label in range(effects.shape[1]):
                value = effects[columns[p, i], label]
                for m in range(i):
                    value -= factor[i, m] * solved[label, m]
                solved[label, i] = value / factor[i, i]
                out[p] += solved[label, i] ** 2
    return out
