"""The compiled search for neighbours, and their vote."""

import numpy as np

from evoprot import FloatArray, IntArray, kernel

from .. import standardising
from ..standardising import learn_scaling, standardise

_BLOCK = 16  # samples that share one pass over the training data


@kernel(uses=[standardising])
def tally_fold(
    features: FloatArray,
    columns: IntArray,
    sizes: IntArray,
    y: IntArray,
    train: IntArray,
    test: IntArray,
    neighbors: int,
    divisors: FloatArray,
    tally: FloatArray,
) -> None:
    """Add one fold's true-class shares to `tally[0, panel, class]`, and its hits to `tally[1]`."""
    labels = np.empty(len(train), np.intp)
    for i in range(len(train)):
        labels[i] = y[train[i]]
    for row in range(len(sizes)):
        panel, height = columns[row, : sizes[row]], padded(np.intp(sizes[row]))
        scaling = learn_scaling(features, panel, train)
        known = standardise(features, panel, train, scaling, height)
        asked = standardise(features, panel, test, scaling, height)
        shares = vote(known, labels, asked, neighbors, divisors)
        for i in range(len(test)):
            truth, winner = y[test[i]], 0
            for label in range(len(divisors)):
                if shares[i, label] > shares[i, winner]:
                    winner = label
            tally[0, row, truth] += shares[i, truth]
            tally[1, row, truth] += winner == truth


@kernel()
def padded(n_markers: int | np.intp) -> int:
    """Distances take four markers at a time, which spares memory traffic."""
    return int(n_markers + -n_markers % 4)


@kernel()
def vote(
    known: FloatArray, y: IntArray, asked: FloatArray, neighbors: int, divisors: FloatArray
) -> FloatArray:
    """Asked samples x classes: each class's share of the vote."""
    shares = np.empty((asked.shape[1], len(divisors)))
    distances = np.empty((_BLOCK, len(y)), np.float32)
    nearest = np.empty(neighbors, np.float32)
    for sample in range(len(shares)):
        slot = sample % _BLOCK
        if slot == 0:
            _squared_distances(known, asked, sample, distances)
        radius = _kth_smallest(distances[slot], nearest)
        total = 0.0
        for label in range(len(divisors)):
            votes = 0
            for i in range(len(y)):
                votes += (y[i] == label) & (distances[slot, i] <= radius)
            shares[sample, label] = votes / divisors[label]
            total += shares[sample, label]
        for label in range(len(divisors)):
            shares[sample, label] /= total
    return shares


@kernel()
def _squared_distances(known: FloatArray, asked: FloatArray, first: int, out: FloatArray) -> None:
    """From the asked samples that start at `first`, one for each row of `out`, to all known."""
    for j in range(0, len(known), 4):
        for slot in range(min(len(out), asked.shape[1] - first)):
            s = first + slot
            a, b, c, d = asked[j, s], asked[j + 1, s], asked[j + 2, s], asked[j + 3, s]
            for i in range(known.shape[1]):
                da, db = known[j, i] - a, known[j + 1, i] - b
                dc, dd = known[j + 2, i] - c, known[j + 3, i] - d
                step = (da * da + db * db) + (dc * dc + dd * dd)
                out[slot, i] = out[slot, i] + step if j else step


@kernel()
def _kth_smallest(values: FloatArray, nearest: FloatArray) -> float:
    """The k-th smallest value, where k is the length of the scratch array `nearest`."""
    last = len(nearest) - 1
    for place in range(len(nearest)):
        nearest[place] = np.inf
    for i in range(len(values)):
        value = values[i]
        if value < nearest[last]:
            for place in range(len(nearest)):
                nearest[place], value = min(nearest[place], value), max(nearest[place], value)
    return nearest[last]  # type: ignore[no-any-return]
