import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf

from evoprot_plugins.discriminant import discriminant_weights
from tests.plugins.fitness.linear.helpers import cohort


@pytest.mark.parametrize("n_markers", [5, 60])
def test_the_model_shrinks_as_scikit_learns_ledoit_wolf_does(n_markers):
    residuals = cohort(30, n_markers + 2)[0][:, 2:]
    residuals /= np.sqrt((residuals**2).mean(0))
    effects = np.arange(2.0 * n_markers).reshape(-1, 2)
    expected = np.linalg.solve(ledoit_wolf(residuals, assume_centered=True)[0], effects)
    np.testing.assert_allclose(discriminant_weights(effects, residuals.T), expected)
