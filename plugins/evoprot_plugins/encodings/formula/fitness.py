"""The fitness of a formula, and the proposal that favours markers with nonlinear effects."""

import math
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from evoprot import Fitness, NonNegative, PanelContext, Panels, Proposal, TrainingData
from evoprot.evolve import join_genomes
from evoprot.utils import FloatArray, IntArray, normal_scores, slices

from ...fitness.standardising import by_feature
from .evidence import ROUNDING, evidence_for
from .model import FormulaModel
from .trees import CODES, PADDING, sum_of

RANK_POWER = 1.5  # The first ten features then get three quarters of the draws, among any number.
# Products are tried among so many features: those whose extreme values matter most.
MOST_PAIRED = 1000


class Sample(NamedTuple):
    """The arguments of `evidence_for` that stay the same in a run."""

    features: FloatArray
    weights: FloatArray
    targets: FloatArray
    are_classes: bool


class FormulaFit(Fitness):
    """The evidence for a formula, less the length of its description, in nats for each subject.

    The evidence is the log Bayes factor of a regression on the terms: a linear one for a number or
    for the martingale residuals of survival, and a logistic one for each class against the rest.
    The description pays for each function, and for choosing each marker among all features. So a
    formula grows only for more than a search could gain by chance. With any other encoding than
    `formula`, each marker is a term.

    Parameters
    ----------
    parsimony : float
        The weight of the description's length. Below 1, formulas get longer.
    """

    name = "formula"
    outcomes = ("classes", "number", "survival")
    allows_missing = True
    default_proposal = "nonlinear"
    prepare_reads = ()

    parsimony: NonNegative = 1.0

    def prepare(self, data: TrainingData) -> Sample:
        weights, outcome = data.units.weights, data.outcome
        targets = data.y[:, None].astype(float) if outcome.kind == "number" else outcome.targets()
        if not (are_classes := outcome.kind == "classes"):
            targets = targets - np.average(targets, 0, weights)
            targets /= np.sqrt(weights @ targets**2) + 1e-300
        elif targets.shape[1] == 2:
            targets = targets[:, 1:]
        return Sample(by_feature(data.X), weights, by_feature(targets), are_classes)

    def score_all(self, panels: Panels, prepared: Sample) -> dict[str, FloatArray]:
        if (formulas := panels.parameters.get("formula")) is None:
            formulas = np.fromiter((sum_of(list(panel[:, None])) for panel in panels), object)
        if formulas.dtype == object:
            formulas = join_genomes([tree[None] for tree in formulas])
        formulas = np.require(formulas, np.int32, ["C", "W"])
        if formulas.max() >= len(prepared.features):
            raise ValueError(f"a formula has the column {formulas.max()}, which does not exist")
        evidence, n_logged = evidence_for(formulas, *prepared)
        if (n_classes := len(prepared.targets)) > 2:  # The last class follows from the others.
            evidence *= (n_classes - 1) / n_classes
        # A logarithm around a term is no less likely than its absence, so it is free.
        n_functions = (formulas < PADDING).sum(axis=1) - n_logged
        length = (formulas >= 0).sum(axis=1) * math.log(len(prepared.features))
        length += n_functions * math.log(len(CODES))
        return {"score": (evidence - self.parsimony * length) / prepared.weights.sum()}

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> FormulaModel:
        panel = context.panel
        tree = context.parameters.get("formula", sum_of(list(panel[:, None])))
        order = np.argsort(panel)
        places = order[panel[order].searchsorted(tree.clip(0)).clip(max=len(panel) - 1)]
        names = [f"x{i}" if context.data.names is None else context.data.names[i] for i in panel]
        return FormulaModel.fit(np.where(tree >= 0, places, tree), X, names, context.data)


class Nonlinear(Proposal):
    """As `guided` half of the time, and otherwise favours the factors of promising products.

    A product can go with the outcome where neither factor does, and no small step leads to it.
    """

    def weights(self, data: TrainingData, prepared: Any) -> FloatArray:
        guided = np.asarray(Proposal.resolve("guided").weights(data, prepared), float)
        targets = _standardised(data.outcome.targets())
        strengths = _effects_of_extremes(data.X, targets)
        paired = np.argsort(-strengths, kind="stable")[:MOST_PAIRED]
        strengths[paired] = 1 + _effects_of_products(data.X[:, paired], targets)
        # By their ranks, so that one strong feature does not hide the partners of a product.
        strengths = rankdata(-strengths) ** -RANK_POWER
        return np.asarray(guided / guided.sum() + strengths / strengths.sum())


def _effects_of_extremes(X: FloatArray, targets: FloatArray) -> FloatArray:
    """Correlate each feature's distance from its mean with the targets, and with their size."""
    targets, effects = np.c_[targets, _standardised(abs(targets))], np.empty(X.shape[1])
    for part in slices(len(effects), len(X)):
        distances = _standardised(abs(_standardised(X[:, part].astype(float))))
        effects[part] = abs(distances.T @ targets).max(axis=1)
    return effects


def _effects_of_products(X: FloatArray, targets: FloatArray) -> FloatArray:
    """For each feature, the largest correlation of a target with its product with any feature."""
    scores = normal_scores(X)
    lengths = np.sqrt(scores**2 @ scores.T**2) + ROUNDING
    effects = reduce(np.maximum, (abs((scores * own) @ scores.T) for own in targets.T)) / lengths
    # The two factors of a product must tie, whatever the rounding.
    return np.asarray(np.maximum(effects, effects.T).max(axis=1))


def _standardised(values: FloatArray) -> FloatArray:
    """Centre each column, and scale it to the length 1. Gaps and constant columns become 0."""
    is_known = ~np.isnan(values)
    means = np.nansum(values, axis=0) / np.maximum(is_known.sum(axis=0), 1)
    centred = np.where(is_known, values - means, 0)
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(lengths > ROUNDING * abs(means), lengths, np.inf))
