import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from evoprot_plugins.fitness.standardising import (
    by_feature,
    learn_scaling,
    standardise,
    standardise_all,
)


def test_held_out_rows_are_scaled_by_the_training_rows_alone():
    X = np.random.default_rng(0).normal(1e6, 3, (30, 5))
    panel, train, test = np.array([3, 1], np.int32), np.arange(20), np.arange(20, 30)
    scaling = learn_scaling(by_feature(X), panel, train)
    expected = StandardScaler().fit(X[train]).transform(X[test])[:, panel]
    found = standardise(by_feature(X), panel, test, scaling, 2)
    np.testing.assert_allclose(found.T, expected, atol=1e-5)


def test_missing_values_and_constant_features_score_zero():
    X = np.random.default_rng(0).normal(5, 3, (30, 4))
    X[:7, :2], X[7:, 1], X[:, 2] = np.nan, 0.1, np.nan
    standardise_all(by_feature(X), scores := np.ones((4, 30), np.float32))
    filled = SimpleImputer(keep_empty_features=True).fit_transform(X)
    np.testing.assert_allclose(scores.T, StandardScaler().fit_transform(filled), atol=1e-5)
