import numpy as np
import pytest

from evoprot_plugins.fitness.projection.reference import fit_reference


@pytest.mark.parametrize(
    ("samples", "effects", "most"), [(100, 2, 0.15), (100, 60, 0.75), (600, 5, 0.1)]
)
def test_the_reference_is_nearer_the_truth_than_its_target(samples, effects, most):
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((60, samples), np.float32)
    scores -= scores.mean(axis=1, keepdims=True)
    truth = scores[:effects].sum(axis=0) * (0.7 / effects) ** 0.5
    target = truth + rng.normal(0, 0.3**0.5, samples)
    found = fit_reference(scores, target - target.mean(), np.empty(0, int), 1.0, rng)
    assert np.mean((found.fitted - truth) ** 2) < most * 0.3
