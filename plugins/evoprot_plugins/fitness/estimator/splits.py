"""Turns whatever scikit-learn takes as `cv` into the folds of one run."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from evoprot import InputError, IntArray, Split, TrainingData, inside_outer_fold, seeded


def storable(cv: Any) -> Any:
    """`cv` as a value that can be used again, compared and pickled, as a generator cannot."""
    if isinstance(cv, Integral) and int(cv) >= 2:
        return int(cv)
    if hasattr(cv, "split") and not isinstance(cv, str | bytes | type):
        return cv
    if isinstance(cv, str | bytes) or not isinstance(cv, Iterable):
        raise InputError(
            f"cv is a number of folds from 2 up, a splitter or (train, test) pairs, not {cv!r}."
        )
    return tuple((tuple(train.tolist()), tuple(test.tolist())) for train, test in _pairs(cv))


def splits_of(cv: Any, data: TrainingData) -> list[Split]:
    """The folds that a `storable` cv makes of the training rows."""
    from sklearn.model_selection import PredefinedSplit

    if isinstance(cv, int):
        return data.folds(cv)
    if isinstance(cv, tuple | PredefinedSplit) and inside_outer_fold():
        raise InputError(
            "cv holds fixed row numbers, which would name the wrong samples inside outer folds. "
            "Give a number of folds or a splitter, such as GroupKFold()."
        )
    splits = _pairs(cv if isinstance(cv, tuple) else _drawn(cv, data))
    for train, test in splits:
        rows = np.concatenate([train, test])
        if len(outside := rows[(rows < 0) | (rows >= len(data.y))]):
            raise InputError(
                f"cv names row {outside[0]}, but the data has {len(data.y)} rows. Splits fit only "
                "the data that they were made for: give a number of folds or a splitter."
            )
        if len(shared := np.intersect1d(train, test)):
            raise InputError(f"A split of cv both trains and tests on row {shared[0]}.")
        if data.groups is not None and np.isin(data.groups[test], data.groups[train]).any():
            raise InputError(
                "cv puts samples of one group on both sides of a split, which rewards knowing the "
                "subject. Give a number of folds, or a splitter such as StratifiedGroupKFold()."
            )
    return splits


def _drawn(splitter: Any, data: TrainingData) -> list[Any]:
    strata = data.outcome.strata
    try:
        return list(seeded(splitter, data.seed % 2**32).split(data.X, strata, data.groups))
    except ValueError as error:
        raise InputError(f"cv={splitter!r} cannot split the training data: {error}") from error


def _pairs(splits: Iterable[Any]) -> list[Split]:
    splits = list(splits)
    if not splits:
        raise InputError("cv holds no splits. If it is a generator, it has been used up.")
    if not all(hasattr(split, "__len__") and len(split) == 2 for split in splits):
        raise InputError("Each split in cv must be a pair: training rows and test rows.")
    return [(_rows(train), _rows(test)) for train, test in splits]


def _rows(part: Any) -> IntArray:
    rows = np.asarray(part)
    if rows.dtype == bool:
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or not rows.size or rows.dtype.kind not in "iu":
        raise InputError("Each side of a split in cv must list one or more row numbers.")
    return rows.astype(np.intp)
