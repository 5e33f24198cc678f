"""A closer look at one fold: what its model claims, its smaller panels, and the baselines."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ...contracts.step import Step
from ...core.cohort import Cohort, split_covariates
from ...core.covariates import Covariates, design_of
from ...core.errors import InputError
from ...core.features import as_list
from ...core.inputs import values_of
from ...core.outcomes.base import HeldOut
from ...core.outer_fold import outer_fold
from ...core.predictor import transformed
from ...core.seeding import parts_of
from ...plugin.registry import installed
from ...search.base import BaseSearch
from ...search.pipelines import search_in, steps_of
from ..folds import Fold
from ..runner import FoldResult, check_estimator, fit_copy, predict_on, run_fold, run_split
from .preparing import Preparation

# Every size up to 20, and then ever fewer.
CAPS = np.unique(np.r_[1:21, np.geomspace(20, 20 * 2**16, 49).round()]).astype(int)
COVARIATES_ALONE, PANEL_ALONE = "covariates alone", "panel alone"
TRAINING, SEARCH, TUNING = "training rows", "search's own score", "best tuning score"


class Baselines(NamedTuple):
    """Estimators to score on the same folds, and whether they get the search's features or X."""

    models: Mapping[str, Any]
    share_features: bool


class FoldDetails(NamedTuple):
    result: FoldResult
    claims: dict[tuple[str, str], float]  # by source and metric
    by_size: dict[int, FoldResult]  # by cap on the panel
    baselines: dict[str, FoldResult]
    parts: dict[str, FoldResult]  # of a search with covariates, each alone


def baselines_of(baselines: Any, estimator: Any, cohort: Cohort) -> Baselines:
    """From the argument of `assess`."""
    if isinstance(baselines, Mapping):
        for model in baselines.values():
            check_estimator(model)
        return Baselines(dict(baselines), share_features=False)
    if isinstance(baselines, bool | np.bool_ | None):
        baselines = cohort.outcome.default_baselines if baselines else ()
    if not isinstance(baselines, list | tuple) or not all(
        isinstance(one, str) for one in baselines
    ):
        raise InputError(
            f"baselines is True, False, a list of names or {{name: classifier}}, not {baselines!r}."
        )
    caps = [None, *(one.max_features for one in parts_of(estimator) if isinstance(one, BaseSearch))]
    classes = [installed().find("baseline", name).cls for name in baselines]
    return Baselines({cls.title: cls.beside(cohort.features, caps[-1]) for cls in classes}, True)


def details_of(
    preparation: Preparation, raw: Cohort, given: Fold, baselines: Baselines
) -> FoldDetails:
    estimator, (cohort, fold) = preparation.rest, preparation.for_fold(raw, given)
    train, test = cohort.take(fold.train), cohort.take(fold.test)
    fitted, result = run_split(estimator, train, test, fold)
    *steps, last = steps_of(fitted)
    with outer_fold():
        prepared = [transformed(steps, part.X) for part in (train, test)]
        claims = _claims(fitted, train, prepared[0])
        by_size = _by_size(last, train, prepared[1]) if isinstance(last, BaseSearch) else {}
        parts = _parts(estimator, last, cohort, fold, prepared[1])
        if baselines.models and baselines.share_features:
            train, test = (
                part.with_X(_as_searched(fitted, part.X, X))
                for part, X in zip((train, test), prepared, strict=True)
            )
    if baselines.models and not baselines.share_features:
        train, test = raw.take(given.train), raw.take(given.test)
    rivals = {
        name: predict_on(fit_copy(model, train, fold.seed), test)
        for name, model in baselines.models.items()
    }
    return FoldDetails(result, claims, by_size, rivals, parts)


def _parts(
    estimator: Any, search: Any, cohort: Cohort, fold: Fold, X_test: Any
) -> dict[str, FoldResult]:
    if not isinstance(search, BaseSearch) or search.predictor_.covariates is None:
        return {}
    covariates = Covariates.alone(cohort.take(fold.train))
    scores = cohort.outcome.combine(None, covariates.sums(design_of(covariates.terms, X_test)[0]))
    plain = clone(estimator)
    for part in parts_of(plain):
        if isinstance(part, BaseSearch):
            part.set_params(covariates=())
    measured = cohort.with_X(cohort.X.drop(columns=covariates.names))
    return {
        COVARIATES_ALONE: FoldResult(cohort.outcome.decide(scores), scores),
        PANEL_ALONE: run_fold(plain, measured, fold)[1],
    }


def _as_searched(fitted: Any, raw: Any, prepared: Any) -> Any:
    """The features that the search chose among: prepared, and without the excluded ones.

    On the raw ones, a baseline could use what the search may not, such as the noise region.
    """
    steps, search = steps_of(fitted), search_in(fitted)
    if search is None:
        return transformed(takewhile(lambda step: isinstance(step, Step), steps), raw)
    X = prepared if search is steps[-1] else transformed(steps[: steps.index(search)], raw)
    unused = [*as_list(search.exclude), *as_list(search.covariates)]
    if not (excluded := search.predictor_.features.find(unused, "exclude")):
        return X
    kept = np.delete(np.arange(X.shape[1]), excluded)
    return X.iloc[:, kept] if hasattr(X, "iloc") else X[:, kept]


def _claims(fitted: Any, train: Cohort, prepared: Any) -> dict[tuple[str, str], float]:
    outcome, rows = train.outcome, np.arange(len(train))
    recalled = outcome.predictions_of(steps_of(fitted)[-1], prepared)
    apparent = outcome.metrics(HeldOut(rows, train.subjects, 0 * rows, recalled))
    claims = {(TRAINING, outcome.metric): apparent.headline().estimate}
    if search := search_in(fitted):
        for metric in search.metrics_.keys() & outcome.training_metrics:
            claims[SEARCH, metric] = search.metrics_[metric]
    scoring = getattr(fitted, "scoring", None) or outcome.training_metrics[0]
    if hasattr(fitted, "best_score_") and scoring in outcome.training_metrics:
        claims[TUNING, scoring] = fitted.best_score_
    return claims


def _by_size(search: BaseSearch, train: Cohort, X_test: Any) -> dict[int, FoldResult]:
    """For each of `CAPS` in the range that was visited, the largest found panel within it."""
    # Taken away, which frees what the fit prepared. A fit on another thread kept nothing.
    if (models_of := search.__dict__.pop("models_of_", None)) is None:
        return {}
    found = search.by_size_
    results = {}
    test = split_covariates(X_test, search.covariates)[0]
    test = values_of(test, allow_missing=True)[0]
    caps = CAPS[np.searchsorted(CAPS, min(found)) : np.searchsorted(CAPS, max(found)) + 1]
    findings = [found[max(size for size in found if size <= cap)] for cap in caps]
    predictors = models_of(findings)
    design = search.predictor_.survey(X_test).design
    for cap, predictor in zip(caps, predictors, strict=True):
        scores = predictor.apply(test[:, predictor.panel], design)
        results[int(cap)] = FoldResult(train.outcome.decide(scores), scores, predictor.markers)
    return results
