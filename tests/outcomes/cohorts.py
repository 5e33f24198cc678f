"""Made-up cohorts, in which the first three features carry the outcome."""

import numpy as np
import pandas as pd

import evoprot

QUICK = {"population_size": 40, "stop": {"name": "generations", "limit": 12}}
SEARCHES = {"number": evoprot.PanelRegressor, "survival": evoprot.PanelSurvival}


def cohort(kind, samples=90, features=40, effect=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(samples, features))).add_prefix("g")
    X.index = [f"s{seed}x{row}" for row in range(samples)]
    return X, outcome(kind, effect * (X["g0"] + X["g1"] - X["g2"]), rng)


def outcome(kind, signal, rng):
    """Times are rounded, so that some are tied."""
    if kind == "number":
        return (50 + 10 * (signal + 0.7 * rng.normal(size=len(signal)))).rename("days")
    time, end = rng.exponential(10 * np.exp(-signal)), rng.exponential(25, len(signal))
    return pd.DataFrame(
        {"event": time <= end, "time": np.minimum(time, end).round(1)}, signal.index
    )


def search(kind, **settings):
    return SEARCHES[kind](**QUICK | settings)
