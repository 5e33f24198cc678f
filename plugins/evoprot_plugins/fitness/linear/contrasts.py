"""What each marker shows alone, in the training subjects."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from evoprot import IntArray, TrainingData

from .scaling import robust_scores
from .subjects import Subjects


def leaves_gaps(panel: IntArray, data: TrainingData) -> bool:
    """Whether between any two classes some marker leaves a gap that is wider than either."""
    X = data.X[:, panel]
    values = [X[data.y == label] for label in range(data.n_classes)]
    spans = [np.array([rows.min(0), rows.max(0)], float) for rows in values]
    return all(
        (np.maximum(one[0] - other[1], other[0] - one[1]) > np.ptp([one, other], 1).max(0)).any()
        for one, other in combinations(spans, 2)
    )


def contrasts(panel: IntArray, data: TrainingData) -> dict[str, Any]:
    """The class that stands out most from the rest, with its AUC and its ratio of medians."""
    X, subjects = data.X[:, panel], Subjects.of(data.y, data.groups)
    y, counts = subjects.y, np.bincount(subjects.y)
    ranks = rankdata(subjects.average(robust_scores(X, data.y))[0], axis=1)
    aucs = (ranks @ np.eye(len(counts))[y] / counts - (counts + 1) / 2) / (len(y) - counts)
    # Each of two classes stands out as much as the other, so the higher one is named.
    labels = (aucs if len(counts) == 2 else abs(aucs - 0.5)).argmax(1)
    auc = aucs[np.arange(len(panel)), labels]

    values = pd.DataFrame(X, dtype=float).groupby(subjects.of_rows).mean()
    inside, outside = (values.where((y[:, None] == labels) == side).median() for side in (1, 0))
    has_ratio = (values.min() >= 0) & (outside > 0)
    names = data.outcome.stratum_names
    return {
        "alone": [
            f"{'higher' if area > 0.5 else 'lower'} in {names[label]}" if area != 0.5 else "level"
            for area, label in zip(auc, labels, strict=True)
        ],
        "auc": np.maximum(auc, 1 - auc),
        "fold_change": (inside / outside).where(has_ratio).to_numpy(),
    }
