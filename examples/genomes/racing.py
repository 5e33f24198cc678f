"""On 24 samples, a panel's score depends on the folds. Racing scores good panels on many."""

import numpy as np

import evoprot

X, y = np.random.default_rng(0).normal(size=(224, 40)), np.arange(224) % 2
X[:, :3] += 2 * y[:, None]

for strategy in "genetic", "racing":
    search = evoprot.PanelSearch(
        strategy=strategy,
        fitness="knn",
        max_features=3,
        population_size=50,
        stop={"name": "evaluations", "limit": 2000},
    )
    search.fit(X[:24], y[:24])
    held_out = search.score(X[24:], y[24:])
    times = search.metrics_.get("times_scored", 1)
    print(f"{strategy}: {search.panel_}, scored {times} times. Held-out accuracy: {held_out:.2f}")
