"""The head of the lasso path, by least angle regression (Efron and others, 2004).

scikit-learn's copies the matrix for each path, and cannot stop at a number of features.
"""

import numpy as np

from evoprot import FloatArray

from .screening import class_moments

SLACK = 1e-5  # a share within which a column is a copy of others, or the path is at its end


def standardised(X: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """A copy in X's precision, its centres and its spreads. A constant column becomes zero."""
    (centre,), variance = class_moments(X, np.zeros(len(X), int))
    spread = np.sqrt(variance * (1 - 1 / len(X)))
    spread[spread <= 1e-10 * np.abs(centre)] = np.inf
    scaled = X - centre.astype(X.dtype)
    scaled /= spread.astype(X.dtype)
    return scaled, centre, spread


def products(vector: FloatArray, scaled: FloatArray) -> FloatArray:
    """With each column. A plain `@` would first copy a float32 matrix to float64."""
    return np.asarray(vector.astype(scaled.dtype) @ scaled, float)


def lasso_path(scaled: FloatArray, target: FloatArray, size: int) -> list[int]:
    """The columns of the first model that has `size`, or of the last, in their order of entry."""
    correlations = products(target, scaled)
    active, weights = [int(np.abs(correlations).argmax())], np.zeros(1)
    level = start = abs(correlations[active[0]])  # which all the active columns share
    for _ in range(100 * size):  # ties could make it circle
        columns, signs = scaled[:, active].astype(float), np.sign(correlations[active])
        direction = np.linalg.lstsq(columns.T @ columns, signs, rcond=None)[0]
        slopes = products(columns @ direction, scaled)
        joins = np.minimum(
            _reached(level - correlations, 1 - slopes, SLACK),
            _reached(level + correlations, 1 + slopes, SLACK),
        )
        joins[active] = np.inf
        leaves = _reached(weights * signs, -direction * signs, 0)
        step = min(joins.min(), leaves.min())
        if (level := level - step) <= SLACK * start:
            break
        correlations -= step * slopes
        weights += step * direction
        if leaves.min() <= step:
            del active[leaves.argmin()]
            weights = np.delete(weights, leaves.argmin())
        elif len(active) < size:
            active.append(int(joins.argmin()))
            weights = np.append(weights, 0)
        else:
            break
    return active


def _reached(gaps: FloatArray, speeds: FloatArray, least_speed: float) -> FloatArray:
    """When each gap is closed, or infinity."""
    times = np.full(len(gaps), np.inf)
    np.divide(np.maximum(gaps, 0), speeds, out=times, where=speeds > least_speed)
    return times
