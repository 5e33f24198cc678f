"""What an assessment measures in each fold, and the tables that it makes of that.

Beside the held-out predictions, these are what the model claims of itself, its smaller panels, the
baselines, and what a panel adds to the covariates.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..cohort.cohort import Cohort, split_covariates
from ..data.features import as_list
from ..data.inputs import values_of
from ..model.covariates import Covariates, design_of
from ..model.plain import MOST_IN_A_FORMULA, PlainModel, plain_predictor
from ..model.predictor import transformed
from ..model.step import Step
from ..outcomes.base import Outcome
from ..outcomes.metrics import Estimate, HeldOut, Metrics, Z
from ..plugin.registry import installed
from ..search.base import BaseSearch
from ..search.pipelines import search_in, searches_in, steps_of
from ..utils.arrays import FloatArray
from ..utils.errors import InputError
from ..utils.process_state import outer_fold
from .confounding import categories, confounders
from .folds import Fold
from .preparing import Preparation
from .runner import (
    FoldResult,
    check_estimator,
    fit_copy,
    metrics_of,
    pooled,
    predict_on,
    run_split,
    training_estimates,
)

# The caps on the panel's size at which the error is measured: all up to 20, then ever fewer.
CAPS = np.unique(np.r_[1:21, np.geomspace(20, 20 * 2**16, 49).round()]).astype(int)
COVARIATES_ALONE, PANEL_ALONE, BOTH = "covariates alone", "panel alone", "both"
TRAINING, SEARCH, TUNING = "training rows", "search's own score", "best tuning score"
RESAMPLES = 100  # These give a standard error to within 7%.
MOST_RESAMPLED = 2000  # The standard error among more subjects follows from that among these.


class Baselines(NamedTuple):
    """Estimators to score on the same folds, and whether they get the search's features or X."""

    models: Mapping[str, Any]
    share_features: bool


class FoldDetails(NamedTuple):
    """All that an assessment keeps of one fold.

    Attributes
    ----------
    result
        What the estimator itself did.
    claims
        What it said of its own performance, by source and metric.
    by_size, baselines
        What its best panel did under each cap on the size, and what each baseline did.
    parts
        For a search with covariates, what these did alone, a panel alone, and both.
    plain
        For a search with another model, what the plain model of its panel did.
    """

    result: FoldResult
    claims: dict[tuple[str, str], float]
    by_size: dict[int, FoldResult]
    baselines: dict[str, FoldResult]
    parts: dict[str, FoldResult]
    plain: FoldResult | None


def baselines_of(baselines: Any, estimator: Any, cohort: Cohort) -> Baselines:
    """Check the argument `baselines` of `assess`, and make the estimators that it names."""
    if isinstance(baselines, Mapping):
        for model in baselines.values():
            check_estimator(model)
        return Baselines(dict(baselines), share_features=False)
    if isinstance(baselines, bool | np.bool_ | None):
        baselines = cohort.outcome.default_baselines if baselines else ()
    if not isinstance(baselines, list | tuple) or not all(
        isinstance(name, str) for name in baselines
    ):
        raise InputError(
            f"baselines is True, False, a list of names or {{name: classifier}}, not {baselines!r}."
        )
    cap = searches[-1].max_features if (searches := searches_in(estimator)) else None
    classes = [installed().find("baseline", name).cls for name in baselines]
    return Baselines({cls.title: cls.beside(cohort.features, cap) for cls in classes}, True)


def details_of(
    preparation: Preparation, raw: Cohort, given: Fold, baselines: Baselines
) -> FoldDetails:
    """Fit the estimator and the baselines in the fold `given` of the unprepared cohort."""
    estimator, (cohort, fold) = preparation.rest, preparation.for_fold(raw, given)
    train, test = cohort.take(fold.train), cohort.take(fold.test)
    fitted, result = run_split(estimator, train, test, fold)
    *steps, last = steps_of(fitted)
    # One repeat shows well enough how far the models overfit, which is all that the intervals need.
    outcome, is_first = cohort.outcome, fold.repeat == 0
    with outer_fold():
        X_train, X_test = prepared = [transformed(steps, part.X) for part in (train, test)]
        on_training = outcome.predictions_of(last, X_train)
        scores = outcome.scores_of(last, X_train, on_training) if is_first else None
        result.on_training = training_estimates(train, on_training, scores)
        claims = _claims(fitted, outcome, result.on_training[outcome.metric])
        by_size, parts, plain = {}, {}, None
        if isinstance(last, BaseSearch):
            by_size = _by_size(last, train, X_train if is_first else None, X_test)
            parts = _added_value_parts(estimator, last, cohort, fold, X_train, X_test)
            plain = _plain_result(last, train.with_X(X_train) if steps else train, X_test)
        if baselines.models and baselines.share_features:
            train, test = (
                part.with_X(_as_searched(fitted, part.X, X))
                for part, X in zip((train, test), prepared, strict=True)
            )
    if baselines.models and not baselines.share_features:
        train, test = raw.take(given.train), raw.take(given.test)
    rivals = {}
    for name, model in baselines.models.items():
        rival = fit_copy(model, train, fold.seed)
        rivals[name] = predict_on(rival, test)
        if is_first:
            with outer_fold():
                on_training = outcome.predictions_of(rival, train.X)
            rivals[name].on_training = training_estimates(train, on_training)
    return FoldDetails(result, claims, by_size, rivals, parts, plain)


def _plain_result(search: BaseSearch, train: Cohort, X_test: Any) -> FoldResult | None:
    """Test the plain model of a search's panel, unless that is its model, or the panel is huge."""
    own = search.predictor_
    if isinstance(own.model, PlainModel) or len(own.panel) > MOST_IN_A_FORMULA:
        return None
    survey, plain = own.survey(X_test), plain_predictor(train, own.panel, allows_missing=True)
    scores = plain.apply(survey.values[:, : len(own.panel)], survey.design)
    return FoldResult(train.outcome.decide(scores), scores)


def _added_value_parts(
    estimator: Any, search: BaseSearch, cohort: Cohort, fold: Fold, X_train: Any, X_test: Any
) -> dict[str, FoldResult]:
    """Test the covariates alone, a panel that was found without them, and both together.

    All three decide by the outcome's plain rule, since the covariates alone have no locked cut-off.
    """
    if search.predictor_.covariates is None:
        return {}
    covariates = Covariates.alone(cohort.take(fold.train))
    outcome, plain = cohort.outcome, clone(estimator)
    for part in searches_in(plain):
        part.set_params(covariates=(), exclude=[*as_list(part.exclude), *covariates.names])
    # The columns stay, blank, so that the names and positions in the settings keep their meaning.
    measured = cohort.with_X(split_covariates(cohort.X, covariates.names)[0])
    train, test = measured.take(fold.train), measured.take(fold.test)
    panel = fit_copy(plain, train, fold.seed)
    designs = (design_of(covariates.terms, X)[0] for X in (X_train, X_test))
    scores = {
        COVARIATES_ALONE: [outcome.combine(None, covariates.sums(design)) for design in designs],
        PANEL_ALONE: [_scores(outcome, panel, part.X) for part in (train, test)],
        BOTH: [_scores(outcome, search, X) for X in (X_train, X_test)],
    }
    return {
        name: FoldResult(
            outcome.decide(tested),
            tested,
            on_training=training_estimates(train, outcome.decide(on_training)),
        )
        for name, (on_training, tested) in scores.items()
    }


def _scores(outcome: Outcome, fitted: Any, X: Any) -> FloatArray:
    """Return the classes' probabilities or, for another outcome, the one predicted value."""
    predicted = outcome.predictions_of(fitted, X)
    return outcome.scores_of(fitted, X, predicted) if outcome.n_scores > 1 else predicted[:, None]


def _as_searched(fitted: Any, raw: Any, prepared: Any) -> Any:
    """Return the features that the search chose among: prepared, and without the excluded ones.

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


def _claims(fitted: Any, outcome: Outcome, on_training: float) -> dict[tuple[str, str], float]:
    """Return what a fit says of its own performance, by source and metric."""
    claims = {(TRAINING, outcome.metric): on_training}
    if search := search_in(fitted):
        for metric in search.metrics_.keys() & outcome.training_metrics:
            claims[SEARCH, metric] = search.metrics_[metric]
    scoring = getattr(fitted, "scoring", None) or outcome.training_metrics[0]
    if hasattr(fitted, "best_score_") and scoring in outcome.training_metrics:
        claims[TUNING, scoring] = fitted.best_score_
    return claims


def _by_size(
    search: BaseSearch, train: Cohort, X_train: Any | None, X_test: Any
) -> dict[int, FoldResult]:
    """Test the largest panel found within each of the `CAPS` that the search's sizes span.

    With `X_train`, each is also scored on the training rows.
    """
    # Taking this away frees what the fit prepared. A fit on another thread kept nothing.
    if (models_of := search.__dict__.pop("models_of_", None)) is None:
        return {}
    found, decide = search.by_size_, train.outcome.decide
    caps = CAPS[np.searchsorted(CAPS, min(found)) : np.searchsorted(CAPS, max(found)) + 1]
    predictors = models_of([found[max(size for size in found if size <= cap)] for cap in caps])

    def scores_on(X: Any) -> list[FloatArray]:
        values = values_of(split_covariates(X, search.covariates)[0], allow_missing=True)[0]
        design = search.predictor_.survey(X).design
        return [predictor.apply(values[:, predictor.panel], design) for predictor in predictors]

    results = [
        FoldResult(decide(scores), scores, predictor.markers)
        for predictor, scores in zip(predictors, scores_on(X_test), strict=True)
    ]
    if X_train is not None:
        for result, scores in zip(results, scores_on(X_train), strict=True):
            result.on_training = training_estimates(train, decide(scores))
    return dict(zip(caps.tolist(), results, strict=True))


def size_table(
    cohort: Cohort, folds: Sequence[Fold], details: Sequence[FoldDetails]
) -> pd.DataFrame:
    """Tabulate the error at each cap on the panel that every fold can meet."""
    by_fold, rows = [fold.by_size for fold in details], {}
    for cap in sorted(set[int]().union(*by_fold)):
        if all(caps and min(caps) <= cap for caps in by_fold):
            results = [caps[min(cap, max(caps))] for caps in by_fold]
            rows[cap] = *metrics_of(cohort, folds, results).error(), _mean_size(results)
    columns = [cohort.outcome.error, "low", "high", "markers"]
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="size"), columns)


def optimism_table(details: Sequence[FoldDetails], summary: pd.DataFrame) -> pd.DataFrame:
    """Tabulate what each source claimed on the training rows, beside the same metric held out."""
    claims = pd.DataFrame([fold.claims for fold in details]).mean().sort_index()
    table = pd.DataFrame(claims.index.tolist(), columns=["source", "metric"])
    table["claimed"] = claims.to_numpy()
    table["held_out"] = summary.loc[table["metric"], "estimate"].to_numpy()
    table["optimism"] = table["claimed"] - table["held_out"]
    return table.drop_duplicates("source", keep="last").set_index("source")


def baseline_table(
    cohort: Cohort, folds: Sequence[Fold], details: Sequence[FoldDetails]
) -> pd.DataFrame:
    """Tabulate each baseline's headline with its interval, its other metrics and its size."""
    rows, names = [], list(details[0].baselines)
    for name in names:
        results = [fold.baselines[name] for fold in details]
        metrics = metrics_of(cohort, folds, results)
        rows.append((*metrics.headline(), *metrics.secondary().values(), _mean_size(results)))
    others = metrics_of(cohort, folds, [fold.result for fold in details]).secondary()
    columns = [cohort.outcome.metric, "low", "high", *others, "markers"]
    return pd.DataFrame(rows, pd.Index(names, name="baseline"), columns)


def plain_cost_table(
    cohort: Cohort, folds: Sequence[Fold], details: Sequence[FoldDetails]
) -> pd.DataFrame:
    """Tabulate the metrics of the search's own model beside those of the plain one."""
    outcome, own = cohort.outcome, [fold.result for fold in details]
    plain = [fold.plain for fold in details if fold.plain is not None]
    if len(plain) < len(own):
        return pd.DataFrame(columns=["model", "plain", "difference"], dtype=float)
    if outcome.n_scores > 1:  # The plain model has no locked cut-off, so neither has.
        own = [replace(result, predicted=outcome.decide(result.scores)) for result in own]
    columns = {}
    for name, results in (("model", own), ("plain", plain)):
        metrics = outcome.metrics(pooled(cohort, folds, results))
        columns[name] = {outcome.metric: metrics.headline().estimate, **metrics.secondary()}
    table = pd.DataFrame(columns).rename_axis("metric").dropna()
    return table.assign(difference=table["plain"] - table["model"])


def _mean_size(results: Sequence[FoldResult]) -> float:
    sizes = [len(result.markers) for result in results if result.markers is not None]
    return float(np.mean(sizes)) if sizes else np.nan


def adjusted_table(cohort: Cohort, metrics: Metrics) -> pd.DataFrame:
    """Tabulate the headline among samples alike in each confounder, which may be the batch."""
    if cohort.batches is not None:
        known = pd.DataFrame(index=cohort.ids) if cohort.annotations is None else cohort.annotations
        batches = [f"batch {number}" for number in cohort.batches]
        cohort = replace(cohort, annotations=known.assign(**{"the batch": batches}))
    rows = {}
    for name, (values, _) in confounders(cohort).items():
        design = np.eye((bins := categories(values)).max() + 1)[bins]
        if values.dtype.kind == "f":
            # Within a bin, the outcome may still follow the number or its rank. These columns are
            # given a wide spread, so that the penalty of a logistic model hardly shrinks them.
            trends = pd.concat([values, values.rank()], axis=1)
            design = np.c_[design, 3 * ((trends - trends.mean()) / trends.std()).fillna(0)]
        rows[name] = metrics.adjusted_for(design[metrics.held.rows])
    return pd.DataFrame(
        list(rows.values()), pd.Index(rows, name="annotation"), Estimate._fields, float
    )


def added_value_table(
    cohort: Cohort, folds: Sequence[Fold], details: Sequence[FoldDetails], seed: int
) -> pd.DataFrame:
    """Tabulate the headline of the covariates, of a panel alone and of both, and the gain."""
    if not details[0].parts:
        return pd.DataFrame(columns=Estimate._fields, dtype=float)
    metrics = {
        name: metrics_of(cohort, folds, [fold.parts[name] for fold in details])
        for name in details[0].parts
    }
    rows = {name: part.headline() for name, part in metrics.items()}

    both, plain = metrics[BOTH].held, metrics[COVARIATES_ALONE].held
    gain = rows[BOTH].estimate - rows[COVARIATES_ALONE].estimate
    # Two models may agree on every subject by luck, so the error is at least one subject's share.
    error = np.hypot(_gain_error(cohort, both, plain, seed), 1 / cohort.n_subjects)
    margin = Z * error / both.effective_sample_fraction**0.5
    # The model of the whole cohort learns from more subjects than a fold's, so it may gain more.
    learning = both.held_out_share * both.overfitting * (1 - rows[BOTH].estimate)
    rows["added value"] = Estimate(gain, gain - margin, gain + margin + learning)
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="model"), Estimate._fields)


def _gain_error(cohort: Cohort, better: HeldOut, plain: HeldOut, seed: int) -> float:
    """Estimate the standard error of the difference of two headlines, by resampling subjects."""
    entries = list(pd.Series(better.subjects).groupby(better.subjects).indices.values())
    rng = np.random.default_rng([seed, 6])
    gains, size = [], min(len(entries), MOST_RESAMPLED)
    for _ in range(RESAMPLES):
        drawn = [entries[subject] for subject in rng.integers(len(entries), size=size)]
        chosen = np.concatenate(drawn)
        subjects = np.repeat(np.arange(len(drawn)), list(map(len, drawn)))
        if not cohort.outcome.lacking(better.rows[chosen]):
            pair = (replace(held.take(chosen), subjects=subjects) for held in (better, plain))
            first, second = (cohort.outcome.metrics(held).headline().estimate for held in pair)
            gains.append(first - second)
    return float(np.std(gains) * np.sqrt(size / len(entries)))
