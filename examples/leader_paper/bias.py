"""Table 5: how much picking the best of 20 searches by test error flatters that error."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from protocol import arguments, half_split, leader, load

SEARCHES = 20


def one_bootstrap(options, X, y, seed):
    rng = np.random.default_rng(seed)
    members = [np.flatnonzero(y == label) for label in np.unique(y)]
    drawn = np.concatenate([rng.choice(rows, len(rows)) for rows in members])
    train, test = (drawn[half] for half in half_split(y[drawn], rng))
    models = [leader(options, random_state=rng).fit(X[train], y[train]) for _ in range(SEARCHES)]
    best = max(models, key=lambda one: (one.score(X[test], y[test]), -one.metrics_["clusters"]))
    smallest, original = 1 - best.score(X[test], y[test]), 1 - best.score(X, y)
    return {"smallest test error": smallest, "cohort error": original, "bias": original - smallest}


def main():
    options = arguments(__doc__).parse_args()
    X, y = load(options)
    jobs = (
        delayed(one_bootstrap)(options, X.to_numpy(), y, seed) for seed in range(options.splits)
    )
    results = pd.DataFrame(Parallel(options.jobs, verbose=1)(jobs))
    print(results.quantile([0.1, 0.25, 0.5, 0.75, 0.9]).T.round(3).to_string())


if __name__ == "__main__":
    main()
