"""How far each feature goes with a target beyond chance."""

import numpy as np

from evoprot import FloatArray, IntArray, slices

from ..linear.evidence import CONFIRMED_AT, FTest
from ..linear.scaling import weighted_squares
from ..linear.subjects import Subjects

MOST_STEPS = 10


def feature_tests(
    scores: FloatArray, target: FloatArray, groups: IntArray | None
) -> tuple[FTest, FTest]:
    """Of each feature alone, and beside those that stand out by Bonferroni's rule, one by one."""
    size = len(target)
    lengths = np.vecdot(scores, scores).astype(float) + 1e-9
    rest = target.astype(np.float32)
    # Outliers and repeated measures make a correlation less sure than it looks.
    if groups is None:
        squares = weighted_squares(scores, rest**2) - (scores @ rest) ** 2 / size
    else:
        subjects, sizes = Subjects.numbered(groups, groups), np.bincount(groups)
        sums = (
            subjects.average(scores[rows] * rest)[0] * sizes
            for rows in slices(len(scores), size, 64)
        )
        squares = np.concatenate([one.var(1) for one in sums]) * len(sizes)
    unevenness = np.maximum(squares / lengths, 1)
    freedom = max((size if groups is None else min(size, 2 * groups.max())) - 2, 1)

    found, basis, left = [], np.zeros((0, size), np.float32), lengths.copy()
    while True:
        explained = (scores @ rest) ** 2 / np.maximum(left, 1e-3 * lengths)
        ratios = explained / np.maximum(rest @ rest - explained, 1e-4 * size) / unevenness
        found.append(FTest(ratios * (size - 2 - len(basis)), 1, freedom))
        best = ratios.argmax(keepdims=True)
        is_done = len(basis) >= min(MOST_STEPS, size / 5 - 1)
        if is_done or found[-1].p_values(best)[0] * len(scores) > CONFIRMED_AT:
            break
        new = scores[best[0]] - basis @ scores[best[0]] @ basis
        basis = np.vstack([basis, new := new / np.linalg.norm(new)])
        rest, left = rest - new * (new @ rest), left - (scores @ new) ** 2
    beside = found[-1].statistics.copy()
    for step in found[:-1]:
        beside[step.statistics.argmax()] = step.statistics.max()
    return found[0], FTest(beside.clip(0), 1, freedom)
