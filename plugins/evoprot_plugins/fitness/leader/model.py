"""The clusters of one panel, as a predictor."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.spatial.distance import cdist

from evoprot import BoolArray, FloatArray, IntArray, Model


def scaled(X: FloatArray) -> FloatArray:
    """Each sample's intensities from 0 to 1, by its own extremes. All equal gives zeros."""
    halves = np.asarray(X, float) / 2  # their differences cannot overflow
    lifted = halves - halves.min(axis=1, keepdims=True)
    span = lifted.max(axis=1, keepdims=True)
    return np.asarray(lifted / np.where(span > 0, span, 1))


@dataclass(eq=False)
class LeaderModel(Model):
    """Predicts the majority class of the nearest centroid. `votes` is clusters x classes."""

    name = "leader_clustering"
    shapes: ClassVar = {"centroids": "clusters markers", "votes": "clusters scores", "radius": ""}
    centroids: FloatArray
    votes: IntArray
    radius: float

    @property
    def follows_class_sizes(self) -> bool:
        return True

    def predict_proba(self, X: FloatArray) -> FloatArray:
        # One imagined member of each class keeps a cluster of two from claiming certainty.
        votes = self.votes[self._distances(X).argmin(axis=1)] + 1.0
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))

    def check(self, sizes: dict[str, int]) -> None:
        super().check(sizes)
        if self.votes.min() < 0:
            raise ValueError("a cluster has a negative number of members")

    def unknown(self, X: FloatArray) -> BoolArray:
        """Whether each sample lies beyond the radius of every cluster."""
        return np.asarray(self._distances(X).min(axis=1) > self.radius)

    def describe(self, classes: list[str]) -> dict[str, Any]:
        table = {
            "cluster": np.arange(1, len(self.votes) + 1),
            "class": np.array(classes)[self.votes.argmax(axis=1)],
        }
        return table | {f"n {label}": self.votes[:, i] for i, label in enumerate(classes)}

    def _distances(self, X: FloatArray) -> FloatArray:
        return np.asarray(cdist(scaled(X), self.centroids))
