"""Limited-memory BFGS with a backtracking line search, for networks of every size."""

import math

import numpy as np

from evoprot import FloatArray, kernel

from . import network
from .network import Problem, initial_weights, loss_and_gradient

_MEMORY = 4  # past steps from which the curvature is estimated
_HALVINGS = 20
_SUFFICIENT = 1e-4  # share of the promised decrease that a step must deliver
_CONVERGED = 1e-4  # decrease of the loss, which starts near log(classes), that ends training


def trained_weights(
    problem: Problem, n_classes: int, iterations: int, rng: np.random.Generator
) -> FloatArray:
    """Train a network from a random start."""
    inputs, y, shares, n_hidden, decay = problem
    # The best first-layer weights lie in the span of the samples. Where that is far smaller than
    # the panel, the same problem is solved in its coordinates, and the answer turned back.
    is_wide = len(inputs) > 2 * len(y) + 100
    seen = np.vstack([_coordinates_in_span(inputs[:-1]), inputs[-1]]) if is_wide else inputs
    weights = initial_weights(len(seen), n_hidden, n_classes, rng)
    minimise(weights, (seen, y, shares, n_hidden, decay), iterations)
    if not is_wide:
        return weights
    from scipy.linalg import solve_triangular

    first = weights[: n_hidden * len(seen)].reshape(n_hidden, -1)
    by_sample = solve_triangular(seen[:-1], first[:, :-1].T, check_finite=False)
    widened = np.column_stack([(inputs[:-1] @ by_sample).T, first[:, -1]])
    return np.concatenate([widened.ravel(), weights[first.size :]])


def _coordinates_in_span(markers: FloatArray) -> FloatArray:
    """A square triangular matrix whose columns have the inner products of the samples."""
    products = (markers.T @ markers).astype(np.float64)
    products[np.diag_indices_from(products)] += 1e-6 * (products.trace() + 1)  # above rounding
    return np.array(np.linalg.cholesky(products).T, np.float32, order="C")


@kernel(uses=[network])
def minimise(weights: FloatArray, problem: Problem, iterations: int) -> None:
    """Lower the network's loss by changing `weights` in place."""
    size = len(weights)
    steps = np.empty((_MEMORY, size), np.float32)
    changes = np.empty((_MEMORY, size), np.float32)  # of the gradient, over each step
    curvatures = np.empty(_MEMORY)
    gradient, new_gradient = np.empty(size, np.float32), np.empty(size, np.float32)
    direction = np.empty(size, np.float32)
    loss = new_loss = loss_and_gradient(weights, problem, gradient)
    n_stored = np.intp(0)
    for _ in range(iterations):
        _descent(gradient, steps, changes, curvatures, n_stored, direction)
        slope = _dot(gradient, direction)
        length = 1.0
        _add(weights, length, direction)
        for _ in range(_HALVINGS):
            new_loss = loss_and_gradient(weights, problem, new_gradient)
            if new_loss <= loss + _SUFFICIENT * length * slope:
                break
            length /= 2
            _add(weights, -length, direction)
        if loss - new_loss < _CONVERGED and slope > -2 * _CONVERGED:
            return

        slot = n_stored % _MEMORY
        for i in range(size):
            steps[slot, i] = np.float32(length) * direction[i]
            changes[slot, i] = new_gradient[i] - gradient[i]
        curvatures[slot] = _dot(steps[slot], changes[slot])
        # Where the loss curves downwards the estimate is void, and starts anew.
        n_stored = n_stored + 1 if curvatures[slot] > 1e-12 else np.intp(0)
        loss, gradient, new_gradient = new_loss, new_gradient, gradient


@kernel()
def _descent(
    gradient: FloatArray,
    steps: FloatArray,
    changes: FloatArray,
    curvatures: FloatArray,
    n_stored: np.intp,
    direction: FloatArray,
) -> None:
    """The two-loop recursion: `direction` becomes minus the inverse Hessian times the gradient."""
    for i in range(len(gradient)):
        direction[i] = -gradient[i]
    oldest = max(int(n_stored) - _MEMORY, 0)
    parts = np.empty(_MEMORY)
    for past in range(n_stored - 1, oldest - 1, -1):
        slot = past % _MEMORY
        parts[slot] = _dot(steps[slot], direction) / curvatures[slot]
        _add(direction, -parts[slot], changes[slot])
    if n_stored:
        slot = int(n_stored - 1) % _MEMORY
        scale = curvatures[slot] / _dot(changes[slot], changes[slot])
    else:
        scale = 1 / math.sqrt(_dot(gradient, gradient) + 1e-12)
    for i in range(len(direction)):
        direction[i] *= np.float32(scale)
    for past in range(oldest, n_stored):
        slot = past % _MEMORY
        correction = _dot(changes[slot], direction) / curvatures[slot]
        _add(direction, parts[slot] - correction, steps[slot])


@kernel(fastmath=True)
def _dot(a: FloatArray, b: FloatArray) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return np.float64(total)


@kernel(fastmath=True)
def _add(target: FloatArray, factor: float, source: FloatArray) -> None:
    for i in range(len(target)):
        target[i] += np.float32(factor) * source[i]
