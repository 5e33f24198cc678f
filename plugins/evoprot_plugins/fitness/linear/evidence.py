"""How sure it is that a marker is one, whatever the kind of outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import fdtrc

from evoprot import BoolArray, FloatArray, IntArray, SearchSpace

CONFIRMED_AT = 0.05


@dataclass(frozen=True, eq=False)
class FTest:
    """For each feature, a sum of squares of `terms` effects over a variance with this `freedom`."""

    statistics: FloatArray
    terms: int
    freedom: float

    def p_values(self, columns: IntArray) -> FloatArray:
        return np.asarray(fdtrc(self.terms, self.freedom, self.statistics[columns] / self.terms))


def q_values(panel: IntArray, tests: Sequence[FTest], space: SearchSpace) -> FloatArray:
    """Benjamini and Hochberg's, among all that the search could choose, by each one's best test."""
    p_values = len(tests) * np.min([test.p_values(space.candidates) for test in tests], axis=0)
    order, count = np.argsort(p_values), len(p_values)
    ordered = np.minimum.accumulate((p_values[order] * count / np.arange(1, count + 1))[::-1])[::-1]
    found = np.ones(space.n_features)
    found[space.candidates[order]] = ordered.clip(max=1)
    return found[panel]


def evidence_columns(q: FloatArray, cancels_noise: BoolArray) -> dict[str, Any]:
    return {
        "evidence": np.where(q <= CONFIRMED_AT, "confirmed", "possible").tolist(),
        "q_value": q,
        "role": np.where(cancels_noise, "cancels noise", "signal").tolist(),
    }
