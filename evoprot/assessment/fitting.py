"""Fitting any classifier on one fold, so that groups reach every inner fold."""

import inspect
from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import clone, config_context
from sklearn.model_selection import StratifiedKFold

from ..arrays import FloatArray, IntArray
from ..contracts.component import Component
from ..engine.process_state import single_threaded
from ..errors import InputError
from ..outer_fold import outer_fold
from .cohort import Cohort
from .folds import Fold
from .splitting import BySubject, seeded_splitter, takes_groups


def check_classifier(estimator: Any) -> None:
    if isinstance(estimator, type) or not all(
        hasattr(estimator, method) for method in ("get_params", "fit", "predict")
    ):
        raise InputError(
            f"Give a classifier, such as PanelSearch() or a Pipeline, not {estimator!r:.80}."
        )
    if type(estimator).__name__ == "FrozenEstimator":
        raise InputError("A frozen estimator learns nothing anew, so no fold would be held out.")


def fit_fold(estimator: Any, cohort: Cohort, fold: Fold) -> Any:
    """A copy of the estimator, fitted on the fold's training rows alone."""
    rows = fold.train
    return fit_copy(estimator, cohort.X(rows), cohort.y(rows), cohort.groups(rows), fold.seed)


def fit_copy(estimator: Any, X: Any, y: Any, groups: IntArray | None, seed: int) -> Any:
    """A fitted copy in which unset seeds are `seed`, and every inner fold keeps groups whole."""
    model = clone(estimator)
    for part in parts_of(model):
        params = part.get_params(deep=False)
        if params.get("random_state", 0) is None:
            part.set_params(random_state=seed)
        if hasattr(params.get("cv"), "get_n_splits"):
            part.set_params(cv=seeded_splitter(params["cv"], seed))
    with outer_fold(), single_threaded():
        if groups is None:
            model.fit(X, y)
            return model
        with config_context(enable_metadata_routing=True):
            if _request_groups(model):
                model.fit(X, y, groups=groups)
                return model
        model.fit(X, y)
        return model


def predictions(fitted: Any, X: Any, classes: Any) -> tuple[IntArray, FloatArray]:
    """The number of each predicted class, and samples x classes of scores that rank the samples.

    Scores are probabilities if the classifier has them, else its decision function or its votes.
    """
    number = {label: code for code, label in enumerate(classes.tolist())}
    with outer_fold():
        labels = np.asarray(fitted.predict(X)).ravel().tolist()
        if not number.keys() >= set(labels):
            raise InputError(f"{type(fitted).__name__} predicts values that are no classes of y.")
        predicted = np.array([number[label] for label in labels], np.intp)
        if hasattr(fitted, "predict_proba"):
            scores = np.asarray(fitted.predict_proba(X), float)
        elif hasattr(fitted, "decision_function"):
            scores = np.asarray(fitted.decision_function(X), float)
            scores = np.c_[-scores, scores] if scores.ndim == 1 else scores
        else:
            return predicted, np.eye(len(classes))[predicted]
    known = np.asarray(getattr(fitted, "classes_", classes)).tolist()
    return predicted, scores[:, [known.index(label) for label in number]]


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


def _request_groups(model: Any) -> bool:
    """Make every part that splits rows ask for groups. Returns whether the whole takes them."""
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


def _by_subject(cv: Any, owner: Any) -> Any:
    if cv is None or isinstance(cv, Integral):
        return BySubject(StratifiedKFold(cv or 5))
    if not hasattr(cv, "split") or hasattr(cv, "test_fold"):
        raise InputError(
            f"The cv of {type(owner).__name__} lists row numbers, which mean other rows in each "
            "outer fold. Give a number of folds or a splitter."
        )
    return cv if isinstance(cv, BySubject) else BySubject(cv)
