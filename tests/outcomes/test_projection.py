import numpy as np
import pytest

import evoprot
from evoprot_plugins.fitness.projection import LeastSquares
from evoprot_plugins.fitness.projection.reference import reference
from tests.outcomes.cohorts import cohort


@pytest.mark.parametrize(
    ("samples", "effects", "most"), [(100, 2, 0.15), (100, 60, 0.75), (600, 5, 0.1)]
)
def test_the_reference_is_nearer_the_truth_than_its_target(samples, effects, most):
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((60, samples), np.float32)
    scores -= scores.mean(axis=1, keepdims=True)
    truth = scores[:effects].sum(axis=0) * (0.7 / effects) ** 0.5
    target = truth + rng.normal(0, 0.3**0.5, samples)
    found = reference(scores, target - target.mean(), np.ones(60), np.empty(0, int), 1.0, rng)
    assert np.mean((found.fitted - truth) ** 2) < most * 0.3


@pytest.mark.parametrize("size", [1, 6, 40])
def test_scores_and_weights_are_those_of_a_ridge(size):
    X, y = cohort("number", 20, 50)
    data = evoprot.TrainingData.of(evoprot.Cohort.of(X, y, kind=evoprot.Numbers))
    moments, panel = LeastSquares().prepare(data), np.arange(size)
    covariance, aims = X.corr().to_numpy()[:size, :size], moments.geometry.means[panel, 0]
    explained = aims @ np.linalg.solve(covariance + np.diag(moments.geometry.ridges[panel]), aims)
    found = LeastSquares().score_all(evoprot.Panels.of([panel]), moments)["score"]
    assert found**2 == pytest.approx([explained], rel=1e-4)
    weights = np.linalg.solve(covariance + np.diag(moments.model_ridges[panel]), aims)
    assert moments.weights(panel) == pytest.approx(weights, abs=1e-4)
