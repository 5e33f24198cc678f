"""What each marker shows by itself. Only samples of one batch are compared with each other."""

from typing import Any

import numpy as np
import pandas as pd

from evoprot import TrainingData
from evoprot.cohort import with_several
from evoprot.utils import BoolArray, FloatArray, IntArray

from .scores import robust_scores


def class_contrasts(panel: IntArray, data: TrainingData) -> dict[str, Any]:
    """Return the class that stands out most in each marker, with its AUC and fold change."""
    X, subjects = data.X[:, panel], data.units
    y, batches = data.y[subjects.first_rows], _batches(data, subjects.first_rows)
    members = np.eye(data.n_classes)[y]
    counts = np.array([np.bincount(batches, own) for own in members.T]).T
    n_pairs = (counts * (counts.sum(axis=1, keepdims=True) - counts)).sum(axis=0)
    ranks = _centred_ranks(subjects.average(robust_scores(X, data.y))[0], batches)
    aucs = 0.5 + ranks @ members / n_pairs.clip(1)
    # Each of two classes stands out as much as the other, so the higher one is named.
    labels = (aucs if data.n_classes == 2 else abs(aucs - 0.5)).argmax(1)
    auc = aucs[np.arange(len(panel)), labels]

    is_measured = ~np.isnan(X.T)
    with np.errstate(invalid="ignore"):  # A subject without a measured value stays missing.
        values = subjects.means(np.where(is_measured, X.T, 0).astype(float)) / subjects.means(
            is_measured.astype(float)
        )
    names = data.outcome.stratum_names
    return {
        "alone": [
            f"{'higher' if area > 0.5 else 'lower'} in {names[label]}" if area != 0.5 else "level"
            for area, label in zip(auc, labels, strict=True)
        ],
        "auc": np.maximum(auc, 1 - auc),
        "fold_change": _fold_changes(values.T, y[:, None] == labels, batches),
    }


def correlations(panel: IntArray, target: FloatArray, data: TrainingData) -> FloatArray:
    """Return each marker's Spearman correlation with the target, leaving out its gaps."""
    values = data.X[:, panel].T
    both = np.r_[values, np.where(np.isnan(values), np.nan, target)]
    ours, theirs = np.split(_centred_ranks(both, _batches(data, np.arange(len(target)))), 2)
    squares = np.vecdot(ours, ours) * np.vecdot(theirs, theirs)
    return np.asarray(np.vecdot(ours, theirs) / np.sqrt(np.where(squares > 0, squares, np.nan)))


def _batches(data: TrainingData, rows: IntArray) -> IntArray:
    """Return the batches of these rows, or one for all if no batch has several outcomes."""
    if data.batches is None or not with_several(data.y[rows], data.batches[rows]).any():
        return np.zeros(len(rows), np.intp)
    return np.asarray(data.batches[rows])


def _centred_ranks(values: FloatArray, batches: IntArray) -> FloatArray:
    """Rank features x samples within each batch, around 0. A missing value gets 0."""
    by_batch = pd.DataFrame(values.T).groupby(batches)
    ranks = by_batch.rank().to_numpy() - (by_batch.transform("count").to_numpy() + 1) / 2
    return np.asarray(np.nan_to_num(ranks.T))


def _fold_changes(values: FloatArray, inside: BoolArray, batches: IntArray) -> FloatArray:
    """Return each column's ratio of the medians, or NaN if it has a negative value or no ratio.

    The batches' medians are averaged, with the weights of Mantel and Haenszel on both sides.
    """
    sides = np.hstack([np.where(side, values, np.nan) for side in (inside, ~inside)])
    by_batch = pd.DataFrame(sides).groupby(batches)
    ours, others = np.hsplit(by_batch.count().to_numpy(), 2)
    weights = np.tile(ours * others / (ours + others).clip(1), 2)
    own, usual = np.split(np.nansum(weights * by_batch.median().to_numpy(), axis=0), 2)
    return np.asarray(own / np.where((usual > 0) & ~(values < 0).any(axis=0), usual, np.nan))
