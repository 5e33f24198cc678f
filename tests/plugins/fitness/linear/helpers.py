import numpy as np

from evoprot import Panels, PanelSearch, TrainingData
from evoprot_plugins.fitness.linear import Linear

SHORT = {"name": "generations", "limit": 30}
SHORTER = {"name": "generations", "limit": 20}


def cohort(n_samples=80, n_features=300, n_classes=2, seed=0):
    """Column k is raised in class k. Three factors disturb every column."""
    rng, y = np.random.default_rng(seed), np.arange(n_samples) % n_classes
    factors = np.random.default_rng(99).normal(size=(3, n_features))
    X = rng.normal(size=(n_samples, n_features)) + rng.normal(size=(n_samples, 3)) @ factors
    X[:, :n_classes] += 4 * np.eye(n_classes)[y]
    return X, y


def shifted(shifts, n_samples=100, n_features=500, seed=0):
    """Independent features, of which the first are raised in class 1."""
    X = np.random.default_rng(seed).normal(size=(n_samples, n_features))
    y = np.arange(n_samples) % 2
    X[:, : len(shifts)] += y[:, None] * np.array(shifts)
    return X, y


def fit(X, y, groups=None, **options):
    return PanelSearch(stop=SHORTER, **options).fit(X, y, groups)


def prepared(n_classes=2, n_features=60):
    return Linear().prepare(TrainingData(*cohort(60, n_features, n_classes)))


def naive_covariance(panel, moments):
    rows = moments.geometry.components[panel].astype(float)
    common, own = (
        rows * moments.geometry.shares @ rows.T,
        rows * (1 - moments.geometry.shares) @ rows.T,
    )
    scales = np.sqrt(np.outer(own.diagonal(), own.diagonal()))
    stretches = np.outer(moments.geometry.stretches[panel], moments.geometry.stretches[panel])
    return (
        common + stretches * scales * (own / scales) ** 5 + np.diag(moments.geometry.ridges[panel])
    )


def scores_of(panels, moments):
    return Linear().score_all(Panels.of(panels), moments)["score"]
