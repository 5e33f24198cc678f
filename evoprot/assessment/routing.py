"""Getting groups to every part of an estimator that splits rows, however deep it lies."""

import inspect
from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline

from ..contracts.component import Component
from ..errors import InputError
from .splitting import BySubject, takes_groups


class TakesGroups(BaseEstimator):
    """A step that does nothing but ask for groups.

    Routing is planned before a grid swaps steps. Without this, a pipeline that gains a search would
    get no groups, and one that loses its search would refuse them.
    """

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return X

    def __sklearn_is_fitted__(self) -> bool:
        return True


def parts_of(thing: Any) -> Iterator[Any]:
    """The estimators in `thing`, those of a parameter grid too, each after its own parts."""
    if isinstance(thing, Mapping):
        thing = list(thing.values())
    if isinstance(thing, list | tuple):
        for one in thing:
            yield from parts_of(one)
    elif hasattr(thing, "get_params") and not isinstance(thing, type | Component):
        yield from parts_of(thing.get_params(deep=False))
        if hasattr(thing, "fit"):
            yield thing


def request_groups(model: Any) -> bool:
    """Make every part that splits rows ask for groups. Returns whether the whole takes them."""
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


def _is_tuner(part: Any) -> bool:
    return hasattr(part, "param_grid") or hasattr(part, "param_distributions")


def _by_subject(cv: Any, owner: Any) -> Any:
    if cv is None or isinstance(cv, Integral):
        return BySubject(StratifiedKFold(cv or 5))
    if not hasattr(cv, "split") or hasattr(cv, "test_fold"):
        raise InputError(
            f"The cv of {type(owner).__name__} lists row numbers, which mean other rows in each "
            "outer fold. Give a number of folds or a splitter."
        )
    return cv if isinstance(cv, BySubject) else BySubject(cv)
