"""Ratios of two markers as features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evoprot import Count, Fitness, FloatArray, InputError, IntArray, SearchSpace, TrainingData

from .mz_list import MzList

WIDEST = 1e6  # a zero or a negative value counts as this many times less than its partner
MOSTLY = 0.8  # of a column's measured values must be positive
VALUES_AT_MOST = 50_000_000  # in the table of all ratios


class Ratios(MzList):
    """A list of log ratios of two columns, which a sample's overall level does not change.

    Both columns count towards `max_features`. The search is among up to `pairs` ratios: all, if
    there are no more, and otherwise drawn so as to favour columns that the default fitness finds
    promising in the training rows. Set `logged` if X holds logarithms: ratios are then differences.
    """

    pairs: Count = 20_000
    logged: bool = False

    def sources(self, space: SearchSpace, data: TrainingData) -> IntArray:
        usable = space.allowed.copy()
        if not self.logged:
            usable &= (data.X > 0).sum(axis=0) >= MOSTLY * (~np.isnan(data.X)).sum(axis=0)
        if len(columns := np.flatnonzero(usable)) < 2:
            raise InputError(
                "Ratios need at least two columns of positive values. If X holds logarithms, "
                "set logged=True on the encoding."
            )
        count = min(self.pairs, max(VALUES_AT_MOST // len(data.X), len(columns)))
        if len(columns) * (len(columns) - 1) // 2 <= count:
            return np.asarray(columns[np.transpose(np.triu_indices(len(columns), 1))])
        rng = data.rng()
        drawn = rng.choice(columns, (count, 2), p=self._chances(data, columns))
        included = [(one, rng.choice(columns[columns != one])) for one in space.include]
        pairs = np.unique(np.sort([*included, *drawn] if included else drawn, axis=1), axis=0)
        return np.asarray(pairs[pairs[:, 0] != pairs[:, 1]])

    def derive(self, values: FloatArray) -> FloatArray:
        top, bottom = values[:, :, 0], values[:, :, 1]
        if self.logged:
            return np.asarray(top - bottom)
        least = np.maximum(np.maximum(top, bottom) / WIDEST, np.finfo(values.dtype).tiny)
        return np.asarray(np.log(np.maximum(top, least) / np.maximum(bottom, least)))

    @property
    def ignores_level(self) -> bool:
        return not self.logged

    @property
    def formula(self) -> str:
        if self.logged:
            return "the first less the second"
        return (
            "the natural logarithm of the first over the second, where neither counts as less "
            f"than 1/{WIDEST:,.0f} of the other. If neither is positive, it is 0"
        )

    def feature_name(self, sources: Sequence[str]) -> str:
        return " / ".join(sources)

    def _chances(self, data: TrainingData, columns: IntArray) -> FloatArray | None:
        """Judged with each sample's level taken out, so that it does not steer the choice."""
        logs = data.X[:, columns]
        if not self.logged:
            logs = np.log(np.where(logs > 0, logs, np.nan))
        measured = np.maximum((~np.isnan(logs)).sum(axis=1, keepdims=True), 1)
        logs = logs - (np.nansum(logs, axis=1, keepdims=True) / measured).astype(logs.dtype)
        judge = Fitness.resolve(data.outcome.default_fitness)
        weights = judge.proposal(judge.prepare(replace(data, X=logs, names=None)))
        return None if weights is None else weights.astype(float) / weights.sum(dtype=float)
