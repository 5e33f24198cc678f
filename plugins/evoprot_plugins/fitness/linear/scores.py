"""Robust scores: a scale on which skew, outliers and units matter little, but a wide gap counts."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import chdtri

from evoprot.utils import FEWEST_COLUMNS, GAP, BoolArray, FloatArray, IntArray, rank_columns, slices

ROW_MULTIPLE = 32  # Rows of a multiple of this length leave the kernels no scalar remainder.
CLIPPED = 0.03  # This share of the values is clipped at each end, to limit the pull of outliers.
# This share of a feature's total variance is added to its variance within the classes, so that a
# feature that is constant within them has a finite effect size.
VARIANCE_FLOOR = 0.01
# Below this p-value, missing values that depend on the class mean "too low to detect". It is strict
# because every feature is tested.
MISSINGNESS_ALPHA = 0.001
# To replace the mean of rank and value, another scale must raise the chi-squared statistic of the
# classes by this much. With no margin, the error on real cohorts was 2% higher.
SCALE_MARGIN = 1.0
BLENDS = np.array([0.5, 0, 1], np.float32)  # The value's share: half, none or all.
SKEWED = 1 / 3  # To save time, logarithms are tried only if the mean lies this low in the range.


def robust_scores(X: FloatArray, y: IntArray, adapts: bool = False) -> FloatArray:
    """Return features x samples: the mean of each rank's normal score and of the clipped value.

    Ranks remove skew, and the value keeps a wide gap between classes. In tuning, ranks alone gave
    12% more error than this mean, and clipped values alone 4% more. The logarithm in place of the
    value was no better overall, and worse on metabolites. If the scale `adapts`, a feature gets
    its ranks alone, its values alone or their logarithms, where these part the classes better.

    A missing value scores 0, as a typical one does. But where a feature is missing far more often
    in one class, absence is the signal, and ranks below every measured value.
    """
    n_samples, n_features = X.shape
    clipped = min(CLIPPED, np.bincount(y).min() / 3 / n_samples)  # A rare class is no outlier.
    scores = padded_zeros(n_features, n_samples)
    members = np.eye(y.max() + 1, dtype=np.float32)[y]
    # NumPy's many short calls need larger blocks than a kernel would.
    for block in slices(n_features, n_samples // 2, FEWEST_COLUMNS):
        missing = np.isnan(X[:, block].T)
        gaps_are_low = missing.any() and _missingness_depends_on_class(missing, y)
        values, ordered = rank_columns(X[:, block], gaps_are_low, padded(scores)[block])
        heights = Heights.of(values, ordered, clipped)
        own = scores[block]
        values, blends = _adapted(own, heights, members) if adapts else (heights.like(own), 0.5)
        # In this form, a blend of 1 leaves no rounding errors of the scores that would break ties.
        values *= blends
        own *= 1 - blends
        own += values
    return scores


class Heights(NamedTuple):
    """How far some features' clipped values lie above their lowest, as a share of their range.

    Attributes
    ----------
    values, is_ranked
        Features x samples of heights, and of whether they have a rank. A missing value that does
        not count as low has none, and a height of 0. If all have a rank, `is_ranked` is None.
    counts, cuts
        How many values of each feature have a rank, and how many are clipped at each end.
    ordered, lows, spans
        The ascending values as they were measured, and how they were scaled.
    """

    values: FloatArray
    is_ranked: BoolArray | None
    counts: IntArray
    cuts: IntArray
    ordered: FloatArray
    lows: FloatArray
    spans: FloatArray

    @classmethod
    def of(cls, values: FloatArray, ordered: FloatArray, clipped: float) -> Self:
        """Clip the share `clipped` at each end. The arrays, from `rank_columns`, may change."""
        is_ranked = values < GAP if ordered[:, -1].max() == GAP else None
        counts = np.full(len(values), values.shape[1]) if is_ranked is None else is_ranked.sum(1)
        n_low_gaps = (ordered == -GAP).sum(1) if ordered[:, 0].min() == -GAP else 0
        cuts, rows = np.rint(clipped * counts).astype(np.intp).clip(1), np.arange(len(values))
        lows = ordered[rows, np.minimum(np.maximum(cuts, n_low_gaps), counts - 1)]
        highs = np.maximum(ordered[rows, (counts - 1 - cuts).clip(0)], lows)
        spans = np.where(lows < highs, highs - lows, np.inf)
        with np.errstate(over="ignore"):  # Whatever overflows is clipped.
            values -= lows[:, None]
            values /= spans[:, None]
            heights = values.astype(np.float32).clip(0, 1)
        if is_ranked is not None:
            heights *= is_ranked
        return cls(heights, is_ranked, counts, cuts, ordered, lows, spans)

    def logged(self, rows: IntArray) -> Self:
        """Return the logarithms of some features' heights, which need no true zero.

        A small height is added first, so that the floor is no outlier.
        """
        parts: list[Any] = [part if part is None else part[rows] for part in self]
        own = type(self)(*parts)
        floored = (own.ordered <= own.lows[:, None]).sum(1)
        places = np.minimum(floored + own.cuts, (floored + own.counts - 1) // 2)
        small = np.minimum(own.ordered[np.arange(len(rows)), places] - own.lows, own.spans)
        logs = np.log(1 + own.values / (small / own.spans).clip(1e-30).astype(np.float32)[:, None])
        return own._replace(values=logs)

    @property
    def means(self) -> FloatArray:
        sums = np.vecdot(self.values, np.ones_like(self.values[0]))  # It is quicker than `sum`.
        return np.asarray(sums / self.counts.clip(1), np.float32)

    def like(self, scores: FloatArray) -> FloatArray:
        """Return the values with a mean of 0 and the spread of the normal `scores`.

        A feature whose clipped values are all equal gets those scores themselves.
        """
        values = self.values - self.means[:, None]
        if self.is_ranked is not None:
            values *= self.is_ranked
        squares = np.vecdot(values, values)
        values *= np.sqrt(np.vecdot(scores, scores) / squares.clip(1e-9))[:, None]
        values[squares == 0] = scores[squares == 0]
        return np.asarray(values)


def _adapted(
    scores: FloatArray, heights: Heights, members: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the values or their logarithms, and their share, that part the classes best."""
    values = heights.like(scores)
    blends, left = _best_blends(scores, values, heights, members, 0)
    if (rows := np.flatnonzero((heights.means < SKEWED) & (heights.spans < np.inf))).size:
        logged, own = heights.logged(rows), scores[rows]
        logs = logged.like(own)
        log_blends, log_left = _best_blends(own, logs, logged, members, SCALE_MARGIN)
        wins = log_left < left[rows]
        values[rows[wins]], blends[rows[wins]] = logs[wins], log_blends[wins]
    return values, blends[:, None]


def _best_blends(
    scores: FloatArray, values: FloatArray, heights: Heights, members: FloatArray, margin: float
) -> tuple[FloatArray, FloatArray]:
    """Return the values' share that leaves the least variance within the classes, and how much.

    That is a share of the whole variance, with all classes counting alike. It is raised by the
    margin that the blend has to clear: `margin` for half of each, and otherwise `SCALE_MARGIN`.
    `members` is samples x classes.
    """
    is_ranked, blends = heights.is_ranked, BLENDS[:, None, None]
    sizes, rest = (members.sum(0) if is_ranked is None else is_ranked @ members).clip(1), 1 - blends
    means = (rest * (scores @ members) + blends * (values @ members)) / sizes
    squares = rest**2 * (scores**2 @ members) + blends**2 * (values**2 @ members)
    squares = (squares + 2 * rest * blends * (scores * values @ members)) / sizes
    # NumPy sums over a short last axis far more slowly than it multiplies matrices.
    evenly = np.full(members.shape[1], 1 / members.shape[1], np.float32)
    total = (squares @ evenly - (means @ evenly) ** 2).clip(1e-9)
    left = (squares - means**2) @ evenly / total + VARIANCE_FLOOR
    left *= 1 + np.array([[margin], [SCALE_MARGIN], [SCALE_MARGIN]]) / heights.counts.clip(1)
    return BLENDS[left.argmin(0)], left.min(0)


def normalise_residuals(residuals: FloatArray, total_squares: FloatArray) -> FloatArray:
    """Scale each row to about unit length, in place, and return its standard deviation.

    That includes `VARIANCE_FLOOR`, so it is never zero. `total_squares` are the rows' sums of
    squares before any mean was subtracted.
    """
    squares = np.vecdot(residuals, residuals) + VARIANCE_FLOOR * total_squares
    spreads = np.sqrt(squares.astype(float) / residuals.shape[1] + 1e-12)
    residuals *= (residuals.shape[1] ** -0.5 / spreads[:, None]).astype(residuals.dtype)
    return np.asarray(spreads)


def weighted_squares(rows: FloatArray, weights: FloatArray) -> FloatArray:
    """Return `rows**2 @ weights`, without a full copy of the rows."""
    weights = weights.astype(rows.dtype)
    return np.concatenate(
        [rows[block] ** 2 @ weights for block in slices(*rows.shape)], dtype=float
    )


def padded_zeros(n_rows: int, n_columns: int) -> FloatArray:
    """Return a matrix of zeros that `padded` can widen without a copy."""
    return np.zeros((n_rows, n_columns + -n_columns % ROW_MULTIPLE), np.float32)[:, :n_columns]


def padded(rows: FloatArray) -> FloatArray:
    """Return the rows with zeros appended, up to a multiple of `ROW_MULTIPLE`."""
    shape = len(rows), rows.shape[1] + -rows.shape[1] % ROW_MULTIPLE
    if rows.base is not None and rows.base.shape == shape and rows.strides == rows.base.strides:
        return np.asarray(rows.base)
    return np.pad(rows, [(0, 0), (0, shape[1] - rows.shape[1])])


def _missingness_depends_on_class(missing: BoolArray, y: IntArray) -> BoolArray:
    """Test whether each row's missing values depend on the class (Pearson's chi-squared)."""
    rate = missing.mean(1, keepdims=True)
    spread = sum(
        size * (missing[:, y == label].mean(1, keepdims=True) - rate) ** 2
        for label, size in enumerate(np.bincount(y))
    )
    return np.asarray(spread > chdtri(y.max(), MISSINGNESS_ALPHA) * rate * (1 - rate))
