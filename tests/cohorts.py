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
