"""Tables 2 to 4: held-out accuracy for 12 pairs of penalties, and for "Best GA"."""

from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from protocol import arguments, half_split, leader, load
from sklearn.model_selection import GridSearchCV, StratifiedKFold

PENALTIES = list(product([0, 0.002, 0.005, 0.008], [0, 0.001, 0.002]))


def searches(options, seed):
    rows = {f"GA({p1}, {p2})": leader(options, p1, p2, random_state=seed) for p1, p2 in PENALTIES}
    # Of equally good settings GridSearchCV takes the first, so the largest penalties go first.
    grid = {"fitness": [search.fitness for search in reversed(rows.values())]}
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    return rows | {"Best GA": GridSearchCV(leader(options, random_state=seed), grid, cv=folds)}


def one_split(options, X, y, seed):
    train, test = half_split(y, np.random.default_rng(seed))
    rows = []
    for name, model in searches(options, seed).items():
        accuracy = model.fit(X[train], y[train]).score(X[test], y[test])
        metrics = getattr(model, "best_estimator_", model).metrics_
        rows.append(
            metrics | {"row": name, "held_out": accuracy, "perfect": metrics["accuracy"] == 1}
        )
    return pd.DataFrame(rows)


def main():
    options = arguments(__doc__).parse_args()
    X, y = load(options)
    jobs = (delayed(one_split)(options, X.to_numpy(), y, seed) for seed in range(options.splits))
    results = pd.concat(Parallel(options.jobs, verbose=1)(jobs)).groupby("row", sort=False)
    table = {
        "25th": results.held_out.quantile(0.25),
        "75th": results.held_out.quantile(0.75),
        "clusters": results.clusters.median(),
        "markers": results.markers.median(),
        "perfect": results.perfect.mean(),
    }
    print(pd.DataFrame(table).round(3).to_string())


if __name__ == "__main__":
    main()
