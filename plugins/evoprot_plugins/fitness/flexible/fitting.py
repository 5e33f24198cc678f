"""Fitting the flexible model: a shape joins the linear one only if it predicts clearly better.

The markers were chosen for their linear effects, so those look too good on any fold of the training
data. Shapes are therefore fitted to what the linear model leaves, which that choice did not favour,
and are judged by their predictions for subjects who are left out.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import log_softmax, ndtri

from evoprot import Model, TrainingData
from evoprot.cohort import Adjustment, Units
from evoprot.search import Interactions
from evoprot.utils import BoolArray, FloatArray, IntArray, normal_scores, slices

from ..linear.model import LinearModel, balanced_targets, knot_rows
from ..linear.moments import design_of
from ..linear.scores import CLIPPED
from .model import FlexibleModel, closeness, table_over
from .score import adapted_scores, effective_subjects

MOST_MARKERS = 50  # A larger panel keeps a linear model, since its shapes would be slow to fit.
# A table's points are among a curve's, so that a curve can take over what one marker does alone.
CURVE_POINTS, TABLE_POINTS = 10, 4
MOST_TABLES, FALSE_TABLES = 4, 0.05  # These are few enough to read, and rarely there by chance.
# A shape must lower the log loss by so many standard errors, and by so many times what luck could
# give. Neighbours must do more than tables: two of them vote on each other, so their luck counts
# twice, and a model with them can no longer be written down.
FOR_TABLES, FOR_NEIGHBOURS = 1, 2
MOST_KNOWN = 2000  # This many neighbours keep a model small, and its fit linear in the subjects.
# Distances count every direction alike, but for those with under this share of the mean variance,
# which are mostly noise. So markers that say the same do not count twice.
FAINTEST_AXIS = 0.2
# A neighbour's weight falls with its squared distance at this rate, in units of the total variance.
# The rate is doubled up to three times, if that predicts better.
FIRST_RATE, N_RATES = 5, 4
# The low values of a skewed marker may have scores that agree to eight digits. This share of their
# ranks' normal scores tells them apart for a curve, and is too small to matter to a straight line.
RANK_SHARE = 0.01


class Shape(NamedTuple):
    """A part of the model, before it is scaled to log odds.

    Attributes
    ----------
    held_out
        Samples x classes of its predictions, each made without that sample's subject.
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
    best = Blend.of(parts := [log_odds], data)
    by_luck = 2 * np.log(n_candidates + 1)  # The search may have tried so many pairs for a shape.
    if X.shape[1] > MOST_MARKERS or best.losses.sum() < by_luck:
        return linear
    ranked, shapes = _with_ranks(linear, X, scores), list[Shape]()
    left = Residuals.of(ranked.terms().scores(X), np.isnan(X), data)
    if left.adjustment.freedom < 2 * data.n_classes:
        return linear  # Too few subjects are left to judge a shape by.
    tests = Interactions.of(data, left.scores.T, left.scores.T)
    for shape, margin in (
        (_tables(left, tests), FOR_TABLES),
        (_neighbours(left, tests, by_luck), FOR_NEIGHBOURS),
    ):
        if left.explained(shape.held_out) > 0:
            blend = Blend.of([*parts, shape.held_out], data)
            if blend.factors[-1] > 0 and blend.beats(best, margin, margin * by_luck):
                shapes, parts, best = [*shapes, shape], [*parts, shape.held_out], blend
    if not shapes:
        return linear

    # The shapes had to beat the linear model at its best, but are calibrated beside its true worth.
    best = Blend.of([as_if_new, *parts[1:]], data)
    fields: dict[str, Any] = vars(ranked) | {"grids": left.grids}
    fields["weights"] = best.factors[0] * linear.weights
    fields["intercepts"] = best.factors[0] * linear.intercepts + best.intercepts
    for factor, shape in zip(best.factors[1:], shapes, strict=True):
        fields |= shape.fields
        fields |= {key: fields.get(key, 0) + factor * more for key, more in shape.additions.items()}
    return FlexibleModel(**fields).simplified()


def _with_ranks(linear: LinearModel, X: FloatArray, scores: FloatArray) -> LinearModel:
    """Return the model with knots and scores that follow each marker over all of its ranks."""
    # The extremes stay as the scores have them, or they would draw a table's few points outwards.
    ranks = normal_scores(X).astype(float).clip(ndtri(CLIPPED), -ndtri(CLIPPED))
    rows = np.array([knot_rows(*marker) for marker in zip(X.T, scores + ranks, strict=True)])
    return replace(
        linear,
        knots=np.nan_to_num(np.take_along_axis(X.T, rows, 1).astype(float)),
        levels=np.take_along_axis(scores + RANK_SHARE * ranks, rows, 1),
        fills=linear.fills + (linear.fills < 0) * RANK_SHARE * ranks.min(axis=1),
    )


@dataclass(frozen=True, eq=False)
class Residuals:
    """What the study's design and the markers' straight lines leave of the classes' indicators.

    Attributes
    ----------
    scores, averages
        The markers' scores, by sample and by subject.
    missing, units
        Samples x markers of the gaps, and the samples' subjects.
    design, adjustment
        They take out the design, and the design together with the straight lines.
    values
        Subjects x classes of residuals.
    """

    scores: FloatArray
    averages: FloatArray
    missing: BoolArray
    units: Units
    design: Adjustment
    adjustment: Adjustment
    values: FloatArray

    @classmethod
    def of(cls, scores: FloatArray, missing: BoolArray, data: TrainingData) -> Self:
        design, averages = design_of(data), data.units.means(scores.T).T
        adjustment = Adjustment.of(design.strata.of_rows, np.c_[design.basis, averages])
        indicators = np.eye(data.n_classes)[:, data.y[data.units.first_rows]]
        values = adjustment.residuals(indicators).T
        return cls(scores, averages, missing, data.units, design, adjustment, values)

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

    def shares(self, marker: int, n_points: int) -> tuple[FloatArray, FloatArray]:
        """Return how much each of a marker's points counts for each sample, and for a gap.

        A gap that is not known to be a low value counts as all measured values together. Its score
        lies at the centre, where a curve or a table may be at its most extreme.
        """
        shares = table_over([marker], self.grids, np.empty(n_points)).shares(self.scores)
        gaps = self.missing[:, marker]
        like_a_gap = gaps if gaps.all() or self.scores[gaps, marker].any() else ~gaps
        shares[gaps] = of_gap = np.average(shares, 0, like_a_gap * self.units.weights)
        return shares, of_gap

    def explained(self, predicted: FloatArray) -> float:
        """Return the chi-squared statistic for how samples' predictions go with the residuals."""
        predicted = self.units.means(predicted.T).T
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


def _tables(left: Residuals, tests: Interactions) -> Shape:
    """Fit a curve for each marker, and a table for each pair that interacts by the `tests`."""
    n_samples, n_markers = left.scores.shape
    pairs = np.argwhere(np.triu(tests.p_values(n_markers) < FALSE_TABLES, 1))
    pairs = pairs[np.argsort(-tests.squares()[*pairs.T])[:MOST_TABLES]]
    # The ridge shrinks a curve's steps, and so smooths it. A table's entry spans three such steps.
    steps, entry = np.tri(CURVE_POINTS)[:, 1:], 3**0.5
    bases = [left.shares(marker, CURVE_POINTS)[0] @ steps for marker in range(n_markers)]
    for pair in pairs:
        rows, columns = (left.shares(marker, TABLE_POINTS)[0] for marker in pair)
        bases.append(entry * (rows[..., None] * columns[:, None]).reshape(n_samples, -1))
    slopes, held_out = left.regress(left.units.means((terms := np.hstack(bases)).T))

    # The straight lines in these shapes were no part of the fit, so they come off the weights.
    fitted = terms @ slopes
    straight, shaped = (
        left.design.residuals(left.units.means(part.T)).T for part in (left.scores, fitted)
    )
    lines = np.linalg.lstsq(straight, shaped)[0]
    # A new sample is one measurement, which strays from its subject's mean as the replicates do.
    # Nor has it a matched partner to be compared with, so the means of the strata come back in.
    added = fitted - left.scores @ lines
    means = left.units.means(added.T).T
    strata = left.design.strata
    held_out += strata.means(means.T).T[strata.of_rows] - means.mean(axis=0) - means
    held_out = held_out[left.units.of_rows] + added

    of_curves, of_tables = np.split(slopes, [n_markers * steps.shape[1]])
    curves = steps @ of_curves.reshape(n_markers, -1, slopes.shape[1])
    tables = entry * of_tables.reshape(-1, TABLE_POINTS, TABLE_POINTS, slopes.shape[1])
    intercepts = _centre(tables, curves, pairs, left) - means.mean(axis=0)
    additions = {"weights": -lines, "intercepts": intercepts, "curves": curves}
    if not len(pairs):
        return Shape(held_out, additions, {})
    return Shape(held_out, additions | {"tables": tables}, {"pairs": pairs})


def _centre(tables: FloatArray, curves: FloatArray, pairs: IntArray, left: Residuals) -> FloatArray:
    """Make each table and curve add nothing where a marker is missing. No sum changes.

    What a table would add there moves to the other marker's curve. What the curves would add is
    returned, for the intercepts.
    """
    grids = left.grids
    for table, pair in zip(tables, pairs, strict=True):
        for view, (own, other) in ((table, pair), (table.swapaxes(0, 1), pair[::-1])):
            view -= (alone := left.shares(other, TABLE_POINTS)[1] @ view)[:, None]
            curves[own] += table_over([own], grids, alone).at(grids.T)
    of_gaps = np.array([left.shares(marker, CURVE_POINTS)[1] for marker in range(len(curves))])
    curves -= (levels := of_gaps[:, None] @ curves)
    return np.asarray(levels.sum(axis=(0, 1)))


def _neighbours(left: Residuals, tests: Interactions, by_luck: float) -> Shape:
    """Let neighbours vote, without the markers that only blur which subjects are alike.

    Those with the weakest shapes by the `tests` are left out, as many as predicts best. All
    subjects judge that, since a part of a large cohort missed weak shapes.
    """
    p = tests.p_values(left.scores.shape[1])
    order = np.lexsort((-tests.squares().sum(axis=1), np.log(p + 1e-300).sum(axis=1)))
    best = fewer = _vote(left, order)
    while (order := order[:-1]).size and left.explained(fewer.held_out) > by_luck:
        fewer = _vote(left, order)
        best = max(best, fewer, key=lambda vote: left.explained(vote.held_out))
    return best


def _vote(left: Residuals, markers: IntArray) -> Shape:
    """Average the residuals of similar subjects (Nadaraya and Watson's kernel regression)."""
    is_used = np.isin(np.arange(left.scores.shape[1]), markers)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov((left.averages * is_used).T)))
    variances = variances.clip(0) + 1e-12
    stretches = np.sqrt(variances) / (variances + FAINTEST_AXIS * variances.sum() / len(markers))
    axes *= is_used[:, None] * stretches * np.sqrt(2 * FIRST_RATE / (variances @ stretches**2))
    points, known = ((part @ axes).astype(np.float32) for part in (left.scores, left.averages))
    # An order by the values themselves keeps the same subjects however the table is sorted.
    order = np.lexsort((*left.values.T.round(6), np.square(known).sum(axis=1)))
    kept = order[:: -(-len(order) // MOST_KNOWN)]

    known, votes = known[kept], np.c_[left.values[kept], np.ones(len(kept))].astype(np.float32)
    totals = np.empty((N_RATES, len(points), votes.shape[1]))
    for block in slices(len(points), len(kept)):
        weights = closeness(points[block], known, left.units.of_rows[block, None] == kept)
        totals[0, block] = weights @ votes
        for doublings in range(1, N_RATES):
            np.square(weights.clip(1e-15, 1, out=weights), out=weights)
            totals[doublings, block] = weights @ votes
    held_out = totals[..., :-1] / totals[..., -1:]
    best = np.argmax([left.explained(predicted) for predicted in held_out])
    fields = {"axes": axes * 2 ** (best / 2), "known": left.averages[kept] * is_used}
    return Shape(held_out[best], {"votes": left.values[kept]}, fields)


class Blend(NamedTuple):
    """The factors and intercepts that turn several predictions into the best log odds (stacking).

    `losses` has each subject's part of the balanced log loss.
    """

    factors: FloatArray
    intercepts: FloatArray
    losses: FloatArray

    @classmethod
    def of(cls, parts: list[FloatArray], data: TrainingData) -> Self:
        """Fit by Newton's method. Each part is samples x classes."""
        targets, n_classes = balanced_targets(data), data.n_classes
        constants = np.broadcast_to(np.eye(n_classes)[1:, None], (n_classes - 1, *targets.shape))
        terms = np.concatenate([parts, constants])
        # A rare class has half of the weight. Were all subjects counted, its luck would look real.
        targets = targets * effective_subjects(data) / n_classes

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
        losses = np.bincount(data.units.of_rows, -np.vecdot(targets, logs)).astype(float)
        return cls(slopes[: len(parts)], np.r_[0, slopes[len(parts) :]], losses)

    def beats(self, other: Self, margin: float, least: float) -> bool:
        """Tell whether its loss is lower by `margin` standard errors, and by `least` in all."""
        gains = other.losses - self.losses
        return bool(gains.sum() > max(least, margin * len(gains) ** 0.5 * gains.std()))
