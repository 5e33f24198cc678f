"""An SVM's C and gamma evolve with its panel, on classes that lie on two rings."""

import numpy as np
from scipy.stats import loguniform
from sklearn.svm import SVC

import evoprot

rng = np.random.default_rng(0)
X, y, angles = rng.normal(size=(160, 8)), np.arange(160) % 2, rng.uniform(0, 2 * np.pi, 160)
X[:, :2] = (1 + y + rng.normal(0, 0.2, 160))[:, None] * np.c_[np.cos(angles), np.sin(angles)]

search = evoprot.PanelSearch(
    fitness={"name": "estimator", "estimator": SVC(), "cv": 3},
    param_distributions={
        "fitness__estimator__C": loguniform(0.01, 100),
        "fitness__estimator__gamma": loguniform(0.001, 10),
    },
    max_features=3,
    population_size=20,
    stop={"name": "evaluations", "limit": 120},
)
search.fit(X[:100], y[:100])
held_out = search.score(X[100:], y[100:])
print(search.panel_, search.best_params_, f"Held-out accuracy: {held_out:.2f}")
