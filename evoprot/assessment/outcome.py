"""What is kept of one fit on one fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from ..arrays import FloatArray, IntArray
from ..contracts.fitness import Fitness, TrainingData
from ..outer_fold import outer_fold
from ..preparation import Step
from ..search.estimator import PanelSearch, model_of
from ..search.inputs import names_of, numbers_of, training_data
from ..search.limits import Features
from .cohort import Cohort
from .fitting import fit_copy, fit_fold, predictions
from .folds import Fold
from .metrics import HeldOut
from .panels import markers_of, search_in, steps_of

# Every size up to 20, and then ever fewer.
SIZES = np.unique(np.r_[1:21, np.geomspace(20, 20 * 2**16, 49).round()]).astype(int)
TRAINING, SEARCH, TUNING = "training rows", "search's own score", "best tuning score"
ACCURACIES = ("accuracy", "balanced_accuracy")

Ladder = dict[int, tuple[int, IntArray]]  # by cap on the panel: its size, and its predictions


@dataclass(eq=False)
class Outcome:
    """Small, since it comes back from a worker: the fitted model stays there."""

    predicted: IntArray
    scores: FloatArray
    markers: list[str] | None = None
    n_features: int = 0
    claims: dict[tuple[str, str], float] = field(default_factory=dict)  # by source and metric
    by_size: Ladder = field(default_factory=dict)
    rivals: dict[str, "Outcome"] = field(default_factory=dict)


class Rivals(NamedTuple):
    """Classifiers to score on the same folds, and whether they get the search's features or X."""

    models: Mapping[str, Any]
    share_features: bool


def outcome_of(
    estimator: Any, cohort: Cohort, fold: Fold, in_depth: bool, rivals: Rivals | None = None
) -> Outcome:
    """Fit and test. `in_depth` adds what the model claims, and how its smaller panels predict."""
    fitted = fit_fold(estimator, cohort, fold)
    outcome = _tested(fitted, cohort.X(fold.test), cohort, cohort.columns)
    if not in_depth:
        return outcome
    with outer_fold():
        _look_closer(fitted, cohort, fold, outcome)
        if rivals and rivals.models:
            train, test = (cohort.X(rows) for rows in (fold.train, fold.test))
            if rivals.share_features:
                train, test = _as_searched(fitted, train), _as_searched(fitted, test)
            y, groups = cohort.y(fold.train), cohort.groups(fold.train)
            for name, model in rivals.models.items():
                rival = fit_copy(model, train, y, groups, fold.seed)
                outcome.rivals[name] = _tested(rival, test, cohort, names_of(train))
    return outcome


def _tested(fitted: Any, X: Any, cohort: Cohort, columns: Any) -> Outcome:
    outcome = Outcome(*predictions(fitted, X, cohort.classes))
    if chosen := markers_of(fitted, columns):
        outcome.markers, outcome.n_features = chosen
    return outcome


def _as_searched(fitted: Any, X: Any) -> Any:
    """The features that the search chose among: prepared, and without the excluded ones.

    On the raw ones, a baseline could use what the search may not, such as the noise region.
    """
    steps, search = steps_of(fitted), search_in(fitted)
    if search is None:
        return _prepared([*takewhile(lambda step: isinstance(step, Step), steps)], X)
    X = _prepared(steps[: steps.index(search)], X)
    excluded = Features(X.shape[1], names_of(X)).find_all(search.exclude, "exclude")
    if not excluded:
        return X
    kept = np.delete(np.arange(X.shape[1]), excluded)
    return X.iloc[:, kept] if hasattr(X, "iloc") else X[:, kept]


def _look_closer(fitted: Any, cohort: Cohort, fold: Fold, outcome: Outcome) -> None:
    *preparation, last = steps_of(fitted)
    train = _prepared(preparation, cohort.X(fold.train))
    recalled = _numbers(last.predict(train), cohort)
    apparent = HeldOut.of(cohort, [fold._replace(test=fold.train)], [recalled])
    outcome.claims[TRAINING, "balanced_accuracy"] = apparent.balanced_accuracy().estimate
    if search := search_in(fitted):
        for metric in search.metrics_.keys() & ACCURACIES:
            outcome.claims[SEARCH, metric] = search.metrics_[metric]
    if (
        hasattr(fitted, "best_score_")
        and (scoring := getattr(fitted, "scoring", "") or "accuracy") in ACCURACIES
    ):
        outcome.claims[TUNING, scoring] = fitted.best_score_
    if isinstance(last, PanelSearch):
        test = _prepared(preparation, cohort.X(fold.test))
        data, _ = training_data(train, cohort.y(fold.train), cohort.groups(fold.train), True)
        outcome.by_size = _by_size(last, data, numbers_of(test, True, None))


def _by_size(search: PanelSearch, data: TrainingData, test: FloatArray) -> Ladder:
    """As `with_panel` would predict for each size, but with the wide table checked only once."""
    fitness, data = Fitness.resolve(search.fitness), replace(data, seed=search.seed_)
    ladder = {}
    for size, found in _size_ladder(list(search.by_size_)).items():
        panel = np.sort(search.by_size_[found].panel)
        chances = model_of(fitness, panel, data).predict_proba(test[:, panel])
        ladder[size] = found, np.asarray(chances).argmax(axis=1)
    return ladder


def _size_ladder(found: Sequence[int]) -> dict[int, int]:
    """For each of `SIZES` in the range that was visited, the largest found size within it."""
    rungs = SIZES[np.searchsorted(SIZES, min(found)) : np.searchsorted(SIZES, max(found)) + 1]
    return {int(rung): max(size for size in found if size <= rung) for rung in rungs}


def _prepared(steps: Sequence[Any], X: Any) -> Any:
    for step in steps:
        X = step.transform(X) if hasattr(step, "transform") else X  # a resampler acts in fit only
    return X


def _numbers(labels: Any, cohort: Cohort) -> IntArray:
    return np.asarray((np.ravel(labels)[:, None] == cohort.classes).argmax(axis=1))
