"""The Gibbs sampler of the reference."""

import numpy as np

from evoprot import FloatArray, kernel

SWEEPS, BURN_IN = 120, 20
EXPECTED, TYPICAL = 40, 0.015  # beforehand: the number of large effects, and their variance
RATIOS = np.geomspace(0.01, 1e4, 30)  # of the small effects' variance in all to that of the noise


@kernel(fastmath={"reassoc", "contract"})
def sample(
    rows: FloatArray,
    target: FloatArray,
    spectrum: FloatArray,
    log_odds: FloatArray,
    worth: float,
    rng: np.random.Generator,
) -> tuple[FloatArray, FloatArray, FloatArray, float]:
    """By Gibbs sampling, large effects' means and chances, the small ones' dual, the noise."""
    (count, size), rest = rows.shape, target.astype(np.float32)
    precisions = np.empty((len(RATIOS), size), np.float32)
    penalties = np.empty(len(RATIOS))
    for ratio in range(len(RATIOS)):
        penalties[ratio] = 2 * np.log1p(RATIOS[ratio])
        for axis in range(size):
            precisions[ratio, axis] = 1 / (1 + RATIOS[ratio] * spectrum[axis])
            penalties[ratio] -= worth * np.log(precisions[ratio, axis]) / 2
    effects = np.zeros(count)
    means = np.zeros(count)
    chances = np.zeros(count)
    dual = np.zeros(size)
    n_large, large_squares, mean_noise = 0, 0.0, 0.0
    for sweep in range(SWEEPS):
        share = 0.0 if sweep < BURN_IN else 1 / (SWEEPS - BURN_IN)
        best, chosen, noise = -np.inf, 0, 0.0
        for ratio in range(len(RATIOS)):
            squares = np.float32(1e-6)
            for axis in range(size):
                squares += precisions[ratio, axis] * rest[axis] ** 2
            log_posterior = -penalties[ratio] - worth * size / 2 * np.log(squares)
            drawn = log_posterior - np.log(rng.exponential())  # Gumbel noise: the highest is a draw
            if drawn > best:
                best, chosen, noise = drawn, ratio, float(squares)
        noise, precision = noise / rng.chisquare(size), precisions[chosen]
        mean_noise += share * noise
        for axis in range(size):
            dual[axis] += share * RATIOS[chosen] * precision[axis] * rest[axis]
        log_count = np.log(rng.gamma(n_large + 1.0) / (1 + 1 / EXPECTED))
        slab = (3 * TYPICAL + large_squares) / rng.chisquare(3.0 + n_large)
        n_large, large_squares = 0, 0.0
        for row in range(count):
            product = length = np.float32(0)
            for axis in range(size):
                weighted = rows[row, axis] * precision[axis]
                product += weighted * rest[axis]
                length += weighted * rows[row, axis]
            variance = 1 / (worth * length / noise + 1 / slab)
            mean = variance * worth * (product + length * effects[row]) / noise
            against = np.exp(-log_odds[row] - log_count - mean**2 / variance / 2)
            chance = 1 / (1 + against * np.sqrt(slab / variance))
            means[row] += share * chance * mean
            chances[row] += share * chance
            new = mean + np.sqrt(variance) * rng.normal() if rng.random() < chance else 0.0
            n_large, large_squares = n_large + (new != 0), large_squares + new**2
            if new != effects[row]:
                change, effects[row] = np.float32(new - effects[row]), new
                for axis in range(size):
                    rest[axis] -= change * rows[row, axis]
    return means, chances, dual, mean_noise
