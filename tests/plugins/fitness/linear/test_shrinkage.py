import numpy as np
import pytest

from evoprot_plugins.fitness.linear.shrinkage import common_shrinkage_factor, shrinkage_factors


def test_shrunken_effects_are_right_on_average_even_among_the_largest():
    rng = np.random.default_rng(0)
    true = rng.normal(0, 2, 50_000) * (rng.random(50_000) < 0.05)
    observed = true + rng.normal(size=50_000)
    top, believed = np.argsort(observed)[-500:], observed * shrinkage_factors(observed**2, 1, 1000)
    assert observed[top].mean() > 1.4 * true[top].mean()
    assert believed[top].mean() == pytest.approx(true[top].mean(), rel=0.08)
    assert common_shrinkage_factor(rng.normal(size=100) ** 2, 1, 1000) < 0.1
    assert common_shrinkage_factor(rng.normal(0, 3, 100) ** 2, 1, 1000) == pytest.approx(
        8 / 9, abs=0.05
    )
