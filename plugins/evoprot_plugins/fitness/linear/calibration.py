"""The scale of the log odds, at which probabilities would hold for new subjects."""

import numpy as np
from scipy.optimize import minimize_scalar

from evoprot import FloatArray, TrainingData


def new_noise(
    residuals: FloatArray,
    disbelieved: FloatArray,
    weights: FloatArray,
    data: TrainingData,
    n_candidates: int,
) -> FloatArray:
    """Rows x scores: the model's residuals, widened to the variance that new samples would have.

    Choosing k of p features fits about k log(p / k) degrees of freedom of noise. And the part of
    each observed effect that is `disbelieved` is variance which chance took from the residuals.
    """
    (n_markers, n_scores), n_subjects = weights.shape, len(data.units)
    chosen = n_markers * np.log(max(n_candidates / n_markers, 1))
    inflation = (n_subjects + chosen) / max(n_subjects - n_scores, 1)
    noise = residuals.T @ weights
    variance = np.average((noise**2).sum(1), weights=data.units.weights)
    hidden = (disbelieved[:, data.y[data.units.first_rows]] ** 2).mean(1) @ (weights**2).sum(1)
    return np.asarray(noise * np.sqrt(inflation + hidden / (variance + 1e-300)))


def platt_scale(log_odds: FloatArray, data: TrainingData) -> float:
    """The factor, up to 1, that gives rows x classes of `log_odds` the least balanced log loss.

    As in Platt's scaling the targets fall short of certainty, here by Jeffreys's half a subject.
    """
    y, counts = data.y, np.bincount(data.y[data.units.first_rows])
    doubt = 0.5 / (len(data.units) + 1)
    targets = np.where(np.eye(len(counts))[y], 1 - doubt, doubt / (len(counts) - 1))
    targets *= (data.units.weights / counts[y])[:, None]
    below_top = np.ascontiguousarray((log_odds - log_odds.max(1, keepdims=True)).T)
    weights, aimed = targets.sum(1), (targets.T * below_top).sum()
    found = minimize_scalar(
        lambda scale: weights @ np.log(np.exp(scale * below_top).sum(0)) - scale * aimed,
        bounds=(0, 1),
        options={"xatol": 1e-3},
    )
    return float(found.x)
