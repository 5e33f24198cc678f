"""The fitness `mlp` and its model: a compiled neural network with one hidden layer.

The kernels compute in float32, with samples along the last axis. `inputs` and `hidden` end in a row
of ones, which carries the biases. The weights of both layers lie in one vector.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evoprot import Count, Fitness, Model, NonNegative, PanelContext, Panels, TrainingData, kernel
from evoprot.utils import FloatArray, IntArray

from .folds import ACCURACIES, FoldCount, FoldedData, accuracies, balanced_mean
from .standardising import learn_scaling, select_all, standardise

_F = np.float32
# Without this limit on the inputs, a wide panel saturates the hidden units and escapes the weight
# decay.
_TOTAL_VARIANCE = 4
_LOWEST_LOGIT = _F(-30)  # Below this, probabilities would become slow subnormal numbers.
_MEMORY = 4  # L-BFGS estimates the curvature from this many steps. More cost time.
_HALVINGS = 20  # After this many, a step of the line search is near the precision of float32.
_ARMIJO = 1e-4  # The usual share of the predicted decrease that a step must deliver.
_TOLERANCE = 1e-4  # A smaller decrease of the loss, which starts near log(classes), ends training.

# The training samples, their classes, their shares of the loss, the number of hidden units and the
# weight decay.
Problem = tuple[FloatArray, IntArray, FloatArray, int, float]


class Mlp(Fitness):
    """The held-out error of a neural network, with a penalty for the panel's size.

    The cost, which is minimised, is E * (1 + `pressure` + `size_weight` * SFR). E is the mean
    squared error of the predicted probabilities against 0/1 targets on held-out folds, and SFR is
    the share of all features that is selected. The network's inputs are standardised, then shrunk
    to a total variance of at most 4. Every class weighs the same, in training and in E.

    Parameters
    ----------
    pressure : float
        The published method's constant P. Raising it rescales the cost and weakens the size
        penalty.
    size_weight : float
        The weight of the size penalty. `pressure=0, size_weight=0.5` is also common.
    hidden_units : int
        The number of tanh units, which feed a softmax.
    weight_decay : float
        Training minimises the summed cross-entropy + `weight_decay` / 2 * |weights|².
    iterations : int
        The greatest number of L-BFGS steps in training.
    folds : int
        The number of stratified cross-validation folds. It is lowered for a small class, and no
        group is split.
    """

    pressure: NonNegative = 1.0
    size_weight: NonNegative = 1.0
    hidden_units: Count = 10
    weight_decay: NonNegative = 0.5
    iterations: Count = 30
    folds: FoldCount = 5

    maximize = False
    metrics = ("error", *ACCURACIES)
    prepare_reads = ("folds",)

    def prepare(self, data: TrainingData) -> tuple[TrainingData, FoldedData]:
        return data, FoldedData.of(data, self.folds)

    def score_all(
        self, panels: Panels, prepared: tuple[TrainingData, FoldedData]
    ) -> Mapping[str, FloatArray]:
        data, folded = prepared
        squares, hits = np.zeros((2, len(panels), data.n_classes))
        truth = data.y[np.concatenate([test for _, test in folded.splits])]
        targets = np.eye(data.n_classes)[truth]
        for row, panel in enumerate(panels):
            outputs = self._held_out(folded, panel.astype(np.int32), PanelContext(panel, data).rng)
            np.add.at(squares[row], truth, ((outputs - targets) ** 2).mean(axis=1))
            hits[row] = np.bincount(truth[outputs.argmax(axis=1) == truth], None, data.n_classes)
        error = balanced_mean(squares, folded.n_tested)
        cost = error * (1 + self.pressure + self.size_weight * panels.sizes / data.X.shape[1])
        return {"score": cost, "error": error, **accuracies(hits, folded.n_tested)}

    def model(self, X: FloatArray, y: IntArray, context: PanelContext) -> "MlpModel":
        return self._fitted(*select_all(X), y, np.random.default_rng(context.seed))

    def _held_out(self, data: FoldedData, panel: IntArray, rng: np.random.Generator) -> FloatArray:
        """Return the probabilities of the held-out samples, fold after fold."""
        features, y = data.features, data.y
        return np.concatenate(
            [
                self._fitted(features, panel, rows, y[rows], rng).outputs(features, panel, test)
                for rows, test in data.splits
            ]
        )

    def _fitted(
        self,
        features: FloatArray,
        panel: IntArray,
        rows: IntArray,
        y: IntArray,
        rng: np.random.Generator,
    ) -> "MlpModel":
        scaling = learn_scaling(features, panel, rows)
        scaling[:, 1] *= min(1, _TOTAL_VARIANCE / len(panel)) ** 0.5
        inputs = standardise(features, panel, rows, scaling, len(panel) + 1)
        sizes = np.bincount(y)
        shares = (1 / (len(sizes) * sizes)).astype(np.float32)[y]
        problem = inputs, y.astype(np.intp), shares, self.hidden_units, self.weight_decay / len(y)
        weights = train_network(problem, len(sizes), self.iterations, rng)
        return MlpModel(scaling, weights, self.hidden_units)


@dataclass(frozen=True, eq=False)
class MlpModel(Model):
    """A trained network, and the scaling of its inputs.

    Parameters
    ----------
    scaling : ndarray of shape (n_markers, 2)
        Each marker's mean, and the factor that scales it after centring.
    weights : ndarray
        The weights of the hidden layer and then of the output layer. Each unit's bias comes last.
    hidden_units : int
        The number of hidden units.
    """

    shapes: ClassVar = {"scaling": "markers two", "weights": "weights"}

    scaling: FloatArray
    weights: FloatArray
    hidden_units: int

    def predict_proba(self, X: FloatArray) -> FloatArray:
        outputs = np.array(self.outputs(*select_all(X)), np.float64, order="C")
        outputs /= outputs.sum(axis=1, keepdims=True)
        return outputs

    def check(self, sizes: dict[str, int]) -> None:
        if type(units := self.hidden_units) is not int or units < 1:
            raise ValueError(f"a network cannot have {units!r} hidden units")
        count = units * (sizes["markers"] + 1) + sizes["scores"] * (units + 1)
        super().check(sizes | {"two": 2, "weights": count})

    def outputs(self, features: FloatArray, panel: IntArray, rows: IntArray) -> FloatArray:
        """Return samples x classes of float32 probabilities, from features x samples."""
        inputs = standardise(features, panel, rows, np.array(self.scaling), len(panel) + 1)
        return forward(np.array(self.weights, np.float32), inputs, self.hidden_units)[1].T


def initial_weights(
    n_inputs: int, n_hidden: int, n_classes: int, rng: np.random.Generator
) -> FloatArray:
    """Draw small weights and large biases, since tanh is nearly linear around 0."""
    n_first = n_hidden * n_inputs
    weights = rng.random(n_first + n_classes * (n_hidden + 1), np.float32) * _F(2) - _F(1)
    first = weights[:n_first].reshape(n_hidden, n_inputs)
    first[:, :-1] /= math.sqrt(n_inputs)
    first[:, -1] *= 2
    return weights


@kernel(inline="always")
def _tanh(x: np.float32) -> np.float32:
    """Approximate tanh by Lambert's continued fraction, which vectorises where libm does not."""
    half = min(max(x, _F(-9)), _F(9)) * _F(0.5)
    square = half * half
    top = half * (_F(135135) + square * (_F(17325) + square * (_F(378) + square)))
    bottom = _F(135135) + square * (_F(62370) + square * (_F(3150) + square * _F(28)))
    return _F(2) * top * bottom / (top * top + bottom * bottom)


@kernel()
def _layers(weights: FloatArray, n_inputs: int, n_hidden: int) -> tuple[FloatArray, FloatArray]:
    n_first = n_hidden * n_inputs
    return weights[:n_first].reshape(-1, n_inputs), weights[n_first:].reshape(-1, n_hidden + 1)


@kernel(fastmath=True)
def forward(
    weights: FloatArray, inputs: FloatArray, n_hidden: int
) -> tuple[FloatArray, FloatArray]:
    """Return the hidden units' values, and classes x samples of probabilities."""
    first, second = _layers(weights, len(inputs), n_hidden)
    n_samples = inputs.shape[1]
    hidden = np.empty((n_hidden + 1, n_samples), np.float32)
    np.dot(first, inputs, hidden[:n_hidden])
    flat = hidden.reshape(-1)
    for i in range(n_hidden * n_samples):
        flat[i] = _tanh(flat[i])
    for i in range(n_samples):
        hidden[n_hidden, i] = 1

    outputs = np.empty((len(second), n_samples), np.float32)
    np.dot(second, hidden, outputs)
    for i in range(n_samples):
        top, total = outputs[0, i], _F(0)
        for label in range(len(outputs)):
            top = max(top, outputs[label, i])
        for label in range(len(outputs)):
            outputs[label, i] = math.exp(max(outputs[label, i] - top, _LOWEST_LOGIT))
            total += outputs[label, i]
        for label in range(len(outputs)):
            outputs[label, i] /= total
    return hidden, outputs


@kernel(fastmath=True)
def loss_and_gradient(weights: FloatArray, problem: Problem, gradient: FloatArray) -> float:
    """Return the weighted cross-entropy + decay / 2 * |weights|², and fill in its `gradient`."""
    inputs, y, shares, n_hidden, decay = problem
    hidden, errors = forward(weights, inputs, n_hidden)
    loss = 0.0
    for i in range(len(y)):
        loss -= shares[i] * math.log(errors[y[i], i])
        errors[y[i], i] -= 1
        for label in range(len(errors)):
            errors[label, i] *= shares[i]

    second = _layers(weights, len(inputs), n_hidden)[1]
    first_gradient, second_gradient = _layers(gradient, len(inputs), n_hidden)
    np.dot(errors, hidden.T, second_gradient)
    for unit in range(n_hidden):
        for i in range(len(y)):
            delta = _F(0)
            for label in range(len(errors)):
                delta += second[label, unit] * errors[label, i]
            hidden[unit, i] = delta * (_F(1) - hidden[unit, i] * hidden[unit, i])
    np.dot(hidden[:n_hidden], inputs.T, first_gradient)

    squares = _F(0)
    for i in range(len(weights)):
        squares += weights[i] * weights[i]
        gradient[i] += _F(decay) * weights[i]
    return float(loss + decay / 2 * squares)


def train_network(
    problem: Problem, n_classes: int, iterations: int, rng: np.random.Generator
) -> FloatArray:
    """Train a network from a random start, and return its weights."""
    inputs, y, shares, n_hidden, decay = problem
    # The best first-layer weights lie in the span of the samples. Where that is far smaller than
    # the panel, the same problem is solved in its coordinates, and the answer turned back.
    is_wide = len(inputs) > 2 * len(y) + 100
    reduced = np.vstack([_coordinates_in_span(inputs[:-1]), inputs[-1]]) if is_wide else inputs
    weights = initial_weights(len(reduced), n_hidden, n_classes, rng)
    minimise(weights, (reduced, y, shares, n_hidden, decay), iterations)
    if not is_wide:
        return weights
    from scipy.linalg import solve_triangular

    first = weights[: n_hidden * len(reduced)].reshape(n_hidden, -1)
    by_sample = solve_triangular(reduced[:-1], first[:, :-1].T, check_finite=False)
    widened = np.column_stack([(inputs[:-1] @ by_sample).T, first[:, -1]])
    return np.concatenate([widened.ravel(), weights[first.size :]])


def _coordinates_in_span(markers: FloatArray) -> FloatArray:
    """Return a square triangular matrix whose columns have the samples' inner products."""
    products = (markers.T @ markers).astype(np.float64)
    # The jitter on the diagonal exceeds the rounding, so that the matrix is positive definite.
    products[np.diag_indices_from(products)] += 1e-6 * (products.trace() + 1)
    return np.array(np.linalg.cholesky(products).T, np.float32, order="C")


@kernel()
def minimise(weights: FloatArray, problem: Problem, iterations: int) -> None:
    """Lower the loss by L-BFGS with a backtracking line search. `weights` changes in place."""
    size = len(weights)
    steps = np.empty((_MEMORY, size), np.float32)
    changes = np.empty((_MEMORY, size), np.float32)  # Each step's change of the gradient.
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
            if new_loss <= loss + _ARMIJO * length * slope:
                break
            length /= 2
            _add(weights, -length, direction)
        if loss - new_loss < _TOLERANCE and slope > -2 * _TOLERANCE:
            return

        slot = n_stored % _MEMORY
        for i in range(size):
            steps[slot, i] = np.float32(length) * direction[i]
            changes[slot, i] = new_gradient[i] - gradient[i]
        curvatures[slot] = _dot(steps[slot], changes[slot])
        # Where the loss curves downwards the estimate of the curvature is invalid, so it is reset.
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
    """Set `direction` to minus the inverse Hessian times the gradient (two-loop recursion)."""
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
