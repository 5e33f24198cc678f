"""Logistic, linear and Cox regression by Newton's method, with confidence intervals.

scikit-learn has no standard errors, and statsmodels would be a large dependency for three
likelihoods. The tests hold these against it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, stdtrit

from ..utils.arrays import BoolArray, FloatArray, IntArray
from .metrics import TAIL, Z

# Where the columns separate the outcomes, each step adds about 1 to the log odds, and the fit is
# settled by the penalty long before this many.
MOST_STEPS = 100
SETTLED = 1e-14  # A step that promises a smaller share of the log likelihood ends the fit.
# This penalty moves no estimate. It alone holds a slope that the data do not determine, as where a
# column is constant or separates the outcomes, whose variance is then of the order of its inverse.
TINY_RIDGE = 1e-8


class Evaluation(NamedTuple):
    """A log likelihood at some parameters, with its derivatives."""

    value: float
    gradients: FloatArray  # samples x parameters
    information: FloatArray  # minus the second derivatives
    residual_squares: float | None = None  # of a linear model, whose noise has an unknown variance


class Likelihood(NamedTuple):
    """A regression. Its parameters are columns x contrasts of slopes, and then the intercepts."""

    at: Callable[[FloatArray], Evaluation]
    n_intercepts: int


def logistic(X: FloatArray, y: IntArray, weights: FloatArray, loadings: FloatArray) -> Likelihood:
    """Logistic regression, in which the classes' sums are `X @ slopes @ loadings` plus intercepts.

    The first class has no intercept.
    """
    count, n_classes, rows = len(X), loadings.shape[1], np.arange(len(X))
    # This has samples x classes x parameters: what each parameter adds to each class's sum.
    terms = np.concatenate(
        [
            np.einsum("ij,mk->ikjm", X, loadings).reshape(count, n_classes, -1),
            np.broadcast_to(np.eye(n_classes)[:, 1:], (count, n_classes, n_classes - 1)),
        ],
        axis=2,
    )

    def at(parameters: FloatArray) -> Evaluation:
        chances = np.exp(logs := log_softmax(terms @ parameters, axis=1))
        centred = terms - chances[:, None] @ terms
        scaled = (centred * np.sqrt(weights[:, None] * chances)[..., None]).reshape(
            count * n_classes, -1
        )
        gradients = weights[:, None] * centred[rows, y]
        return Evaluation(weights @ logs[rows, y], gradients, scaled.T @ scaled)

    return Likelihood(at, n_classes - 1)


def linear(X: FloatArray, y: FloatArray, weights: FloatArray) -> Likelihood:
    """Least squares."""
    X = np.c_[X, np.ones(len(X))]

    def at(parameters: FloatArray) -> Evaluation:
        residuals = y - X @ parameters
        squares, gradients = weights @ residuals**2, (weights * residuals)[:, None] * X
        return Evaluation(-squares / 2, gradients, X.T * weights @ X, squares)

    return Likelihood(at, 1)


def cox(X: FloatArray, time: FloatArray, event: BoolArray, weights: FloatArray) -> Likelihood:
    """Cox's partial likelihood, with Efron's rule for ties. Breslow's would shrink the slopes."""
    times, steps = np.unique(time, return_inverse=True)
    ties = np.sort(steps[event])  # the step of each event
    counts = np.bincount(ties, minlength=len(times)).clip(1)
    # When the k-th of d tied events happens, k / d of each of them has left the risk set.
    gone = ((np.arange(len(ties)) - np.searchsorted(ties, ties)) / counts[ties])[:, None]
    shares = (np.bincount(steps, weights * event) / counts)[ties, None]

    def by_step(values: FloatArray, places: IntArray) -> FloatArray:
        return np.transpose([np.bincount(places, column, len(times)) for column in values.T])

    def at(parameters: FloatArray) -> Evaluation:
        risk = X @ parameters
        risk = (risk - risk.max()).clip(-300)
        sizes = (weights * np.exp(risk))[:, None]
        moments = np.c_[sizes, sizes * X]
        followed = by_step(moments, steps)[::-1].cumsum(axis=0)[::-1]
        at_risk = followed[ties] - gone * by_step(moments[event], steps[event])[ties]
        totals, means = at_risk[:, :1], at_risk[:, 1:] / at_risk[:, :1]
        hazards = shares / totals * np.c_[np.ones(len(ties)), means]
        borne = by_step(hazards, ties).cumsum(axis=0)[steps]
        expected = sizes * (borne - event[:, None] * by_step(gone * hazards, ties)[steps])
        observed = (weights * event)[:, None] * (
            X - (by_step(means, ties) / counts[:, None])[steps]
        )
        return Evaluation(
            (weights * event) @ risk - shares[:, 0] @ np.log(totals[:, 0]),
            observed - (X * expected[:, :1] - expected[:, 1:]),
            X.T @ (expected[:, :1] * X) - means.T @ (shares * means),
        )

    return Likelihood(at, 0)


@dataclass(frozen=True, eq=False)
class Regression:
    """The maximum of a penalised likelihood, whose columns were standardised.

    Attributes
    ----------
    parameters, evaluation, penalty
        Where the maximum lies, the likelihood there, and the quadratic form that was taken off it.
    spreads, loadings
        What the columns were divided by, and contrasts x scores, as from `Outcome.contrasts`.
    """

    parameters: FloatArray
    evaluation: Evaluation
    penalty: FloatArray
    spreads: FloatArray
    loadings: FloatArray

    @classmethod
    def of(
        cls, likelihood: Likelihood, ridge: float, spreads: FloatArray, loadings: FloatArray
    ) -> "Regression":
        """Maximise the `likelihood`, with a `ridge` penalty. See the attributes for the rest."""
        # Each class's slope is drawn to the mean one, so that the choice of a reference is moot.
        centred = loadings - loadings.mean(axis=1, keepdims=True)
        among_contrasts = 2 * centred @ centred.T if loadings.size > 1 else loadings
        penalty = ridge * np.kron(np.eye(len(spreads)), among_contrasts)
        penalty = np.pad(penalty, (0, likelihood.n_intercepts))
        penalty += TINY_RIDGE * np.eye(len(penalty))
        parameters = np.zeros(len(penalty))
        here = likelihood.at(parameters)
        precision = SETTLED * abs(here.value)
        for _ in range(MOST_STEPS):
            gradient = here.gradients.sum(axis=0) - penalty @ parameters
            step = np.linalg.solve(here.information + penalty, gradient)
            level = here.value - parameters @ penalty @ parameters / 2
            while step @ gradient > precision:
                there = likelihood.at(moved := parameters + step)
                if there.value - moved @ penalty @ moved / 2 >= level:
                    break
                step /= 2
            else:
                break
            parameters, here = moved, there
        return cls(parameters, here, penalty, spreads, loadings)

    @property
    def slopes(self) -> FloatArray:
        """Columns x contrasts, in the columns' own units."""
        return self._by_column(self.parameters)

    @property
    def intercepts(self) -> FloatArray:
        """The sum for each score, where every column is at its mean."""
        fitted = self.parameters[len(self.spreads) * len(self.loadings) :]
        return np.pad(fitted, (self.loadings.shape[1] - len(fitted), 0))

    def _by_column(self, values: FloatArray) -> FloatArray:
        shape = len(self.spreads), len(self.loadings)
        return np.asarray(values[: shape[0] * shape[1]].reshape(shape) / self.spreads[:, None])

    def margins(self, subjects: IntArray) -> FloatArray:
        """Return half the width of each slope's 95% Wald interval, given the samples' `subjects`.

        It is NaN for a slope that the data do not determine. Where a subject has several samples,
        the variance is the sandwich estimate over subjects.
        """
        inverse = np.linalg.inv(self.evaluation.information + self.penalty)
        gradients = self.evaluation.gradients
        subjects = np.unique(subjects, return_inverse=True)[1]
        count = subjects.max() + 1
        if (freedom := count - len(self.parameters)) < 1:
            return self.slopes * np.nan
        variances, quantile = inverse.diagonal(), stdtrit(freedom, 1 - TAIL)
        if count < len(subjects):
            totals = np.array([np.bincount(subjects, column) for column in gradients.T])
            variances = np.square(inverse @ totals).sum(axis=1) * count / freedom
        elif (squares := self.evaluation.residual_squares) is not None:
            variances = variances * squares / freedom
        else:
            quantile = Z
        is_determined = (inverse.diagonal() > 0) & (inverse.diagonal() < TINY_RIDGE**-0.5)
        return self._by_column(quantile * np.sqrt(np.where(is_determined, variances, np.nan)))
