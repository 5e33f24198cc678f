"""Survival of the best."""

from dataclasses import field
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from evoprot import Context, FloatArray, IntArray, Population, Selection

from .tournament import Tournament


class Elitism(Selection):
    """The best `k` of parents and offspring survive; `scheme` picks the parents and the rest.

    With `k=None` all survivors are chosen so: merge, sort, truncate. With `distinct`, copies of a
    panel rank behind all other panels. The survivors keep their order, the old before the young.
    """

    k: Annotated[int, Field(ge=0)] | None = None
    scheme: Selection = field(default_factory=Tournament)
    distinct: bool = True

    def select(self, merit: FloatArray, count: int, context: Context) -> Any:
        return self.scheme.select(merit, count, context.within("scheme"))

    def survive(self, candidates: Population, count: int, context: Context) -> IntArray:
        ranking: IntArray = np.argsort(-candidates.merit, kind="stable")
        if self.distinct:
            ranking = copies_last(ranking, candidates)
        if self.k is None or self.k >= count:
            return np.sort(ranking[:count])
        elite = ranking[: self.k]
        others = np.asarray(self.scheme.survive(candidates, count, context.within("scheme")))
        others = others[np.argsort(-candidates.merit[others], kind="stable")]
        return np.sort(np.resize(np.concatenate([elite, others[~np.isin(others, elite)]]), count))


def copies_last(ranking: IntArray, population: Population) -> IntArray:
    """The ranking with repeated panels moved back, to just before the failed ones."""
    is_first = np.zeros(len(ranking), bool)
    is_first[np.unique(population.keys[ranking], return_index=True)[1]] = True
    is_first &= population.merit[ranking] > -np.inf
    return np.concatenate([ranking[is_first], ranking[~is_first]])
