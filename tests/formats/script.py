"""What a user's script may define. Stored files name these, so they keep their names and place."""

from dataclasses import dataclass

import numpy as np

import evoprot


@dataclass
class Centroids(evoprot.Model):
    centres: np.ndarray

    def predict_proba(self, X):
        nearness = np.exp(-np.abs(X[:, None] - self.centres).mean(axis=2))
        return nearness / nearness.sum(axis=1, keepdims=True)


class Gap(evoprot.Fitness):
    power: float = 1.0

    def score(self, X, y, context):
        return mean_gap(X, y) ** self.power

    def model(self, X, y, context):
        return Centroids(np.array([X[y == label].mean(axis=0) for label in (0, 1)]))


class Tagged(evoprot.PanelSearch):
    """A search of the user's own class."""


class Centre(getattr(evoprot, "Step", object)):  # 0.1.0 took no steps of a user's
    def learn(self, values):
        self.means_ = values.mean(axis=0)

    def apply(self, values, ids):
        return values - self.means_ + 10


def mean_gap(X, y):
    return np.abs(X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0)).mean()


def late(context):
    return context.generation >= 2
