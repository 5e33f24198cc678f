"""Each column on its own: its moments, and how much it differs between classes."""

import numpy as np
from scipy.special import fdtri

from evoprot import FloatArray, IntArray, kernel

LEVEL = 0.05
FEWEST_SCREENED = 50


def class_moments(X: FloatArray, y: IntArray) -> tuple[FloatArray, FloatArray]:
    """Classes x features of means, and each feature's pooled variance within the classes."""
    _, firsts, counts = np.unique(y, return_index=True, return_counts=True)
    # Measured from a member of the class, the squares lose no digits to a large mean.
    origins = np.ascontiguousarray(X[firsts], float)
    sums, squares = np.zeros(origins.shape), np.zeros(X.shape[1])
    by_column = bool(X.strides[0] < X.strides[1])
    lines = np.ascontiguousarray(X.T if by_column else X)
    lines = np.broadcast_to(lines, lines.shape)  # read-only, so that it is compiled once
    _add_up(lines, by_column, y.astype(np.intp), origins, sums, squares)
    offsets = sums / counts[:, None]
    squares -= np.einsum("ij,ij->j", sums, offsets)
    return origins + offsets, np.maximum(squares, 0) / max(len(y) - len(counts), 1)


@kernel()
def _add_up(
    lines: FloatArray,
    by_column: bool,
    y: IntArray,
    origins: FloatArray,
    sums: FloatArray,
    squares: FloatArray,
) -> None:
    def add(value: float, label: int, column: int) -> None:
        offset = value - origins[label, column]
        sums[label, column] += offset
        squares[column] += offset * offset

    for line in range(len(lines)):
        if by_column:
            for row in range(len(y)):
                add(lines[line, row], y[row], line)
        else:
            label = y[line]
            for column in range(len(squares)):
                add(lines[line, column], label, column)


def f_statistics(X: FloatArray, y: IntArray) -> FloatArray:
    """One-way analysis of variance for each column; for two classes, the square of Student's t."""
    (means, within), counts = class_moments(X, y), np.bincount(y)
    centre = counts @ means / len(y)
    between = counts @ (means - centre) ** 2 / (len(counts) - 1)
    # The floor keeps the rounding errors of a constant column from looking like an effect.
    return np.asarray(between / (within + (1e-10 * centre) ** 2 + 1e-300))


def strongest(strength: FloatArray, count: int) -> IntArray:
    """The positions of the largest values, from the top. The earlier one wins a tie."""
    place = max(len(strength) - count, 0)
    enough = np.flatnonzero(strength >= np.partition(strength, place)[place])
    return enough[np.argsort(-strength[enough], kind="stable")[:count]]


def screened(X: FloatArray, y: IntArray) -> IntArray:
    """The columns that differ between classes after Bonferroni's correction, or the best 50."""
    strength, n_classes = f_statistics(X, y), y.max() + 1
    needed = fdtri(n_classes - 1, len(y) - n_classes, 1 - LEVEL / X.shape[1])
    return strongest(strength, max(int((strength > needed).sum()), FEWEST_SCREENED))
