"""What each marker shows alone, in the training subjects."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from evoprot import BoolArray, FloatArray, IntArray, TrainingData

from .scaling import robust_scores

FEWEST_FOR_A_GAP = 20  # subjects in two classes: among fewer, a fair marker may leave one by luck


def first_with_gaps(panels: list[IntArray], data: TrainingData) -> IntArray | None:
    """The first in which, between any two classes, some marker leaves a gap wider than either."""
    columns = np.unique(np.concatenate(panels))
    X = data.X[:, columns]
    values = [X[data.y == label] for label in range(data.n_classes)]
    spans = [np.array([rows.min(0), rows.max(0)], float) for rows in values]
    are_apart = np.array(
        [
            np.maximum(one[0] - other[1], other[0] - one[1]) > np.ptp([one, other], 1).max(0)
            for one, other in combinations(spans, 2)
        ]
    )
    for panel in panels if are_apart.any() else ():
        if are_apart[:, columns.searchsorted(panel)].any(1).all():
            subjects = np.sort(np.bincount(data.y[data.units.first_rows]))[:2].sum()
            return panel if subjects >= FEWEST_FOR_A_GAP else None
    return None


def contrasts(panel: IntArray, data: TrainingData) -> dict[str, Any]:
    """The class that stands out most from the rest, with its AUC and its ratio of medians."""
    X, subjects = data.X[:, panel], data.units
    counts = np.bincount(y := data.y[subjects.first_rows])
    ranks = rankdata(subjects.average(robust_scores(X, data.y))[0], axis=1)
    aucs = (ranks @ np.eye(len(counts))[y] / counts - (counts + 1) / 2) / (len(y) - counts)
    # Each of two classes stands out as much as the other, so the higher one is named.
    labels = (aucs if len(counts) == 2 else abs(aucs - 0.5)).argmax(1)
    auc = aucs[np.arange(len(panel)), labels]

    values = X.astype(float)
    if len(y) < len(X):
        values = pd.DataFrame(values).groupby(subjects.of_rows).mean().to_numpy()
    names = data.outcome.stratum_names
    return {
        "alone": [
            f"{'higher' if area > 0.5 else 'lower'} in {names[label]}" if area != 0.5 else "level"
            for area, label in zip(auc, labels, strict=True)
        ],
        "auc": np.maximum(auc, 1 - auc),
        "fold_change": np.array(
            [_fold_change(one, y == label) for one, label in zip(values.T, labels, strict=True)]
        ),
    }


def _fold_change(values: FloatArray, inside: BoolArray) -> float:
    """The ratio of the medians, if the values are amounts and both sides have some."""
    ours, others = (values[side & ~np.isnan(values)] for side in (inside, ~inside))
    if (values < 0).any() or not (len(ours) and len(others) and (usual := np.median(others))):
        return np.nan
    return float(np.median(ours) / usual)
