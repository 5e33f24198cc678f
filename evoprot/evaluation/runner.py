"""Fitting any estimator on some rows and testing it on others: what every estimate rests on."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone, is_regressor
from sklearn.frozen import FrozenEstimator

from ..cohort.cohort import Cohort
from ..cohort.replicates import with_replicates
from ..cohort.routing import request_groups, takes_batches
from ..model.predictor import transformed
from ..outcomes.kinds import kind_of
from ..outcomes.metrics import HeldOut, Metrics
from ..search.base import BaseSearch
from ..search.pipelines import markers_of, search_in, searches_in, steps_of
from ..utils.arrays import FloatArray
from ..utils.errors import InputError
from ..utils.process_state import outer_fold, single_threaded
from ..utils.seeding import seeded
from .folds import Fold

Progress = Callable[[int, int], object]  # It is told how much is done, and of what total.


@dataclass(eq=False)
class FoldResult:
    """What one fold's model did. It is small, since the fitted estimator stays in its worker.

    Attributes
    ----------
    predicted, scores
        The predictions for the fold's test rows, and the scores behind them.
    markers, n_features
        The features that the model uses, if it selects any, and how many it chose them among.
    seconds
        How long the fit took.
    reasons
        For each test row, why it would get no call, or "".
    on_training
        By metric, the model's value on its own training rows, where that was measured.
    assumed_shares
        The shares of the classes that its probabilities assume.
    """

    predicted: NDArray[Any]
    scores: FloatArray
    markers: list[str] | None = None
    n_features: int = 0
    seconds: float = 0.0
    reasons: NDArray[Any] | None = None
    on_training: dict[str, float] = field(default_factory=dict)
    assumed_shares: FloatArray | None = None


def check_estimator(estimator: Any) -> None:
    """Raise an `InputError` unless this is an estimator that can be fitted anew in each fold."""
    if isinstance(estimator, FrozenEstimator):
        raise InputError("A frozen estimator learns nothing anew, so no fold would be held out.")
    # On the class, since a meta-estimator may hide `predict` until it is fitted.
    if not all(hasattr(type(estimator), method) for method in ("get_params", "fit", "predict")):
        raise InputError(
            f"Give a classifier, such as PanelSearch() or a Pipeline, not {estimator!r:.80}."
        )


def with_components(estimator: Any) -> Any:
    """Copy an estimator, with its searches' components as objects, which travel to any worker."""
    estimator = clone(estimator)
    for search in searches_in(estimator):
        search.set_params(**search.settings())
    return estimator


def cohort_for(
    estimator: Any, X: Any, y: Any, groups: Any = None, batches: Any = None, annotations: Any = None
) -> Cohort:
    """Check the data for the kind of outcome that the estimator predicts, and find replicates."""
    if searches := searches_in(estimator):
        kind, covariates = searches[-1].outcome_type, searches[-1].covariates
    else:
        kind, covariates = kind_of(y, X, is_regressor(estimator)), ()
    cohort = with_replicates(
        Cohort.of(X, y, groups, batches, covariates=covariates, kind=kind, annotations=annotations)
    )
    options = searches[-1]._outcome_options() if searches else {}
    return replace(cohort, outcome=cohort.outcome.with_options(**options))


def run_split(
    estimator: Any, train: Cohort, test: Cohort, fold: Fold, **fit_params: Any
) -> tuple[Any, FoldResult]:
    """Fit a copy of the estimator on a fold's training rows, and return it with its test."""
    start = time.perf_counter()
    try:
        fitted = fit_copy(estimator, train, fold.seed, **fit_params)
    except Exception as error:
        error.add_note(f"This arose in outer fold {fold.number}, on {len(train)} training rows.")
        raise
    seconds = time.perf_counter() - start
    shares = train.outcome.shares_assumed_by(fitted)
    return fitted, replace(predict_on(fitted, test), seconds=seconds, assumed_shares=shares)


def fit_copy(estimator: Any, cohort: Cohort, seed: int, **fit_params: Any) -> Any:
    """Fit a copy in which unset seeds are `seed`, and every inner fold keeps subjects whole.

    `fit_params` are `observers` and `stats` for the search's `fit`.
    """
    model = seeded(estimator, seed)
    routed = (
        {"groups": cohort.groups} if cohort.groups is not None and request_groups(model) else {}
    )
    if cohort.batches is not None and takes_batches(model):
        routed["batches"] = cohort.batches
    # These are no metadata of the samples, so a Pipeline would not route them.
    if fit_params and (search := search_in(model)):
        search.fit = partial(search.fit, **fit_params)  # type: ignore[method-assign]
    with (
        outer_fold(),
        single_threaded(),
        config_context(enable_metadata_routing=bool(routed) or None),
    ):
        model.fit(cohort.X, cohort.outcome.as_given(), **routed)
    return model


def predict_on(fitted: Any, cohort: Cohort) -> FoldResult:
    """Apply a fitted estimator to a cohort, and note its markers and any reasons for a no-call."""
    *steps, last = steps_of(fitted)
    steps, last = (steps, last) if isinstance(last, BaseSearch) else ([], fitted)
    with outer_fold():
        X = transformed(steps, cohort.X)  # once, for the predictions and the scores
        predicted = cohort.outcome.predictions_of(last, X)
        scores = cohort.outcome.scores_of(last, X, predicted)
    result = FoldResult(predicted, scores, *markers_of(fitted, cohort.features.names) or ())
    if isinstance(last, BaseSearch):
        result.reasons = last.predictor_.qc_failures(last.predictor_.survey(X)).reasons
    return result


def training_estimates(
    train: Cohort, predicted: NDArray[Any], scores: FloatArray | None = None
) -> dict[str, float]:
    """Measure a model on its own training rows, which tells `metrics_of` how far it overfits.

    Without `scores`, only the outcome's main `metric` is measured.
    """
    outcome, rows = train.outcome, np.arange(len(train))
    # These rows were not held out, but the metrics take all predictions in that form.
    seen = HeldOut(rows, train.subjects, repeats=np.zeros_like(rows), predicted=predicted)
    if scores is None:
        return {outcome.metric: outcome.metrics(seen).headline().estimate}
    return dict(outcome.metrics(replace(seen, scores=scores)).summary()["estimate"])


def pooled(cohort: Cohort, folds: Sequence[Fold], results: Sequence[FoldResult]) -> HeldOut:
    """Join the predictions of some folds."""
    rows, sizes = np.concatenate([fold.test for fold in folds]), [len(fold.test) for fold in folds]
    shares = [result.assumed_shares for result in results if result.assumed_shares is not None]
    return HeldOut(
        rows,
        cohort.subjects[rows],
        np.repeat([fold.repeat for fold in folds], sizes),
        np.concatenate([result.predicted for result in results]),
        np.concatenate([result.scores for result in results]),
        np.repeat([fold.number for fold in folds], sizes),
        np.repeat(shares, sizes, axis=0) if shares else None,
    )


def metrics_of(cohort: Cohort, folds: Sequence[Fold], results: Sequence[FoldResult]) -> Metrics:
    """Return the metrics of some folds' results.

    Their intervals are for the model of the whole cohort, if any result has `on_training`.
    """
    outcome, held = cohort.outcome, pooled(cohort, folds, results)
    if lacking := outcome.lacking(held.rows):
        raise InputError(f"The folds test {lacking}.")
    metrics = outcome.metrics(held)
    if not (measured := [result.on_training for result in results if result.on_training]):
        return metrics
    on_training = dict(pd.DataFrame(measured).mean())
    error, training_error = metrics.error().estimate, 1 - on_training[outcome.metric]
    trained = np.mean([len(np.unique(cohort.subjects[fold.train])) for fold in folds])
    held = replace(
        held,
        # Where no held-out prediction is wrong, nothing shows that the models are stable.
        overfitting=float(np.fmax(1 - training_error / error, 0)) if error > 0 else 1.0,
        on_training=on_training,
        held_out_share=float(1 - trained / cohort.n_subjects),
    )
    return outcome.metrics(held)
