import numpy as np
import pytest

import evoprot


@pytest.fixture
def quick():
    """A search that takes a few milliseconds."""
    search = evoprot.PanelSearch(population_size=30, max_features=3)
    return search.set_params(stop__generations__limit=4)


@pytest.fixture
def replicated():
    """Noise from 24 donors with three close replicates each: X, y and the donors."""
    rng = np.random.default_rng(0)
    donors = rng.permutation(np.arange(24).repeat(3))
    X = rng.normal(size=(24, 12))[donors] + 0.05 * rng.normal(size=(72, 12))
    return X, donors % 2, donors
