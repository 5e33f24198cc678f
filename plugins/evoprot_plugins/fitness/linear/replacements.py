"""What replacing a marker does to the score: stand-ins, and the markers' roles."""

import numpy as np
from scipy.special import ndtri

from evoprot import Panels, SearchSpace
from evoprot.utils import BoolArray, IntArray

from .moments import Moments
from .separation import Geometry, separations

MAX_STAND_INS = 5  # This many fit in a cell of the table of markers.
# A stand-in must be a like-for-like replacement. It loses at most MAX_LOSS of the score, and
# recovers at least MIN_RECOVERED of what the panel loses without the marker.
MAX_LOSS, MIN_RECOVERED = 0.05, 0.5
# It also correlates with the marker this much, and beyond what chance gives among all the features.
MIN_CORRELATION = 0.5


def stand_ins(
    panel: IntArray, moments: Moments, space: SearchSpace
) -> list[list[tuple[int, float]]]:
    """Return for each marker the correlated columns that can replace it, and the score lost."""
    geometry, candidates, found = moments.geometry, space.candidates, []
    features = geometry.components
    lengths = np.sqrt(np.vecdot(features, features)) + 1e-12
    correlations = (features[panel] @ features.T / lengths / lengths[panel, None])[:, candidates]
    by_chance = -ndtri(0.025 / correlations.size) / max(len(moments.data.units) - 4, 1) ** 0.5
    threshold = max(MIN_CORRELATION, np.tanh(by_chance))
    is_new = ~np.isin(candidates, panel)
    for position, swaps in enumerate(
        moments.neighbour_scores(panel, range(len(panel)), candidates)
    ):
        places = np.flatnonzero((abs(correlations[position]) >= threshold) & is_new)
        columns = candidates[np.sort(places[(-swaps[places]).argsort()[:MAX_STAND_INS]])]
        rows = np.empty((len(columns) + 2, len(panel)), np.int32)
        rows[:, :-1], rows[:, -1] = np.delete(panel, position), [panel[position], -1, *columns]
        score, without, *scores = moments.scores(rows).tolist()
        limit = min(MAX_LOSS * score, (1 - MIN_RECOVERED) * (score - without))
        losses = sorted(zip((score - swapped for swapped in scores), columns.tolist(), strict=True))
        found.append([(column, loss) for loss, column in losses if loss < limit])
    return found


def cancels_noise(panel: IntArray, moments: Moments) -> BoolArray:
    """Return which markers would add most of what they do even with equal class means."""
    geometry, size = moments.geometry, len(panel)
    own = Geometry(*(part if part is geometry.shares else part[panel] for part in geometry))
    places, found = np.arange(size), np.zeros(size, bool)
    full = separations(places[None], own)[0] ** 2
    for position in places:
        no_effect = own._replace(means=own.means * (places != position)[:, None])
        rows = Panels.of([others := places[places != position], [*others, position]]).columns
        without, with_no_effect = separations(rows, no_effect) ** 2
        found[position] = with_no_effect - without > (full - without) / 2 + 1e-6 * full
    return found
