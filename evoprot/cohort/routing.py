"""Getting groups to every part of an estimator that splits rows, however deep it lies."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator, PredefinedSplit, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from ..outcomes.classes import Classes
from ..outcomes.kinds import kind_of
from ..utils.errors import InputError
from ..utils.seeding import parts_of
from .folds import Split, has_fixed_rows, subject_strata


class TakesGroups(BaseEstimator):
    """A step that does nothing but ask for groups.

    Routing is planned before a grid swaps steps. Without this, a pipeline that gains a search would
    get no groups, and one that loses its search would refuse them.
    """

    __module__ = "evoprot"  # Saved estimators hold this class by its public name.

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Return the step as it is. No argument is used."""
        return self

    def transform(self, X: Any) -> Any:
        """Return the samples `X` unchanged."""
        return X

    def __sklearn_is_fitted__(self) -> bool:
        return True


@config_context(enable_metadata_routing=True)  # type: ignore[untyped-decorator]
def request_groups(model: Any) -> bool:
    """Make every part of an estimator that splits rows keep subjects whole.

    Parameters
    ----------
    model
        An unfitted scikit-learn estimator, which is changed in place.

    Returns
    -------
    bool
        Whether its `fit` now takes `groups`, for which metadata routing must be enabled.
    """
    for tuner in [part for part in parts_of(model) if _is_tuner(part)]:
        for pipeline in [part for part in parts_of(tuner) if isinstance(part, Pipeline)]:
            if "evoprot-groups" not in pipeline.named_steps:
                *first, last = pipeline.steps
                pipeline.steps = [*first, ("evoprot-groups", TakesGroups()), last]
    asking: set[int] = set()
    for part in parts_of(model):
        params = part.get_params(deep=False)
        splits_rows = "cv" in params and not isinstance(params["cv"], str)  # "prefit" does not
        if splits_rows:
            part.set_params(cv=_by_subject(params["cv"], part))
        if "groups" in inspect.signature(part.fit).parameters:
            if hasattr(part, "set_fit_request"):
                part.set_fit_request(groups=True)
        elif not splits_rows and not any(id(inner) in asking for inner in parts_of(params)):
            continue
        elif not takes_groups(part, "fit"):
            raise InputError(
                f"{type(part).__name__} cannot pass groups on, so its inner folds would part the "
                "samples of a subject. Let its fit take groups=, or use one sample a subject."
            )
        asking.add(id(part))
    return id(model) in asking


@config_context(enable_metadata_routing=True)  # type: ignore[untyped-decorator]
def takes_batches(model: Any) -> bool:
    """Whether `batches` given to its `fit` would reach a search."""
    with suppress(NotImplementedError):  # a wrapper without routing
        return takes_groups(model, "fit", "batches")
    return False


def _is_tuner(part: Any) -> bool:
    return hasattr(part, "param_grid") or hasattr(part, "param_distributions")


def _by_subject(cv: Any, owner: Any) -> Any:
    if cv is None or isinstance(cv, Integral):
        return BySubject(StratifiedKFold(cv or 5))
    if has_fixed_rows(cv):
        raise InputError(
            f"The cv of {type(owner).__name__} lists row numbers, which mean other rows in each "
            "outer fold. Give a number of folds or a splitter."
        )
    return cv if isinstance(cv, BySubject) else BySubject(cv)


def takes_groups(thing: Any, method: str, what: str = "groups") -> bool:
    """Whether `groups` given to this method arrive somewhere, under metadata routing."""
    if not hasattr(thing, "get_metadata_routing"):
        return what in inspect.signature(getattr(thing, method)).parameters
    return bool(get_routing_for_object(thing).consumes(method, [what]))


class BySubject(BaseCrossValidator):
    """A cross-validation splitter that keeps the samples of each subject together.

    Parameters
    ----------
    splitter
        Any scikit-learn splitter. If it ignores groups, it is given one row for each subject.
    """

    __module__ = "evoprot"  # Saved estimators hold this class by its public name.
    __metadata_request__split: ClassVar[dict[str, Any]] = {"groups": True}

    def __init__(self, splitter: Any) -> None:
        self.splitter = splitter

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Yield the training rows and the test rows of each fold.

        Parameters
        ----------
        X, y, groups
            The samples, and each one's outcome and subject. `groups` is required.
        """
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
        strata = np.unique(y, return_inverse=True)[1]
        kinds = subject_strata(strata if kind_of(y) is Classes else 0 * strata, subjects)
        for train, test in self.splitter.split(np.zeros((len(kinds), 1)), kinds):
            yield np.flatnonzero(np.isin(subjects, train)), np.flatnonzero(np.isin(subjects, test))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds.

        Parameters
        ----------
        X, y, groups
            As for `split`. They may be left out if the number does not depend on the data.
        """
        if groups is None:
            return int(self.splitter.get_n_splits())
        return sum(1 for _ in self.split(X, y, groups))
