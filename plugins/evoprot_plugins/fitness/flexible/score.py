"""The flexible score: the linear separation of the classes, and what curves and pairs add to it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtri

from evoprot import TrainingData
from evoprot.search import Interactions
from evoprot.utils import BoolArray, FloatArray, IntArray, normal_scores, slices

from ..linear.moments import Moments
from ..linear.scores import robust_scores
from ..linear.separation import Geometry, separations

# With 10 subjects, the best of several scales made noise look like markers. With 20 it did not.
FEWEST_TO_ADAPT = 20
# Pairs are sought among as many features as there are subjects, up to this number. Testing them
# costs the square of their number, and fewer subjects could confirm no pair among more.
MOST_PAIRED = 1000
# The linear model that a shape must improve on has a feature for every so many subjects, and at
# most so many. With 40, it fitted enough noise to hide madelon's pairs among 600 subjects.
SUBJECTS_PER_FEATURE = MOST_GIVEN = 10
# So many products may pass by chance. They gain next to nothing, since the limit is taken off each
# gain. A stricter limit changed no error on real cohorts, and missed true pairs in small ones.
LUCKY_SHAPES = 10
MOST_SHAPES = 64  # The time that a panel takes grows with the cube of those that it holds.


@dataclass(frozen=True, eq=False)
class Shapes:
    """The curves and interactions that stand out among all features, and what they add to panels.

    Attributes
    ----------
    columns
        The features that take part in any of them.
    places
        For each feature, its place in `columns`, which its exact copies share, or else -1.
        One more entry serves for padding.
    pairs
        Two x shapes: the places of each shape's two features, which for a curve are the same.
    geometry
        The shapes' covariance and effects, as if each were a feature in two classes.
    """

    columns: IntArray
    places: IntArray
    pairs: IntArray
    geometry: Geometry

    @classmethod
    def of(cls, data: TrainingData, scores: FloatArray) -> Self | None:
        """Find the shapes among features x samples of `scores`, if there are any."""
        straight, either = _strongest(scores, data.y)
        given = straight[: min(len(data.units) // SUBJECTS_PER_FEATURE, MOST_GIVEN)]
        columns = either[: min(len(data.units), MOST_PAIRED)]
        tests = Interactions.of(data, scores[columns], scores[given])
        n_tests = tests.n_tests(len(columns))
        if not (sure := np.unique(_standing_out(tests, _limit(n_tests + len(scores)))[1])).size:
            return None
        # A feature in one shape is likely in others, and it has fewer products to be lucky in.
        limit = _limit(n_tests * min(2 * len(sure) / len(columns), 1))
        features = _standing_out(tests, limit)[1]
        features = features[:, np.isin(features, sure).any(axis=0)]
        columns = columns[np.unique(features[:, :MOST_SHAPES])]
        # Exact copies share one place, or a panel would gain the same shape once for each.
        originals = _originals(scores, candidates := columns)
        columns = candidates[originals == candidates]
        # A product may have stood in for one of its own features, so those join the linear model.
        tests = Interactions.of(data, scores[columns], scores[np.union1d(given, columns)])
        (first, second), features = (part[:, :MOST_SHAPES] for part in _standing_out(tests, limit))
        if not first.size:
            return None
        used, pairs = np.unique(features, return_inverse=True)
        places = np.full(len(scores) + 1, -1)
        places[columns[used]] = np.arange(len(used))
        places[candidates] = places[originals]
        return cls(columns[used], places, pairs, _geometry(tests, first, second, limit))

    @property
    def strengths(self) -> FloatArray:
        """Each feature's share of the effects of all the shapes."""
        effects = np.tile(self.geometry.means[:, 1] ** 2, 2)
        features = self.columns[self.pairs].ravel()
        return np.asarray(
            np.bincount(features, effects / effects.sum(), len(self.places) - 1), float
        )

    def held_by(self, panels: IntArray) -> BoolArray:
        """Return panels x `columns`: which of them each row of `panels` holds."""
        held = np.zeros((len(panels), len(self.columns) + 1), bool)
        held[np.arange(len(panels))[:, None], self.places[panels]] = True
        return held[:, :-1]

    def gains(self, held: BoolArray) -> FloatArray:
        """Return what the shapes add to the squared score, for each row of `held_by`."""
        is_whole = held[:, self.pairs[0]] & held[:, self.pairs[1]]
        shapes = np.argsort(~is_whole, axis=1, kind="stable")
        shapes[np.arange(shapes.shape[1]) >= is_whole.sum(axis=1, keepdims=True)] = -1
        return separations(shapes, self.geometry) ** 2


@dataclass(frozen=True, eq=False, kw_only=True)
class FlexibleMoments(Moments):
    """The moments of a cohort that has shapes. A panel gains those whose features it holds."""

    shapes: Shapes

    def scores(self, panels: IntArray) -> FloatArray:
        gains = self.shapes.gains(self.shapes.held_by(panels))
        return np.asarray(np.sqrt(super().scores(panels) ** 2 + gains))

    def neighbour_scores(self, panel: IntArray, slots: range, columns: IntArray) -> FloatArray:
        places = self.shapes.places[columns]
        in_shapes = np.flatnonzero(places >= 0)
        others = self.shapes.held_by(np.where(np.c_[slots] == np.arange(len(panel)), -1, panel))
        # The first of each slot's rows serves for all the columns that take part in no shape.
        held = np.repeat(others[:, None], 1 + len(in_shapes), axis=1)
        held[:, 1 + np.arange(len(in_shapes)), places[in_shapes]] = True
        gains = self.shapes.gains(held.reshape(-1, held.shape[2])).reshape(len(slots), -1)
        squares = super().neighbour_scores(panel, slots, columns) ** 2 + gains[:, :1]
        squares[:, in_shapes] += gains[:, 1:] - gains[:, :1]
        return np.asarray(np.sqrt(squares.clip(0)))

    def partners(self, panel: IntArray) -> dict[int, int]:
        """Find the markers that add more through shapes than they would show alone or add linearly.

        It maps each one's position to the other column of its strongest shape, or to its own column
        if that shape is a curve.
        """
        shapes, found = self.shapes, {}
        rows = np.where(np.eye(len(panel) + 1, len(panel), -1, bool), -1, panel)
        gains = shapes.gains(shapes.held_by(rows))
        squares = self.scores(np.sort(rows)[:, ::-1]) ** 2 - gains
        linear = np.maximum(squares[0] - squares[1:], super().scores(panel[:, None]) ** 2)
        places, pairs = shapes.places[panel], shapes.pairs.T  # The strongest pair comes first.
        pairs = pairs[np.isin(pairs, places).all(axis=1)]
        for position in np.flatnonzero(gains[0] - gains[1:] > linear + 1e-9).tolist():
            strongest = pairs[(pairs == places[position]).any(axis=1)][0]
            found[position] = int(panel[places == strongest.sum() - places[position]][0])
        return found


def effective_subjects(data: TrainingData) -> float:
    """Return how many subjects in equal classes would tell as much as these (Kish's formula)."""
    counts = np.bincount(data.y[data.units.first_rows])
    return float(len(counts) ** 2 / (1 / counts).sum())


def adapted_scores(X: FloatArray, data: TrainingData) -> FloatArray:
    """Return features x samples of robust scores, each on the scale that suits it."""
    return robust_scores(X, data.y, adapts=len(data.units) >= FEWEST_TO_ADAPT)


def flexible_moments(data: TrainingData) -> Moments:
    """Return what scores the panels of these data. Without shapes, it is as cheap as `linear`."""
    scores = adapted_scores(data.X, data)
    shapes = Shapes.of(data, scores)
    # The error is balanced, so the variance is too. Pooled over subjects, it would hide how widely
    # a feature spreads in a small class.
    moments = Moments.of(data, scores, balanced=True)
    if shapes is None:
        return moments
    return FlexibleMoments(
        data, moments.geometry, moments.own_effects, moments.emphasis, shapes=shapes
    )


def _strongest(scores: FloatArray, y: IntArray) -> tuple[IntArray, IntArray]:
    """Order the features by how the classes differ in level, and then in level or in spread."""
    counts = np.bincount(y)
    contrasts = ((np.eye(len(counts))[y] - counts / len(y)) / np.sqrt(counts)).astype(np.float32)
    level = np.square(scores @ contrasts).sum(axis=1)
    spread = np.concatenate([abs(scores[block]) @ contrasts for block in slices(*scores.shape)])
    # The absolute value of a normal score has this much of its variance.
    either = np.maximum(level, np.square(spread).sum(axis=1) / (1 - 2 / np.pi))
    return np.argsort(-level), np.argsort(-either)


def _originals(scores: FloatArray, columns: IntArray) -> IntArray:
    """Return, for each of some features, the first of them that has the very same ranks.

    The scores of two copies may differ by rounding, but their ranks do not.
    """
    first: dict[bytes, int] = {}
    ranked = zip(normal_scores(scores[columns].T), columns, strict=True)
    return np.array([first.setdefault(ranks.tobytes(), column) for ranks, column in ranked])


def _limit(n_tests: float) -> float:
    """Return the chi-squared statistic that few of so many tests pass by chance, and under 1%."""
    return float(chdtri(1, min(LUCKY_SHAPES / n_tests, 0.01)))


def _standing_out(tests: Interactions, limit: float) -> tuple[IntArray, IntArray]:
    """Return the factors and the features of the products beyond a limit, the strongest first."""
    factors = np.array(np.nonzero(abs(tests.statistics) > limit**0.5))
    factors = factors[:, np.argsort(-abs(tests.statistics[*factors]))]
    features = tests.features_of(factors)
    return factors, np.where(features < 0, features[1], features)


def _geometry(tests: Interactions, first: IntArray, second: IntArray, limit: float) -> Geometry:
    """Describe the products of these factors, so that `separations` adds up what they gain.

    A score test tells how much variance a product would add to the log odds, and that variance is
    the squared distance between two classes. The `limit` that it had to pass is taken off, since so
    much may be luck. Products that are alike share their gain.
    """
    z, classes = tests.statistics[first, second].astype(float), tests.classes[first, second]
    variances, products = tests.variances[classes], tests.factors[first] * tests.factors[second]
    information = variances.sum(axis=1, dtype=float)
    products -= (np.vecdot(products, variances) / information)[:, None]
    products *= np.sqrt(variances)
    products /= np.linalg.norm(products, axis=1, keepdims=True) + 1e-12
    lengths, axes = np.linalg.eigh((products @ products.T) * (classes == classes[:, None]))
    # One class against the rest concerns only this share of the pairs of classes.
    effects = z / np.sqrt(information) * min(2 / len(tests.variances), 1) ** 0.5
    return Geometry(
        np.ascontiguousarray(axes * np.sqrt(lengths.clip(0)), np.float32),
        np.ones(len(z), np.float32),
        np.zeros(len(z)),
        np.zeros(len(z)),
        limit / np.maximum(z**2 - limit, 1e-6),
        np.c_[np.zeros(len(z)), effects],
    )
