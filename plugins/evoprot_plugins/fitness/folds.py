"""The inner folds on which a fitness tests a panel."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import Field

from evoprot import FloatArray, InputError, IntArray, TrainingData

FoldCount = Annotated[int, Field(ge=2)]
Split = tuple[IntArray, IntArray]  # training rows, held-out rows

ACCURACIES = ("accuracy", "balanced_accuracy")
_NEVER_HELD_OUT = -1


def draw_folds(data: TrainingData, most: int) -> list[Split]:
    """Stratified folds that keep each group whole, and every class in every training part.

    There are no more folds than the smallest class has subjects. A class of one subject cannot be
    both learned and tested, so that subject is only trained on.
    """
    groups = np.arange(len(data.y)) if data.groups is None else data.groups
    subjects = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((subjects.max() + 1, data.n_classes))
    np.add.at(counts, (subjects, data.y), 1)
    class_sizes = np.count_nonzero(counts, axis=0)
    n_folds = class_sizes[class_sizes > 1].min(initial=most)

    folds = _deal(counts, n_folds, data.rng())
    for members in map(np.flatnonzero, counts.T):
        if len(set(folds[members])) == 1:
            folds[members[0]] = _NEVER_HELD_OUT
    folds = folds[subjects]
    held_out = folds != _NEVER_HELD_OUT
    if len(set(data.y[held_out])) < 2:
        raise _too_small(data, int(class_sizes.argmin()))
    return [
        (np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for fold in np.unique(folds[held_out])
    ]


def _deal(counts: FloatArray, n_folds: int, rng: np.random.Generator) -> IntArray:
    """Give each subject, the hardest to place first, to the fold that has least of its classes."""
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    shuffled = rng.permutation(len(counts))
    loads = np.zeros((n_folds, counts.shape[1]))
    folds = np.empty(len(counts), np.intp)
    for subject in shuffled[np.argsort(-shares.max(axis=1)[shuffled], kind="stable")]:
        fold = np.lexsort((loads.sum(axis=1), loads @ shares[subject]))[0]
        loads[fold] += counts[subject]
        folds[subject] = fold
    return folds


def _too_small(data: TrainingData, smallest: int) -> InputError:
    unit = "sample" if data.groups is None else "group"
    label = str(data.classes[smallest] if data.classes else smallest)
    return InputError(
        f"Inner folds need two classes with at least 2 {unit}s each, one to learn from and one to "
        f"test on. The class {label!r} has too few {unit}s of its own."
    )


def held_out_counts(y: IntArray, splits: Iterable[Split]) -> IntArray:
    """How many samples of each class are tested."""
    tested = np.concatenate([y[test] for _, test in splits])
    return np.bincount(tested, minlength=y.max() + 1)


def balanced_mean(sums: FloatArray, counts: IntArray) -> FloatArray:
    """From sums by class along the last axis, the mean in which each tested class weighs alike."""
    mean: FloatArray = (sums / np.maximum(counts, 1)).sum(axis=-1) / np.count_nonzero(counts)
    return mean


def accuracies(hits: FloatArray, counts: IntArray) -> dict[str, FloatArray]:
    """The metrics `ACCURACIES`, from the number of right predictions in each class."""
    return {
        "accuracy": hits.sum(axis=-1) / counts.sum(),
        "balanced_accuracy": balanced_mean(hits, counts),
    }
