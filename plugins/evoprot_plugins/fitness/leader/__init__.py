"""The fitness of Petricoin et al. (2002), with the penalties of Jeffries (2004)."""

from typing import Any

import numpy as np

from evoprot import Fitness, FloatArray, IntArray, NonNegative, PanelContext, Panels, TrainingData

from .clustering import Samples
from .model import LeaderModel, scaled

__all__ = ["LeaderClustering", "LeaderModel"]


class LeaderClustering(Fitness):
    """Training accuracy of leader clusters, less a penalty for each cluster and each marker.

    A sample's N intensities are scaled from 0 to 1. It joins the nearest centroid within
    `radius` times the root of N, or starts a cluster. Clusters take their majority class. The order
    of the samples matters: it is drawn once a run, or with `shuffle=False` is that of X. Give it
    raw intensities.
    """

    metrics = ("accuracy", "clusters", "markers")
    needs_raw = True
    poor_score = True  # two markers scale to (0, 1) or (1, 0) only

    cluster_penalty: NonNegative = 0.005
    marker_penalty: NonNegative = 0.001
    radius: NonNegative = 0.1
    shuffle: bool = True

    def prepare(self, data: TrainingData) -> Samples:
        return Samples.of(data.X, data.y, self._order(data))

    def score_all(self, panels: Panels, prepared: Samples) -> dict[str, Any]:
        correct, clusters, _ = prepared.cluster(panels, self.radius)
        accuracy = correct / len(prepared.y)
        score = accuracy - self.cluster_penalty * clusters - self.marker_penalty * panels.sizes
        return {"score": score, "accuracy": accuracy, "clusters": clusters, "markers": panels.sizes}

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> LeaderModel:
        order, size = self._order(context.data), X.shape[1]
        *_, cluster = Samples.of(X, y, order).cluster(Panels.of([np.arange(size)]), self.radius)
        membership = np.arange(cluster.max() + 1)[:, None] == cluster
        votes = membership @ np.eye(context.data.n_classes, dtype=int)[y[order]]
        centroids = membership @ scaled(X[order]) / membership.sum(axis=1, keepdims=True)
        return LeaderModel(centroids, votes, self.radius * size**0.5)

    def _order(self, data: TrainingData) -> IntArray:
        return data.rng().permutation(len(data.y)) if self.shuffle else np.arange(len(data.y))
