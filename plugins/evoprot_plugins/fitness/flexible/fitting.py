"""Fitting the flexible model: a shape joins the linear one only if it predicts clearly better.

The markers were chosen for their linear effects, so those look too good on any fold of the training
data. Shapes are therefore fitted to what the linear model leaves, which that choice did not favour,
and are judged by their predictions for subjects who are left out.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import log_softmax

from evoprot import Model, TrainingData
from evoprot.cohort import Adjustment
from evoprot.search import Interactions
from evoprot.utils import FloatArray, IntArray, normal_scores, slices

from ..linear.model import LinearModel, balanced_targets
from ..linear.moments import design_of
from .model import FlexibleModel, closeness, table_over
from .score import adapted_scores

MOST_MARKERS = 50  # A larger panel keeps a linear model, since its shapes would be slow to fit.
# A table's points are among a curve's, so that a curve can take over what one marker does alone.
CURVE_POINTS, TABLE_POINTS = 10, 4
MOST_TABLES, FALSE_TABLES = 4, 0.05  # These are few enough to read, and rarely there by chance.
# A shape must lower the log loss by so many standard errors. Neighbours must do more than tables,
# since a model with them can no longer be written down.
FOR_TABLES, FOR_NEIGHBOURS = 1, 2
MOST_KNOWN = 2000  # This many neighbours keep a model small, and its fit linear in the subjects.
# Distances count every direction alike, but for those with under this share of the mean variance,
# which are mostly noise. So markers that say the same do not count twice.
FAINTEST_AXIS = 0.2
# A neighbour's weight falls with its squared distance at this rate, in units of the total variance.
# The rate is doubled up to three times, if that predicts better.
FIRST_RATE, N_RATES = 5, 4


class Shape(NamedTuple):
    """A part of the model, before it is scaled to log odds.

    Attributes
    ----------
    held_out
        Subjects x classes of its predictions, each made without that subject.
    additions, fields
        What it adds to the model's arrays once it is scaled, and the fields that it sets as it is.
    """

    held_out: FloatArray
    additions: dict[str, FloatArray]
    fields: dict[str, Any]


def fit_model(X: FloatArray, data: TrainingData, effects: FloatArray, n_candidates: int) -> Model:
    """Fit to a panel's columns. The arguments are those of `LinearModel.fit`."""
    scores = adapted_scores(X, data)
    linear, log_odds, as_if_new = LinearModel.fit_scores(
        X, scores, data, effects, n_candidates, balanced=True
    )
    if X.shape[1] > MOST_MARKERS:
        return linear
    left = Residuals.of(linear.terms().scores(X), data)
    units, shapes = data.units, list[Shape]()
    targets = units.means(balanced_targets(data).T).T * units.sizes[:, None]
    best = Blend.of(parts := [units.means(log_odds.T).T], targets)
    by_luck = 2 * np.log(n_candidates + 1)  # The search may have tried so many pairs for a shape.
    if best.losses.sum() < by_luck or left.adjustment.freedom < 2 * data.n_classes:
        return linear  # Nothing could be gained, or nothing judged.
    p = Interactions.of(data, left.scores.T, left.scores.T).p_values(X.shape[1])
    for shape, margin in (
        (_tables(left, p, data), FOR_TABLES),
        (_neighbours(left, p, by_luck), FOR_NEIGHBOURS),
    ):
        if left.explained(shape.held_out) > 0:
            blend = Blend.of([*parts, shape.held_out], targets)
            if blend.factors[-1] > 0 and blend.beats(best, margin, by_luck):
                shapes, parts, best = [*shapes, shape], [*parts, shape.held_out], blend
    if not shapes:
        return linear

    # The shapes had to beat the linear model at its best, but are calibrated beside its true worth.
    best = Blend.of([units.means(as_if_new.T).T, *parts[1:]], targets)
    fields: dict[str, Any] = vars(linear) | {"grids": left.grids}
    fields["weights"] = best.factors[0] * linear.weights
    fields["intercepts"] = best.factors[0] * linear.intercepts + best.intercepts
    for factor, shape in zip(best.factors[1:], shapes, strict=True):
        fields |= shape.fields
        fields |= {key: fields.get(key, 0) + factor * more for key, more in shape.additions.items()}
    return FlexibleModel(**fields)


@dataclass(frozen=True, eq=False)
class Residuals:
    """What the study's design and the markers' straight lines leave of the classes' indicators.

    Attributes
    ----------
    scores, averages
        The markers' scores, by sample and by subject.
    design, adjustment
        They take out the design, and the design together with the straight lines.
    values
        Subjects x classes of residuals.
    """

    scores: FloatArray
    averages: FloatArray
    design: Adjustment
    adjustment: Adjustment
    values: FloatArray

    @classmethod
    def of(cls, scores: FloatArray, data: TrainingData) -> Self:
        design, averages = design_of(data), data.units.means(scores.T).T
        adjustment = Adjustment.of(design.strata.of_rows, np.c_[design.basis, averages])
        indicators = np.eye(data.n_classes)[:, data.y[data.units.first_rows]]
        return cls(scores, averages, design, adjustment, adjustment.residuals(indicators).T)

    @cached_property
    def grids(self) -> FloatArray:
        """Markers x points, at even steps of the ranks' normal scores, and ascending despite ties.

        Even steps of the scores themselves would pass over the low end of a skewed marker.
        """
        grids = []
        for scores, ranks in zip(self.scores.T, normal_scores(self.scores), strict=True):
            ranks, rows = np.unique(ranks, return_index=True)
            grids.append(
                np.interp(np.linspace(ranks[0], ranks[-1], CURVE_POINTS), ranks, scores[rows])
            )
        return np.asarray(grids + 1e-9 * np.arange(CURVE_POINTS))

    def explained(self, predicted: FloatArray) -> float:
        """Return the chi-squared statistic for how well these predictions go with the residuals."""
        products = max(np.sum(predicted * self.values), 0)
        squares = np.sum(predicted**2) * np.mean(self.values**2) * 2
        return float(products**2 / (squares + 1e-12))

    def regress(self, terms: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Regress on terms x subjects, with the ridge that has the best marginal likelihood.

        It returns the slopes, and the prediction for each subject by a fit without that subject.
        """
        terms = self.adjustment.residuals(terms)
        variances, axes = np.linalg.eigh(terms @ terms.T)
        variances, components = variances.clip(0), axes.T @ terms
        products = components @ self.values
        ridges = (variances[-1] + 1e-9) * 2.0 ** np.arange(-16, 4)[:, None]
        explained = 1 / (variances + ridges) @ np.square(products).sum(axis=1)
        misfits = self.adjustment.freedom * np.log(np.square(self.values).sum() - explained + 1e-9)
        ridge = ridges[np.argmin(misfits + np.log1p(variances / ridges).sum(axis=1))]
        slopes = products / (variances + ridge)[:, None]
        leverages = 1 / (variances + ridge) @ components**2
        leverages = (leverages / (1 - self.adjustment.leverages).clip(1e-9)).clip(max=0.99)[:, None]
        return axes @ slopes, (components.T @ slopes - leverages * self.values) / (1 - leverages)


def _tables(left: Residuals, p: FloatArray, data: TrainingData) -> Shape:
    """Fit a curve for each marker, and a table for each pair that interacts by the p-values `p`."""
    scores, grids, n_markers = left.scores, left.grids, left.scores.shape[1]
    pairs = np.argwhere(np.triu(p < FALSE_TABLES, 1))
    pairs = pairs[np.argsort(p[*pairs.T])[:MOST_TABLES]]
    # The ridge shrinks a curve's steps, and so smooths it. A table's entry spans three such steps.
    steps = np.tri(CURVE_POINTS)[:, 1:]
    entries = 3**0.5 * np.eye(TABLE_POINTS**2).reshape(TABLE_POINTS, TABLE_POINTS, -1)
    bases = [table_over([marker], grids, steps) for marker in range(n_markers)]
    bases += [table_over(pair, grids, entries) for pair in pairs]
    terms = data.units.means(np.hstack([basis.at(scores) for basis in bases]).T)
    slopes, held_out = left.regress(terms)

    # The straight lines in these shapes were no part of the fit, so they come off the weights.
    fitted = terms.T @ slopes
    straight, shaped = (left.design.residuals(part.T).T for part in (left.averages, fitted))
    lines = np.linalg.lstsq(straight, shaped)[0]
    additions = {"weights": -lines, "intercepts": (left.averages @ lines - fitted).mean(axis=0)}
    of_curves, of_tables = np.split(slopes, [n_markers * steps.shape[1]])
    additions["curves"] = steps @ of_curves.reshape(n_markers, -1, data.n_classes)
    if not len(pairs):
        return Shape(held_out, additions, {})
    additions["tables"] = entries @ of_tables.reshape(len(pairs), 1, -1, data.n_classes)
    _move_main_effects(additions["tables"], additions["curves"], pairs, left)
    return Shape(held_out, additions, {"pairs": pairs})


def _move_main_effects(
    tables: FloatArray, curves: FloatArray, pairs: IntArray, left: Residuals
) -> None:
    """Move what each marker does on average from the tables to its curve. No sum changes."""
    grids = left.grids
    for table, pair in zip(tables, pairs, strict=True):
        for view, (own, other) in ((table, pair), (table.swapaxes(0, 1), pair[::-1])):
            shares = table_over([other], grids, view[0]).shares(left.scores).mean(axis=0)
            view -= (alone := shares @ view)[:, None]
            curves[own] += table_over([own], grids, alone).at(grids.T)


def _neighbours(left: Residuals, p: FloatArray, by_luck: float) -> Shape:
    """Let neighbours vote, without the markers that only blur which subjects are alike.

    Those with the weakest shapes, by the p-values `p`, are left out for as long as that helps.
    """
    order = np.argsort(np.log(p + 1e-300).sum(axis=1), kind="stable")
    best = _vote(left, order)
    while (order := order[:-1]).size and left.explained(best.held_out) > by_luck:
        fewer = _vote(left, order)
        if left.explained(fewer.held_out) <= left.explained(best.held_out):
            break
        best = fewer
    return best


def _vote(left: Residuals, markers: IntArray) -> Shape:
    """Average the residuals of similar subjects (Nadaraya and Watson's kernel regression)."""
    is_used = np.isin(np.arange(left.scores.shape[1]), markers)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov((left.averages * is_used).T)))
    variances = variances.clip(0) + 1e-12
    stretches = np.sqrt(variances) / (variances + FAINTEST_AXIS * variances.sum() / len(markers))
    axes = axes * stretches * np.sqrt(2 * FIRST_RATE / (variances @ stretches**2))
    points, rows = (left.averages @ axes).astype(np.float32), np.arange(len(left.values))
    # An order by the values themselves keeps the same subjects however the table is sorted.
    order = np.lexsort((*left.values.T.round(6), np.square(points).sum(axis=1)))
    kept = order[:: -(-len(order) // MOST_KNOWN)]

    votes = np.c_[left.values[kept], np.ones(len(kept))].astype(np.float32)
    totals = np.empty((N_RATES, len(points), votes.shape[1]))
    for block in slices(len(points), len(kept)):
        weights = closeness(points[block], points[kept], rows[block, None] == kept)
        for doublings in range(N_RATES):
            totals[doublings, block] = weights @ votes
            weights = np.square(weights.clip(1e-15))
    held_out = totals[..., :-1] / totals[..., -1:]
    best = np.argmax([left.explained(predicted) for predicted in held_out])
    axes = axes * 2 ** (best / 2)
    fields = {"axes": axes, "known": left.averages[kept] @ axes}
    return Shape(held_out[best], {"votes": left.values[kept]}, fields)


class Blend(NamedTuple):
    """The factors and intercepts that turn several predictions into the best log odds (stacking).

    `losses` has each subject's part of the balanced log loss.
    """

    factors: FloatArray
    intercepts: FloatArray
    losses: FloatArray

    @classmethod
    def of(cls, parts: list[FloatArray], targets: FloatArray) -> Self:
        """Fit by Newton's method. Each part and the `balanced_targets` are subjects x classes."""
        n_subjects, n_classes = targets.shape
        constants = np.broadcast_to(np.eye(n_classes)[1:, None], (n_classes - 1, *targets.shape))
        terms, targets = np.concatenate([parts, constants]), targets * n_subjects / n_classes

        def logs_at(slopes: FloatArray) -> FloatArray:
            return np.asarray(log_softmax(np.tensordot(slopes, terms, 1), axis=1))

        logs, gain = logs_at(slopes := np.eye(len(terms))[0]), np.inf
        while gain > 0.01:
            chances = np.exp(logs)
            centred = (terms - np.vecdot(terms, chances)[..., None]).reshape(len(terms), -1)
            curvature = centred * (targets.sum(axis=1, keepdims=True) * chances).ravel() @ centred.T
            step = np.linalg.solve(curvature + 1e-3 * np.eye(len(terms)), centred @ targets.ravel())
            while (gain := np.sum(targets * ((better := logs_at(slopes + step)) - logs))) < -1e-9:
                step /= 2
            slopes, logs = slopes + step, better
        return cls(slopes[: len(parts)], np.r_[0, slopes[len(parts) :]], -np.vecdot(targets, logs))

    def beats(self, other: Self, margin: float, least: float) -> bool:
        """Tell whether its loss is lower by `margin` standard errors, and by `least` in all."""
        gains = other.losses - self.losses
        return bool(gains.sum() > max(least, margin * len(gains) ** 0.5 * gains.std()))
