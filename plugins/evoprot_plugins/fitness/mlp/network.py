"""One hidden layer of tanh units under a softmax: its outputs, its loss and their derivatives.

All is float32, with samples along the last axis. `inputs` and `hidden` end in a row of ones, which
carries the biases. The weights of both layers lie in one vector.
"""

import math

import numpy as np

from evoprot import FloatArray, IntArray, kernel

_F = np.float32
_LOWEST_LOGIT = _F(-30)  # below this, probabilities would become slow subnormal numbers


def initial_weights(
    n_inputs: int, n_hidden: int, n_classes: int, rng: np.random.Generator
) -> FloatArray:
    """Small uniform weights, and wide biases: near 0, tanh cannot bend."""
    n_first = n_hidden * n_inputs
    weights = rng.random(n_first + n_classes * (n_hidden + 1), np.float32) * _F(2) - _F(1)
    first = weights[:n_first].reshape(n_hidden, n_inputs)
    first[:, :-1] /= math.sqrt(n_inputs)
    first[:, -1] *= 2
    return weights


@kernel(inline="always")
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction at x / 2, then the doubling rule. Unlike libm, it vectorises."""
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
    """The hidden units' values, and classes x samples of probabilities."""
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


# The training samples, their classes and their shares of the loss; hidden units; weight decay.
Problem = tuple[FloatArray, IntArray, FloatArray, int, float]


@kernel(fastmath=True)
def loss_and_gradient(weights: FloatArray, problem: Problem, gradient: FloatArray) -> float:
    """Weighted cross-entropy + decay / 2 * |weights|². Its derivatives go into `gradient`."""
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
            blame = _F(0)
            for label in range(len(errors)):
                blame += second[label, unit] * errors[label, i]
            hidden[unit, i] = blame * (_F(1) - hidden[unit, i] * hidden[unit, i])
    np.dot(hidden[:n_hidden], inputs.T, first_gradient)

    squares = _F(0)
    for i in range(len(weights)):
        squares += weights[i] * weights[i]
        gradient[i] += _F(decay) * weights[i]
    return float(loss + decay / 2 * squares)
