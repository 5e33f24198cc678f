"""How often pairs of samples are put in the right order, in n log n steps."""

import numpy as np

from ..utils.arrays import BoolArray, FloatArray, IntArray
from ..utils.compiling import kernel
from .base import HeldOut, subject_weights
from .intervals import UNKNOWN, Estimate, wilson


def pair_counts(
    time: FloatArray, event: BoolArray, risk: FloatArray, weights: FloatArray, blocks: IntArray
) -> tuple[FloatArray, FloatArray]:
    """For each sample, the weight of its concordant pairs and of all its comparable ones.

    A pair lies within one block, and is comparable if one of it had an event that the other
    outlasted, or at which it was censored. Equal risks count half.
    """
    steps = 2 * _ranks(time) + ~event
    as_first = _against_later(steps, risk, weights, blocks) * event
    as_second = _against_later(-steps, -risk, weights * event, blocks)
    concordant, comparable = weights * (as_first + as_second)
    return concordant, comparable


def concordance(
    held: HeldOut,
    time: FloatArray,
    event: BoolArray,
    risk: FloatArray,
    blocks: IntArray,
    weights: FloatArray | float = 1.0,
) -> Estimate:
    """Harrell's index, with Wilson's interval at the size that the subjects' jackknife gives.

    Each array has a value for each entry of `held`. Pairs are taken within `blocks`, and each
    counts by the product of its `weights`. The result is NaN if no pair is comparable.
    """
    counts = pair_counts(time, event, risk, weights * subject_weights(held.subjects), blocks)
    concordant, comparable = (np.bincount(held.subjects, count) for count in counts)
    if not comparable.sum() > 0:
        return UNKNOWN
    index = float(np.clip(concordant.sum() / comparable.sum(), 0, 1))
    variance = np.square(2 * (concordant - index * comparable) / comparable.sum()).sum()
    # Few subjects may agree by luck. They count for no more than they would under guessing.
    most = min(3 * len(np.unique(held.subjects[event])), 2.25 * np.count_nonzero(comparable))
    size = 1 / max(variance / (index * (1 - index) + 1e-12), 1 / most)
    return wilson(index, held.effective_sample_fraction * size)


def within_subjects(
    held: HeldOut, time: FloatArray, event: BoolArray, risk: FloatArray
) -> Estimate:
    """How often the `risk` puts two samples of one subject in the order of their times."""
    blocks = held.subjects * (held.repeats.max() + 1) + held.repeats
    counts = pair_counts(time, event, risk, np.ones(len(risk)), blocks)
    concordant, comparable = (np.bincount(held.subjects, count) for count in counts)
    return mean_share(held, concordant[comparable > 0] / comparable[comparable > 0])


def mean_share(held: HeldOut, shares: FloatArray) -> Estimate:
    """The mean of each subject's share of concordant pairs, with its interval."""
    if not len(shares):
        return UNKNOWN
    size = held.effective_sample_fraction * len(shares)
    return held.with_learning_gain(wilson(float(shares.mean()), size))


def _ranks(values: FloatArray | IntArray) -> IntArray:
    return np.unique(values, return_inverse=True)[1]


def _against_later(
    steps: IntArray, risk: FloatArray, weights: FloatArray, blocks: IntArray
) -> FloatArray:
    """Of the samples at later steps, the weight of those with a lower risk, and of all."""
    blocks = _ranks(blocks)
    # Later blocks rank higher, so that their samples never count as lower.
    levels = _ranks(blocks * len(risk) + _ranks(risk))
    return _sweep(np.lexsort((steps, blocks))[::-1].copy(), steps, levels, weights, blocks)


@kernel()
def _sweep(
    order: IntArray, steps: IntArray, levels: IntArray, weights: FloatArray, blocks: IntArray
) -> FloatArray:
    """From the last step back, with the weight passed so far in a Fenwick tree by level."""
    found, tree = np.zeros((2, len(order))), np.zeros(len(order) + 1)
    at_level, total, added = np.zeros(len(order)), 0.0, 0
    for position, row in enumerate(order):
        previous = order[added]
        if blocks[row] != blocks[previous]:
            total, added = 0.0, position
        elif steps[row] != steps[previous]:
            for passed in order[added:position]:
                total += weights[passed]
                at_level[levels[passed]] += weights[passed]
                node = levels[passed] + 1
                while node < len(tree):
                    tree[node] += weights[passed]
                    node += node & -node
            added = position
        node = levels[row]
        found[0, row], found[1, row] = at_level[node] / 2, total
        while node > 0:
            found[0, row] += tree[node]
            node -= node & -node
    return found
