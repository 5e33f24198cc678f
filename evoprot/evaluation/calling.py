"""A locked model on new samples: its calls, and its warnings on a whole cohort."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..cohort.cohort import table_of
from ..data.inputs import encode_labels, refuse_other_order
from ..data.scales import log_if_positive
from ..model.predictor import Predictor, Survey
from ..model.profile import Profile, levelled
from ..search.pipelines import predictor_in
from ..utils.arrays import FloatArray, IntArray, medians
from ..utils.errors import InputError, SampleError, listing

# These only decide whether a cohort gets a warning, never whether a sample gets a call.
FEWEST_FOR_A_COHORT = 8
# A feature has shifted if it moved by both this share of its spread in training and this many
# standard errors, so that neither a trivial shift nor chance counts.
FAR, BEYOND_CHANCE = 0.75, 4


class Examined(NamedTuple):
    """New samples as a predictor sees them. One that could not be prepared has no values."""

    values: FloatArray  # samples x the profile's columns
    design: FloatArray  # samples x the covariates' terms
    reasons: NDArray[Any]  # for giving no answer, or ""
    scores: FloatArray  # what the model says all the same, or NaN where it cannot


def call(model: Any, X: Any, groups: Any = None) -> pd.DataFrame:
    """Predict for new samples, and give no call to one that fails quality control.

    Parameters
    ----------
    model
        A fitted or loaded search, or a Pipeline that ends in one.
    X
        Samples x features, or a `Dataset`.
    groups
        Each sample's subject. There is then a row for each subject, from the mean scores of those
        of its `samples` that got a call.

    Returns
    -------
    DataFrame
        The `call` and the probability of each class, or else the `reason` for no call. If the
        search had a `prevalence`, the probabilities are the risks at that prevalence. For a number
        the call is that number. For survival it is the risk, beside the chance of the event by the
        horizon.

    Examples
    --------
    >>> import evoprot
    >>> data = evoprot.simulate(40, 200, effect=3)
    >>> model = evoprot.PanelSearch(population_size=50).fit(data.X, data.y)
    >>> new = data.X.head(2).mul([1, 0], axis=0)
    >>> call(model, new).iloc[:, :2].fillna("-").to_numpy().tolist()
    [['control', '-'], ['-', '100% of the values are missing or zero']]
    """
    predictor = predictor_in(model)
    X = table_of(X, predictor.covariate_names)
    values, design, reasons, scores = examine(predictor, X)
    is_called = reasons == ""
    if warning := cohort_warning(predictor, values, reasons):
        warnings.warn(warning, stacklevel=2)
    ids = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(values))
    table = pd.DataFrame(np.where(is_called[:, None], scores, np.nan), ids)
    extra = pd.DataFrame({"reason": [reason or None for reason in reasons]}, ids)
    if hasattr(predictor.model, "unknown"):
        extra["unknown"] = False
        if is_called.any():
            markers = values[is_called, : len(predictor.panel)]
            extra.loc[is_called, "unknown"] = predictor.unknown(markers, design[is_called])
    if groups is not None:
        refuse_other_order(X, groups, "groups")
        codes, subjects = encode_labels(groups, "groups", len(values))
        by_subject = table.groupby(names := pd.Index(subjects[codes], name="subject"), sort=False)
        extra = extra.groupby(names, sort=False).agg(
            {"reason": "first", "unknown": "any"} if "unknown" in extra else "first"
        )
        table, extra["samples"] = by_subject.mean(), by_subject[0].count()
        extra.loc[extra["samples"] > 0, "reason"] = None
    outcome, scores = predictor.outcome, table.to_numpy()
    calls = pd.Series(outcome.as_given(outcome.decide(np.nan_to_num(scores))), table.index, object)
    calls = calls.mask(np.isnan(scores[:, 0]), None)
    calls = calls.astype(float) if outcome.n_scores == 1 else calls
    result = pd.DataFrame({"call": calls.to_numpy()}, table.index)
    columns = {name: column.to_numpy() for name, column in extra.items()}
    reported = outcome.reported(outcome.in_use(scores))
    return result.assign(**columns, **outcome.score_columns(reported, "p({})"))


def examine(predictor: Predictor, X: Any) -> Examined:
    """Prepare, check and score the new samples `X`. A faulty sample gets a reason, not an error."""
    values, reasons, rows, survey = _surveyed(predictor, X)
    scores = np.full((len(values), predictor.outcome.n_scores), np.nan)
    design = np.zeros((len(values), 0 if survey is None else survey.design.shape[1]))
    if survey is not None:
        reasons[rows], design[rows] = predictor.qc_failures(survey).reasons, survey.design
        markers = values[:, : len(predictor.panel)]
        if len(rows := rows[predictor.can_score(markers[rows])]):
            scores[rows] = predictor.apply(markers[rows], design[rows])
    return Examined(values, design, reasons, scores)


def unanchored_values(predictor: Predictor, X: Any) -> FloatArray:
    """Return the `values` of `examine` without any recalibration or check of their quantity."""
    profile = replace(predictor.profile, quantity=None, counts=None, limits=None)
    return _surveyed(replace(predictor, anchors=None, profile=profile), X)[0]


def _surveyed(
    predictor: Predictor, X: Any
) -> tuple[FloatArray, NDArray[Any], IntArray, Survey | None]:
    """Return the values, the reasons why steps refused samples, and the other rows' survey."""
    X = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    if X.ndim != 2 or not len(X):
        raise InputError(f"X must be samples x features, not of the shape {X.shape}.")
    rows, reasons = np.arange(len(X)), np.full(len(X), "", object)
    values = np.full((len(X), len(predictor.profile.columns)), np.nan)
    while len(rows):
        try:
            left = X if len(rows) == len(X) else X.take(rows, axis=0)
            survey = predictor.survey(predictor.prepare(left))
        except SampleError as error:
            reasons[rows[error.is_faulty]], rows = error.reason, rows[~error.is_faulty]
        else:
            values[rows] = survey.values
            return values, reasons, rows, survey
    return values, reasons, rows, None


def shifts(profile: Profile, values: FloatArray, strata: IntArray | None = None) -> FloatArray:
    """Return how many spreads each column lies from training, within any `strata`."""
    expected = profile.centres[-1 if strata is None else strata]
    with np.errstate(all="ignore"):
        return np.asarray(
            medians(log_if_positive(values, profile.is_positive) - expected) / profile.spreads[-1]
        )


def cohort_warning(
    predictor: Predictor, values: FloatArray, reasons: NDArray[Any], strata: IntArray | None = None
) -> str | None:
    """Say what sets a whole cohort apart from training, even if each sample alone could pass."""
    if len(values) < FEWEST_FOR_A_COHORT:
        return None
    advice = "To anchor the model on reference samples, use evoprot.recalibrate."
    if np.mean(reasons != "") > 0.5:
        common = pd.Series(reasons[reasons != ""]).mode()[0]
        if common.startswith(tuple(f"its {name} " for name in predictor.covariate_names)):
            advice = "Give the covariates as they were in training."
        return f"This cohort is unlike the training data: {common.rstrip('?')}. {advice}"
    profile = predictor.profile
    if predictor.model.ignores_level:
        values = levelled(values, profile.whole)
    moved = np.abs(shifts(profile, values, strata))
    # Without outcomes, a marker may move only because the cohort has more cases.
    moved = moved[len(predictor.panel) if strata is None else 0 :]
    is_far = moved[~np.isnan(moved)] > max(FAR, BEYOND_CHANCE / len(values) ** 0.5)
    if len(is_far) and is_far.mean() > 1 / 3:
        return (
            f"This cohort is shifted against the training data in {is_far.mean():.0%} of the "
            f"features checked, as by another batch, gain or normalisation. {advice}"
        )
    usual, (lowest, highest) = medians(values[:, : len(predictor.panel)]), profile.ranges
    if (is_out := (usual < lowest) | (usual > highest)).any():
        names = listing(np.array(predictor.markers)[is_out].tolist())
        return f"Most values of {names} lie outside the training range: another unit? {advice}"
    return None
