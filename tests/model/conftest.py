import numpy as np
import pandas as pd
import pytest

import evoprot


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


@pytest.fixture(scope="session")
def model():
    return quick().fit(*amounts(80, 0))


@pytest.fixture
def new():
    return amounts(60, 1)
