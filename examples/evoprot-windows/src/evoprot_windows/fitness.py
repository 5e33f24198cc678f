import numpy as np

import evoprot


class Unexplained(evoprot.Fitness):
    """Fits the classes to the panel's features by least squares.

    The score is the share of the classes' variance that is left, plus `penalty` for each feature.
    """

    maximize = False
    metrics = ("features",)

    penalty: evoprot.NonNegative = 0.02

    def prepare(self, data):
        members = np.eye(data.n_classes)[data.y]
        return members - members.mean(axis=0)

    def score(self, X, y, context):
        centred, targets = X - X.mean(axis=0), context.prepared
        errors = targets - centred @ np.linalg.lstsq(centred, targets)[0]
        left = (errors**2).sum() / (targets**2).sum()
        return {"score": left + self.penalty * X.shape[1], "features": X.shape[1]}
