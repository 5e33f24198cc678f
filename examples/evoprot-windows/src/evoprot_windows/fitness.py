import numpy as np

import evoprot


class WindowMeans(evoprot.Fitness):
    """Averages each run of adjacent columns, and fits the classes to these means by least squares.

    The score is the share of the classes' variance that is left, plus `penalty` for each window.
    """

    maximize = False
    metrics = ("windows",)

    penalty: evoprot.NonNegative = 0.02

    def prepare(self, data):
        members = np.eye(data.n_classes)[data.y]
        return members - members.mean(axis=0)

    def score(self, X, y, context):
        gaps = np.flatnonzero(np.diff(context.panel) > 1) + 1
        means = np.column_stack([window.mean(axis=1) for window in np.split(X, gaps, axis=1)])
        means -= means.mean(axis=0)
        targets = context.prepared
        errors = targets - means @ np.linalg.lstsq(means, targets)[0]
        windows = means.shape[1]
        unexplained = (errors**2).sum() / (targets**2).sum()
        return {"score": unexplained + self.penalty * windows, "windows": windows}
