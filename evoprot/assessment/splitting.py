"""Splitting subjects rather than rows."""

import copy
import inspect
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator, PredefinedSplit
from sklearn.utils.metadata_routing import get_routing_for_object

from ..arrays import IntArray
from ..errors import InputError
from .cohort import memberships

Split = tuple[IntArray, IntArray]  # training rows, held-out rows


def strata(codes: IntArray, subjects: IntArray) -> IntArray:
    """A number for each subject's class, or for its set of classes if it has several."""
    present = memberships(codes, subjects)[:, ::-1]
    return np.unique(present, axis=0, return_inverse=True)[1].ravel()


def deal(
    codes: IntArray, subjects: IntArray, n_folds: int, rng: np.random.Generator
) -> list[Split]:
    """Stratified folds: the subjects of each class are shuffled, and dealt out like cards."""
    kinds = strata(codes, subjects)
    order = np.lexsort((rng.random(len(kinds)), kinds))
    folds = (order.argsort() % n_folds)[subjects]
    return [(np.flatnonzero(folds != one), np.flatnonzero(folds == one)) for one in range(n_folds)]


def seeded_splitter(splitter: Any, seed: int) -> Any:
    """A copy that has a seed, if the splitter draws at random and has none."""
    splitter = copy.deepcopy(splitter)
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter.random_state = seed
    return splitter


def takes_groups(thing: Any, method: str) -> bool:
    """Whether `groups` given to this method arrive somewhere, under metadata routing."""
    if not hasattr(thing, "get_metadata_routing"):
        return "groups" in inspect.signature(getattr(thing, method)).parameters
    return bool(get_routing_for_object(thing).consumes(method, ["groups"]))


class BySubject(BaseCrossValidator):
    """Any splitter, made to keep groups whole: one that ignores them is given a row for each.

    >>> from sklearn.model_selection import KFold
    >>> splits = BySubject(KFold(2)).split(np.zeros((4, 1)), [0, 1, 0, 1], list("abab"))
    >>> [test.tolist() for _, test in splits]
    [[0, 2], [1, 3]]
    """

    __metadata_request__split: ClassVar[dict[str, Any]] = {"groups": True}

    def __init__(self, splitter: Any) -> None:
        self.splitter = splitter

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        if groups is None:
            raise InputError(
                "A part of the estimator does not pass groups on to its cv, so its inner folds "
                "would part the samples of a subject."
            )
        by_row = isinstance(self.splitter, PredefinedSplit)
        if by_row or takes_groups(self.splitter, "split"):
            yield from self.splitter.split(X, y, None if by_row else groups)
            return
        subjects = pd.factorize(np.asarray(groups))[0]
        kinds = strata(np.unique(y, return_inverse=True)[1], subjects)
        for train, test in self.splitter.split(np.zeros((len(kinds), 1)), kinds):
            yield np.flatnonzero(np.isin(subjects, train)), np.flatnonzero(np.isin(subjects, test))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        if groups is None:
            return int(self.splitter.get_n_splits())
        return sum(1 for _ in self.split(X, y, groups))
