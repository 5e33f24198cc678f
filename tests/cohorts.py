"""Small cohorts and quick searches that the tests of several packages share."""

import numpy as np
import pandas as pd

import evoprot


def table(values, **columns):
    X = pd.DataFrame(values).add_prefix("P")
    return X.assign(**columns)


def analysed(data, **options):
    search = evoprot.PanelSearch(
        population_size=60, stop={"name": "generations", "limit": 12}, max_features=5
    )
    search.set_params(**options.pop("search", {}))
    return evoprot.analyse(data, search, **{"cv": 4, "repeats": 1, "baselines": False} | options)


def dataset(X, y, batches=None, **annotations):
    X = table(X) if isinstance(X, np.ndarray) else X
    known = pd.DataFrame(annotations, X.index).astype(str)
    return evoprot.Dataset(
        X, pd.Series(np.where(y, "case", "control"), X.index), batches=batches, annotations=known
    )


def amounts(count, seed, effect=2.0):
    """Protein levels over three decades, of which the first two are higher in cases."""
    rng, y = np.random.default_rng(seed), np.array(["control", "case"] * (count // 2))
    logs = rng.normal(0, 0.4, (count, 60)) + np.linspace(6, 13, 60)
    logs[y == "case", :2] += 0.4 * effect
    ids = [f"s{seed}-{row}" for row in range(count)]
    return pd.DataFrame(np.exp(logs), ids).add_prefix("P"), pd.Series(y, ids)


def quick(**changes):
    settings = {
        "population_size": 40,
        "max_features": 3,
        "stop": {"name": "generations", "limit": 8},
    }
    return evoprot.PanelSearch(**settings | changes)


WEIGHTS = np.array([0.8, -0.5, 0.3])  # of the logarithms to base 2 of P0, P1 and P2
STAGES = ["none", "mild", "moderate", "severe"]  # which are not in the order of the alphabet
SEARCHES = {
    "two classes": evoprot.PanelSearch,
    "three classes": evoprot.PanelSearch,
    "ordered": evoprot.PanelSearch,
    "number": evoprot.PanelRegressor,
    "survival": evoprot.PanelSurvival,
}


def known_truth(kind, count, seed, features=8):
    """Log-normal amounts, and an outcome that follows the plain model with the `WEIGHTS`."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(size=(count, features)) + 0.5 * rng.normal(size=(count, 1))
    X = pd.DataFrame(2 ** (logs + 5), [f"s{seed}-{row}" for row in range(count)]).add_prefix("P")
    sums = logs[:, :3] @ WEIGHTS
    if kind == "number":
        return X, pd.Series(50 + sums + rng.normal(size=count), X.index)
    if kind == "survival":
        time, end = rng.exponential(10 * np.exp(-sums)), rng.uniform(5, 30, count)
        return X, pd.DataFrame({"event": time < end, "time": np.minimum(time, end)}, X.index)
    names = {"two classes": ["control", "case"], "three classes": ["healthy", "a", "b"]}
    names = names.get(kind, STAGES)
    codes = (np.outer(sums, range(len(names))) + rng.gumbel(size=(count, len(names)))).argmax(1)
    y = pd.Series(pd.Categorical.from_codes(codes, names, ordered=True), X.index)
    return X, y if kind == "ordered" else y.astype(str)


def search_for(kind, **changes):
    """A search that can only choose the three true markers."""
    return SEARCHES[kind](include=["P0", "P1", "P2"], max_features=3, **changes)
