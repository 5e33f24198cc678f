"""The flexible predictor: a linear discriminant, plus curves, two-way tables and neighbours."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import softmax

from evoprot import Model
from evoprot.model import Table, Terms
from evoprot.utils import BoolArray, FloatArray, IntArray, slices

from ..linear.model import LinearModel

FINER = 3  # A vote that is written as a curve takes so many pieces for each of the usual ones.


@dataclass(eq=False)
class FlexibleModel(Model):
    """Adds shapes to the log odds of a linear discriminant. Each kind of shape may be absent.

    Parameters
    ----------
    knots, levels, fills, weights, intercepts : ndarray
        The markers' scores and their weights, as in `LinearModel`.
    grids : ndarray of shape (n_markers, n_points)
        The ascending scores at which a marker's curve has points. A table has evenly chosen ones.
    curves : ndarray of shape (n_markers, n_points, n_classes)
        What each marker adds at the points of its grid.
    pairs, tables : ndarray of shapes (n_pairs, 2) and (n_pairs, n_rows, n_rows, n_classes)
        The markers that interact, and what they add together.
    axes : ndarray of shape (n_markers, n_markers)
        Turns scores into the coordinates in which neighbours are weighed.
    known, votes : ndarray of shapes (n_subjects, n_markers) and (n_subjects, n_classes)
        The scores of training subjects, and what each adds for a sample at the same place.
    """

    name = "flexible"
    shapes: ClassVar = {
        **LinearModel.shapes,
        "grids": "markers points",
        "curves": "markers points scores",
        "pairs": "pairs two",
        "tables": "pairs rows rows scores",
        "axes": "markers markers",
        "known": "subjects markers",
        "votes": "subjects scores",
    }

    knots: FloatArray
    levels: FloatArray
    fills: FloatArray
    weights: FloatArray
    intercepts: FloatArray
    grids: FloatArray
    curves: FloatArray | None = None
    pairs: IntArray | None = None
    tables: FloatArray | None = None
    axes: FloatArray | None = None
    known: FloatArray | None = None
    votes: FloatArray | None = None

    @property
    def description(self) -> str:
        parts = [] if self.curves is None else ["a curve for each marker"]
        if self.pairs is not None:
            parts.append("a table for each pair of markers that interact")
        if self.known is not None:
            parts.append(f"a vote of {len(self.known):,} training subjects, by their likeness")
        text = f"The model adds to a linear discriminant {', and '.join(parts)}."
        if self.known is not None:
            text += " The vote predicts clearly better, but cannot be drawn or worked out by hand."
        return text

    def terms(self) -> Terms | None:
        return self._without_neighbours() if self.known is None else None

    def _without_neighbours(self) -> Terms:
        parts: list[tuple[Any, FloatArray]] = []
        if self.curves is not None:
            parts += [([marker], curve) for marker, curve in enumerate(self.curves)]
        if self.pairs is not None and self.tables is not None:
            parts += zip(self.pairs.tolist(), self.tables, strict=True)
        tables = tuple(table_over(markers, self.grids, values) for markers, values in parts)
        return Terms(self.knots, self.levels, self.fills, self.weights, self.intercepts, tables)

    def predict_proba(self, X: FloatArray) -> FloatArray:
        terms = self._without_neighbours()
        sums = terms.sums(X)
        if self.known is not None:
            sums += self._vote(terms.scores(X), np.isnan(X))
        return np.asarray(softmax(sums, axis=1))

    def _vote(self, scores: FloatArray, missing: BoolArray) -> FloatArray:
        """Return what the neighbours add.

        A sample resembles them in the markers that it has, and gets just their share of the vote.
        """
        assert self.axes is not None and self.known is not None and self.votes is not None
        # A marker whose gaps mean "too low to detect" has a score for them, and so is not unknown.
        patterns, numbers = np.unique(missing & (self.fills == 0), axis=0, return_inverse=True)
        added = np.empty((len(scores), self.votes.shape[1]))
        for number, is_unknown in enumerate(patterns):
            axes, rows = self.axes * ~is_unknown[:, None], np.flatnonzero(numbers == number)
            votes = self.votes * np.square(axes).sum() / np.square(self.axes).sum()
            for block in slices(len(rows), len(self.known)):
                weights = closeness(scores[rows[block]] @ axes, self.known @ axes)
                added[rows[block]] = weights @ votes / weights.sum(axis=1, keepdims=True)
        return added

    def simplified(self) -> Self:
        """Write a vote that rests on one marker as a curve, which can be drawn and listed."""
        if self.axes is None or len(voters := np.flatnonzero(self.axes.any(axis=1))) > 1:
            return self
        steps = np.arange(self.grids.shape[1])
        places = np.linspace(0, steps[-1], FINER * steps[-1] + 1)
        shares = (1 - abs(places[:, None] - steps)).clip(0)
        grids = self.grids @ shares.T
        curves = np.zeros((*grids.shape, len(self.intercepts)))
        curves += 0 if self.curves is None else shares @ self.curves
        (if_missing,) = self._vote(self.fills[None], np.ones((1, len(grids)), bool))
        curves[voters] += self._vote(grids.T, np.zeros(grids.T.shape, bool)) - if_missing
        changes = {"grids": grids, "curves": curves, "intercepts": self.intercepts + if_missing}
        return replace(self, **changes, axes=None, known=None, votes=None)

    def describe_markers(self, classes: list[str]) -> dict[str, Any]:
        """`weight` is the mean slope of a marker's own curve, in log odds for a unit of score."""
        own = self.grids[..., None] * self.weights[:, None]
        own = own if self.curves is None else own + self.curves
        rises, heights = own[:, -1] - own[:, 0], np.ptp(own, axis=1).max(axis=1)
        together = np.zeros(len(own))
        for table in self._without_neighbours().tables:
            if len(places := list(table.markers)) == 2:
                together[places] = together[places].clip(np.ptp(table.values, axis=(0, 1)).max())
        directions = np.array([f"high favours {classes[top]}" for top in rises.argmax(1)], object)
        # A curve that gives back over half of what it gains has no one direction.
        directions[abs(rises).max(axis=1) < heights / 2] = "not monotone"
        directions[together > 2 * heights] = "depends on other markers"
        weights = np.ptp(rises, axis=1) / np.ptp(self.grids, axis=1)
        return {"weight": weights, "direction": directions.tolist()}

    def check(self, sizes: dict[str, int]) -> None:
        super().check(sizes | {"two": 2})
        for together in ((self.pairs, self.tables), (self.axes, self.known, self.votes)):
            if len({array is None for array in together}) > 1:
                raise ValueError("the model lacks a part of its shapes")
        markers = range(sizes["markers"])
        if self.pairs is not None and not (
            self.pairs.dtype.kind == "i" and np.isin(self.pairs, markers).all()
        ):
            raise ValueError("the model's pairs are not of its markers")
        if self.grids.shape[1] < 2 or (np.diff(self.grids) <= 0).any():
            raise ValueError("the model's grids must ascend")


def table_over(markers: Any, grids: FloatArray, values: FloatArray) -> Table:
    """Return the table with these `values`, at evenly chosen points of these markers' `grids`."""
    points = np.linspace(0, grids.shape[1] - 1, len(values)).round().astype(int)
    return Table(tuple(map(int, markers)), grids[markers][:, points], values)


def closeness(points: FloatArray, known: FloatArray, is_itself: Any = False) -> FloatArray:
    """Return points x known: a Gaussian function of their distance, with 1 for the nearest.

    Where `is_itself` is true, the point is that known one, which is then left out.
    """
    exponents = points @ known.T
    exponents -= np.vecdot(known, known) / 2
    np.copyto(exponents, -np.inf, where=is_itself)
    exponents -= exponents.max(axis=1, keepdims=True)
    # Smaller weights would count for nothing, and be slow to compute with.
    return np.asarray(np.exp(exponents.clip(-80, 0, out=exponents), out=exponents))
