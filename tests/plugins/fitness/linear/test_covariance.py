import numpy as np
import pytest

from evoprot import PanelSearch, TrainingData
from evoprot_plugins.fitness.linear import Linear
from tests.plugins.fitness.linear.helpers import (
    cohort,
    naive_covariance,
)


def test_the_covariance_keeps_true_factors_and_drops_chance_correlations():
    def errors(X, truth):
        moments = Linear().prepare(TrainingData(X, np.arange(len(X)) % 2))
        pairs = np.triu_indices(X.shape[1], 1)
        estimates = naive_covariance(slice(None), moments), np.corrcoef(X.T)
        return [np.abs(estimate - truth)[pairs].mean() for estimate in estimates]

    rng = np.random.default_rng(0)
    noise = rng.normal(size=(60, 1000))
    ours, sample = errors(noise, 0)
    assert ours < sample / 10
    ours, sample = errors(noise + rng.normal(size=(60, 1)), 0.5)
    assert ours < sample


@pytest.mark.parametrize("jitter", [0, 0.02])
def test_copies_of_a_marker_do_not_fill_the_panel(jitter):
    X, y = cohort()
    X[:, 100:110] = X[:, :1] + np.random.default_rng(1).normal(0, jitter, (80, 10))
    panel = PanelSearch(max_features=5).fit(X, y).panel_
    assert np.isin(panel, [0, *range(100, 110)]).sum() == 1
