import numpy as np
import pytest

import evoprot
from evoprot_plugins.fitness.projection import LeastSquares
from evoprot_plugins.fitness.projection.fitness import _intraclass_correlation
from tests.outcomes.cohorts import cohort


@pytest.mark.parametrize("size", [1, 6, 40])
def test_scores_and_weights_are_those_of_a_ridge(size):
    X, y = cohort("number", 20, 50)
    data = evoprot.TrainingData.of(evoprot.Cohort.of(X, y, kind=evoprot.outcomes.Numbers))
    moments, panel = LeastSquares().prepare(data), np.arange(size)
    covariance, aims = X.corr().to_numpy()[:size, :size], moments.geometry.means[panel, 0]
    explained = aims @ np.linalg.solve(covariance + np.diag(moments.geometry.ridges[panel]), aims)
    found = LeastSquares().score_all(evoprot.Panels.of([panel]), moments)["score"]
    assert found**2 == pytest.approx([explained], rel=1e-4)
    weights = np.linalg.solve(covariance + np.diag(moments.model_ridges[panel]), aims)
    assert moments.weights(panel) == pytest.approx(weights, abs=1e-4)


@pytest.mark.parametrize("share", [0, 0.3, 0.8, 1])
def test_the_intraclass_correlation_is_the_share_of_variance_between_subjects(share):
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(60), [2, 3, 4] * 20)
    values = share**0.5 * rng.normal(size=(100, 60))[:, subjects]
    values += (1 - share) ** 0.5 * rng.normal(size=values.shape)
    values = np.vstack([values, np.zeros((150, 180))])  # Constant features must not count.
    found = _intraclass_correlation(values, evoprot.cohort.Units.of(subjects))
    assert found == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize("subjects", [np.zeros(9, int), np.arange(9)])
def test_one_group_or_single_samples_have_no_intraclass_correlation(subjects):
    assert _intraclass_correlation(np.arange(9.0)[None], evoprot.cohort.Units.of(subjects)) == 0


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_of_the_number_does_not_matter(unit):
    logs = np.random.default_rng(0).normal(size=(60, 12))
    X, y = np.exp(logs), logs[:, 3] - logs[:, 4] + logs[::-1, 0] / 2
    usual, scaled = (evoprot.PanelRegressor(random_state=0).fit(X, y * by) for by in (1, unit))
    assert scaled.predict(X) / unit == pytest.approx(usual.predict(X), abs=1e-4)
