from itertools import combinations

import numpy as np
import pytest

from evoprot import TrainingData
from evoprot_plugins.fitness.linear import Linear
from evoprot_plugins.fitness.linear.separation import Pool, neighbour_scores, separations
from tests.plugins.fitness.linear.helpers import (
    cohort,
    naive_covariance,
    prepared,
    scores_of,
)


def naive_score(panel, moments):
    precision = np.linalg.inv(naive_covariance(panel, moments))
    gaps = [first - second for first, second in combinations(moments.geometry.means[panel].T, 2)]
    bound = np.mean([(1 + gap @ precision @ gap / 32) ** -4 for gap in gaps])
    return np.sqrt(32 * (bound**-0.25 - 1))


def naive_swaps(panel, columns, geometry):
    """Markers x columns: the score of each swap, or 0 for a column that the panel has."""
    scores = np.zeros((len(panel), len(columns)))
    for slot, place in np.ndindex(scores.shape):
        if columns[place] not in panel:
            swapped = [*np.delete(panel, slot), columns[place]]
            scores[slot, place] = separations(np.array([swapped]), geometry)[0]
    return scores


@pytest.mark.parametrize(("n_samples", "n_classes"), [(40, 2), (60, 5), (600, 3)])
def test_the_kernel_matches_the_formula_whatever_came_before(n_samples, n_classes):
    moments = Linear().prepare(TrainingData(*cohort(n_samples, 300, n_classes)))
    panels = [[0], [0, 1, 7], [0, 1, 7], [0, 1], [0, 1, 9, 11], [0, 2, 9], list(range(100))]
    together = scores_of(panels, moments)
    np.testing.assert_allclose(
        together, [naive_score(panel, moments) for panel in panels], rtol=1e-4
    )
    assert together.tolist() == [scores_of([panel], moments)[0] for panel in panels]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("panel", [[0], [7, 0, 59, 3]])
def test_all_swaps_at_once_score_as_each_alone(n_classes, panel):
    geometry, columns = prepared(n_classes).geometry, np.arange(50)
    pool = Pool.of(geometry, columns, len(panel))
    neighbour_scores(np.array([5]), range(1), geometry, pool)  # This leaves its cache too full.
    scores = neighbour_scores(np.array(panel), range(len(panel)), geometry, pool)
    is_new = ~np.isin(columns, panel)
    expected = naive_swaps(panel, columns, geometry)
    np.testing.assert_allclose(scores[:, is_new], expected[:, is_new], rtol=1e-3, atol=5e-3)
