"""The plain model: logistic, linear or Cox regression on the markers' logarithms."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from ..cohort.cohort import Cohort
from ..cohort.design import indicators
from ..data.scales import doublings, half_least
from ..outcomes.metrics import subject_weights
from ..utils.arrays import FloatArray, IntArray, column_means, medians
from .covariates import Covariates, design_of, terms_of
from .model import Model
from .predictor import Predictor

# The penalty on the slopes of standardised columns, as in scikit-learn's regressions. It keeps the
# fit finite where the markers separate the training samples, as a chosen panel often does.
RIDGE = 1.0
DIGITS = 4  # The model itself is rounded to these, so that its formula is both short and exact.
MOST_IN_A_FORMULA = 50  # No reader wants one of more markers, so none is fitted unasked.
CODES = (0, 1, 2)  # as of a mutation or a genotype


@dataclass(eq=False)
class PlainModel(Model):
    """A weighted sum of the markers' logarithms, or of values that are no amounts.

    Attributes
    ----------
    floors
        If it is above 0, the marker is raised to at least this, and its logarithm to base 2 taken.
    fills
        For each marker, the value that stands in for a missing one.
    weights, loadings, intercepts
        The sums are `logarithms @ weights @ loadings + intercepts`, with a sum for each class.
    """

    name = "plain"
    shapes = {  # noqa: RUF012
        "floors": "markers",
        "fills": "markers",
        "weights": "markers contrasts",
        "loadings": "contrasts scores",
        "intercepts": "scores",
    }

    floors: FloatArray
    fills: FloatArray
    weights: FloatArray
    loadings: FloatArray
    intercepts: FloatArray

    def sums(self, X: FloatArray) -> FloatArray:
        """Turn `X`, samples x markers, into samples x sums."""
        logs = doublings(np.where(np.isnan(X), self.fills, X), self.floors)
        return np.asarray(logs @ self.weights @ self.loadings + self.intercepts)

    def predict_proba(self, X: FloatArray) -> FloatArray:
        return np.asarray(softmax(self.sums(X), axis=1))

    def scores(self, X: FloatArray) -> FloatArray:
        return self.predict_proba(X) if len(self.intercepts) > 1 else self.sums(X)

    def describe_markers(self, classes: list[str]) -> Mapping[str, Any]:
        """`weight` is for a doubling of the marker, or for one unit if its floor is 0."""
        by_class = self.weights @ self.loadings
        if len(classes) == len(self.intercepts) > 1:
            favoured = [f"high favours {classes[best]}" for best in by_class.argmax(axis=1)]
        else:
            favoured = [f"high predicts {'more' if up > 0 else 'less'}" for up in by_class[:, 0]]
        weights = self.weights[:, 0] if len(self.loadings) == 1 else np.ptp(by_class, axis=1)
        return {"weight": weights, "direction": np.where(weights, favoured, "none").tolist()}


def floors_of(values: FloatArray) -> FloatArray:
    """Choose each column's scale: return its floor if its logarithm is taken, and otherwise 0.

    Signed values and codes stay as they are. Nothing is guessed from the size of the values, since
    that would make the model depend on their unit.
    """
    is_coded = (np.isin(values, CODES) | np.isnan(values)).all(axis=0)
    return rounded(half_least(values) * ~is_coded)


def rounded(values: FloatArray) -> FloatArray:
    """Round `values` to `DIGITS` significant digits."""
    return np.reshape([float(f"{value:.{DIGITS}g}") for value in values.ravel()], values.shape)


def plain_predictor(cohort: Cohort, panel: IntArray, allows_missing: bool) -> Predictor:
    """Fit the plain model of the columns in `panel`, together with the cohort's covariates.

    Subjects weigh alike, and so do classes. Batches are terms of the fit, but not of the model,
    since a new sample comes without one.
    """
    panel, outcome = np.sort(panel).astype(np.intp), cohort.outcome
    values = np.asarray(cohort.values[:, panel], float)
    floors, fills = floors_of(values), rounded(np.nan_to_num(medians(values)))
    logs = doublings(np.where(np.isnan(values), fills, values), floors)
    terms = [] if cohort.covariates is None else terms_of(cohort.covariates)
    design = np.c_[logs, design_of(terms, cohort.covariates if terms else logs)[0]]
    n_kept, centres = design.shape[1], column_means(design)
    if cohort.batches is not None:
        design = np.c_[design, indicators(cohort.batches)]
    weights = outcome.balanced(subject_weights(cohort.subjects))
    regression = outcome.regression(design, weights, RIDGE)
    slopes, loadings = rounded(regression.slopes[:n_kept]), outcome.contrasts()[1]
    # The intercepts are for the mean sample, where rounding the slopes then changes nothing.
    intercepts = regression.intercepts - centres @ slopes @ loadings
    model = PlainModel(floors, fills, slopes[: len(panel)], loadings, intercepts)
    covariates = None
    if terms:
        unadjusted = np.zeros((len(terms), len(panel))), np.zeros(len(panel), bool)
        covariates = Covariates(terms, *unadjusted, slopes[len(panel) :] @ loadings, 0 * intercepts)
    return Predictor(
        cohort.features, panel, model, outcome.take(slice(0)), allows_missing, covariates=covariates
    )
