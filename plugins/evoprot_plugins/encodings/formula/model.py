"""The model of an evolved formula: a weighted sum of its terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evoprot import DerivedModel, Outcome, Panels, TrainingData
from evoprot.utils import FloatArray, IntArray

from ...fitness.linear.model import LinearModel
from ...fitness.projection import SumModel
from .encoding import Formula
from .evidence import ROUNDING
from .text import Tokens, negated, simplified, written
from .trees import LOG, SQRT, cap_infinities, sum_of, term_values, terms_of

NEGLIGIBLE = 1e-9  # An intercept below this share of the terms' effects is not written.


@dataclass(eq=False)
class FormulaModel(DerivedModel):
    """A formula's terms as derived features, with a linear, logistic or Cox model of them.

    A missing term counts as its mean in training, and one beyond its range there as the end of
    that range. `tree` has the terms as numbers, and its indices are positions in the panel.
    """

    name = "formula"

    tree: IntArray

    @classmethod
    def fit(cls, tree: IntArray, X: FloatArray, names: Sequence[str], data: TrainingData) -> Self:
        """Simplify a tree over the columns of `X`, and fit the weights of its terms."""
        given = terms_of(tree)
        terms = [_simplest(tuple(term.tolist()), X) for term in given]
        slopes = _contrast(_regression(_values(terms, X), data).weights, data.outcome)
        terms = [
            (slope < 0 and negated(term)) or term for term, slope in zip(terms, slopes, strict=True)
        ]
        order = np.argsort(-abs(slopes), kind="stable")
        terms = [terms[i] for i in order]
        markers = [np.unique(given[i][given[i] >= 0]) for i in order]
        sources = Panels.of(markers).columns
        texts = [written(term, names) for term in terms]
        inner = _regression(_values(terms, X), data)
        return cls(Formula(), sources, texts, inner, sum_of(list(map(np.array, terms))))

    def features(self, X: FloatArray) -> FloatArray:
        return term_values(self.tree, np.asarray(X))

    def as_formula(self, outcome: Outcome) -> str:
        """The number, the log hazard ratio or the log odds; with more classes, a sum for each."""
        terms = self.model.terms()
        assert terms is not None
        spans = np.diff(terms.knots)[:, 0]
        factors = np.diff(terms.levels)[:, 0] / np.where(spans > 0, spans, np.inf)
        offsets = terms.levels[:, 0] - factors * terms.knots[:, 0]
        intercepts = outcome.sums_in_use(terms.intercepts + offsets @ terms.weights)
        intercepts = intercepts * (abs(intercepts) > NEGLIGIBLE * abs(terms.weights).max())
        table = np.vstack([terms.weights * factors[:, None], intercepts])
        if table.shape[1] <= 2:
            return _weighted_sum(_contrast(table, outcome), self.names)
        sums = zip(outcome.stratum_names, table.T, strict=True)
        return "; ".join(f"{name}: {_weighted_sum(own, self.names)}" for name, own in sums)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(**vars(DerivedModel.from_state(state)), tree=state["tree"])

    def check(self, sizes: dict[str, int]) -> None:
        super().check(sizes)
        tree = self.tree
        is_sound = tree.ndim == 1 and tree.dtype.kind == "i" and tree.max() < sizes["markers"]
        if not (is_sound and len(terms := terms_of(tree)) == len(self.names)) or (
            not np.array_equal(sum_of(terms), tree)
        ):
            raise ValueError("the model's formula is no sum of terms over its markers")


def _values(terms: Sequence[Tokens], X: FloatArray) -> FloatArray:
    return term_values(sum_of(list(map(np.array, terms))), X)


def _simplest(term: Tokens, X: FloatArray) -> Tokens:
    """Simplify a term, unless that changes it in training, as `A * B / B` does where B is 0."""
    while term[:2] == (LOG, SQRT):  # The root only halves the term, which its weight does too.
        term = (LOG, *term[2:])
    values = _values([term, simpler := simplified(term)], X)
    is_same = values.shape[1] == 2 and np.allclose(
        values[:, 0], values[:, 1], atol=0, equal_nan=True
    )
    return simpler if is_same else term


def _regression(values: FloatArray, data: TrainingData) -> LinearModel | SumModel:
    values = values.copy(order="F")
    for column in values.T:
        cap_infinities(column)
    weights, is_known = data.units.weights, ~np.isnan(values)
    totals = weights @ is_known
    means = weights @ np.where(is_known, values, 0) / np.where(totals > 0, totals, 1)
    values = np.where(is_known, values, means)
    spreads = np.sqrt(np.average((values - means) ** 2, 0, weights))
    spreads[spreads <= ROUNDING * abs(means)] = np.inf
    scores, knots = (values - means) / spreads, np.array([values.min(0), values.max(0)])
    if data.outcome.kind == "number":  # Without a ridge, an exact formula gets its exact weights.
        roots, mean = np.sqrt(weights)[:, None], np.average(data.y, weights=weights)
        slopes = np.linalg.lstsq(roots * scores, roots * (data.y[:, None] - mean), 1e-6)[0]
        intercepts = np.array([mean])
    else:
        slopes, intercepts = data.outcome.regress(scores, weights)
    kind = LinearModel if data.outcome.kind == "classes" else SumModel
    return kind(knots.T, ((knots - means) / spreads).T, np.zeros(len(means)), slopes, intercepts)


def _contrast(table: FloatArray, outcome: Outcome) -> FloatArray:
    """Turn rows x scores into one number a row: for classes, the positive one less the first."""
    if table.shape[1] == 1:
        return table[:, 0]
    return np.asarray((table[:, -1] - table[:, 0]) * (-1 if outcome.case_stratum == 0 else 1))


def _weighted_sum(weights: FloatArray, terms: Sequence[str]) -> str:
    """Write each term with its weight, and then the last weight as the intercept."""
    parts = []
    for weight, term in zip(weights, [*terms, ""], strict=True):
        size = f"{abs(weight):.6g}"
        factors = filter(None, ["" if size == "1" and term else size, term])
        parts += ["-" if weight < 0 else "+", " * ".join(factors)] if weight else []
    return f"{parts[0].strip('+')}{' '.join(parts[1:])}" if parts else "0"
