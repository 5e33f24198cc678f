"""Finding the search, and the names of its markers, inside a fitted estimator."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..model.predictor import Predictor
from ..utils.errors import InputError
from ..utils.seeding import parts_of
from .base import BaseSearch

SKIPPED = (None, "passthrough")


def steps_of(fitted: Any) -> list[Any]:
    """The fitted steps in order, through nested pipelines and the winners of parameter searches."""
    if isinstance(fitted, Pipeline):
        steps = [step for _, step in fitted.steps if step not in SKIPPED]
        return [inner for step in steps for inner in steps_of(step)]
    return steps_of(fitted.best_estimator_) if hasattr(fitted, "best_estimator_") else [fitted]


def search_in(fitted: Any) -> BaseSearch | None:
    """The last search among the steps."""
    return next((step for step in steps_of(fitted)[::-1] if isinstance(step, BaseSearch)), None)


def searches_in(estimator: Any) -> list[BaseSearch]:
    """Every search within an estimator at any depth, with those of a parameter grid."""
    return [part for part in parts_of(estimator) if isinstance(part, BaseSearch)]


def predictor_in(fitted: Any) -> Predictor:
    """The predictor of a fitted search, with the steps before it if it ends a Pipeline."""
    *steps, search = steps_of(fitted)
    if not hasattr(search, "predictor_"):
        raise InputError("This needs a fitted PanelSearch, or a Pipeline that ends in one.")
    predictor: Predictor = search.predictor_
    return replace(predictor, steps=tuple(steps))


def markers_of(fitted: Any, columns: Sequence[str] | None) -> tuple[list[str], int] | None:
    """The names that the last selecting step kept, and how many the first one chose among.

    `columns` are those of the training data. None if no step selects features.
    """
    steps = steps_of(fitted)
    selecting = [number for number, step in enumerate(steps) if hasattr(step, "get_support")]
    if not selecting:
        return None
    last = steps[selecting[-1]]
    (kept,) = panel_names(fitted, columns, last, [np.flatnonzero(last.get_support())])
    return kept, len(steps[selecting[0]].get_support())


def panel_names(
    fitted: Any, columns: Sequence[str] | None, selector: Any, panels: Sequence[Any]
) -> list[list[str]]:
    """Name the features of some panels, which are positions in the input of the step `selector`."""
    names: Any = columns
    for step in takewhile(lambda step: step is not selector, steps_of(fitted)):
        names = _names_after(step, names)
    names = getattr(selector, "feature_names_in_", names)
    if names is None or len(names) != len(selector.get_support()):
        return [[f"x{column}" for column in panel] for panel in panels]
    return [[str(names[column]) for column in panel] for panel in panels]


def _names_after(step: Any, names: Any) -> Any:
    if not hasattr(step, "get_feature_names_out"):
        return names
    fits = names is not None and len(names) == getattr(step, "n_features_in_", len(names))
    given = names if fits and not hasattr(step, "feature_names_in_") else None
    try:
        return step.get_feature_names_out(given)
    except AttributeError:  # a part of the step cannot name its output
        return None
