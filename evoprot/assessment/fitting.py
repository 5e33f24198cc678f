"""Fitting any classifier on one fold, so that groups reach every inner fold."""

from typing import Any

import numpy as np
from sklearn import clone, config_context
from sklearn.frozen import FrozenEstimator

from ..arrays import FloatArray, IntArray
from ..engine.process_state import single_threaded
from ..errors import InputError
from ..outer_fold import outer_fold
from .cohort import Cohort
from .folds import Fold
from .routing import parts_of, request_groups
from .splitting import seeded_splitter


def check_classifier(estimator: Any) -> None:
    if isinstance(estimator, FrozenEstimator):
        raise InputError("A frozen estimator learns nothing anew, so no fold would be held out.")
    # On the class, since a meta-estimator may hide `predict` until it is fitted.
    if not all(hasattr(type(estimator), method) for method in ("get_params", "fit", "predict")):
        raise InputError(
            f"Give a classifier, such as PanelSearch() or a Pipeline, not {estimator!r:.80}."
        )


def fit_fold(estimator: Any, cohort: Cohort, fold: Fold) -> Any:
    """A copy of the estimator, fitted on the fold's training rows alone."""
    rows = fold.train
    try:
        return fit_copy(estimator, cohort.X(rows), cohort.y(rows), cohort.groups(rows), fold.seed)
    except Exception as error:
        error.add_note(f"This arose in outer fold {fold.number}, on {len(rows)} training rows.")
        raise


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
            if request_groups(model):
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
