"""How well risks ordered the times to an event. Every subject weighs alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..utils.arrays import BoolArray, FloatArray, IntArray
from .base import Metrics
from .concordance import concordance, within_subjects
from .hazards import RiskSets, stepwise
from .intervals import UNKNOWN, Estimate, as_table, wilson
from .number_metrics import unexplained

# Folds with fewer samples than this hold too few pairs, so pairs are taken across them.
FEWEST_IN_A_FOLD = 5
GROUPS = ("low risk", "middle risk", "high risk")


@dataclass(frozen=True, eq=False)
class SurvivalMetrics(Metrics):
    """`held` predicts risks, and its score is the chance of the event by the `horizon`, or NaN."""

    time: FloatArray
    event: BoolArray
    horizon: float

    @cached_property
    def blocks(self) -> IntArray:
        """Each fold's model has a scale of its own, so only its own risks are compared."""
        folds = self.held.folds
        if folds is None or len(folds) < FEWEST_IN_A_FOLD * len(np.unique(folds)):
            return self.held.repeats
        return folds

    def headline(self) -> Estimate:
        """Harrell's concordance."""
        found = concordance(self.held, self.time, self.event, self.held.predicted, self.blocks)
        return self.held.with_learning_gain(found)

    def auc(self) -> Estimate:
        """Events by the horizon against those who outlast it, weighed up for the censored."""
        sets = RiskSets.of(self.time, ~self.event, self.weights)
        followed = np.r_[1, sets.kaplan_meier()][sets.steps]
        is_case, is_control = self.event & (self.time <= self.horizon), self.time > self.horizon
        weights = np.where(is_case, 1 / followed, is_control)
        found = concordance(
            self.held, 1.0 * is_control, is_case, self.held.predicted, self.blocks, weights
        )
        return self.held.with_learning_gain(found, "auc")

    def adjusted_for(self, design: FloatArray) -> Estimate:
        """Pairs are taken within the categories, which are the design's first columns."""
        alike = self.blocks * design.shape[1] + (design == 1).argmax(axis=1)
        risk = unexplained(self.held.predicted, design)
        return self.held.with_learning_gain(
            concordance(self.held, self.time, self.event, risk, alike)
        )

    def within_subjects(self) -> Estimate:
        return within_subjects(self.held, self.time, self.event, self.held.predicted)

    def secondary(self) -> dict[str, float]:
        return {"auc": self.auc().estimate}

    def summary(self) -> pd.DataFrame:
        return as_table({"c_index": self.headline(), "auc": self.auc()})

    def details(self) -> dict[str, Any]:
        """The groups are the thirds of the risk within each fold."""
        risks = pd.Series(self.held.predicted).groupby(self.blocks)
        thirds = ((risks.rank() - 0.5) / risks.transform("size") * len(GROUPS)).to_numpy(int)
        curves, calibration = {}, {}
        for third in np.unique(thirds):
            own, name = thirds == third, GROUPS[third]
            sets = RiskSets.of(self.time[own], self.event[own], self.weights[own])
            curve = {"survival": sets.kaplan_meier(), "at_risk": sets.at_risk()}
            curves[name] = pd.DataFrame(curve, pd.Index(sets.times, name="time"))
            chance = np.average(self.held.scores[own, 0], weights=sets.weights)
            calibration[name] = chance, *self._observed(sets)
        table = pd.DataFrame(calibration, ["predicted", "observed", "low", "high"]).T.dropna()
        return {
            "horizon": self.horizon,
            "risk_groups": pd.concat(curves, names=["group"]),
            "horizon_calibration": table if len(table) else None,
        }

    def _observed(self, sets: RiskSets) -> Estimate:
        """The share with the event by the horizon, among those whose state then is known."""
        if self.horizon > self.time.max():
            return UNKNOWN
        free = stepwise(sets.times, sets.kaplan_meier(), np.array(self.horizon), first=1)
        is_known = sets.event | (sets.times[sets.steps] >= self.horizon)
        return wilson(1 - float(free), max(float(sets.weights @ is_known), 1))

    def describe(self) -> list[tuple[str, str]]:
        auc = self.auc()
        found = "needs events by then, and samples followed longer" if np.isnan(auc[0]) else auc
        return [
            ("Concordance", str(self.headline())),
            (f"AUC at {self.horizon:g}", str(found)),
            ("Events", f"in {len(np.unique(self.held.subjects[self.event])):,} subjects"),
        ]

    def method(self) -> str:
        return (
            "Concordance is Harrell's, over pairs that one model scored. The AUC sets events up to "
            f"time {self.horizon:g} against later ones, with inverse probability of censoring "
            "weights. Intervals are Wilson's at 95%, at the effective size of the subjects' "
            f"jackknife.{self.held.method()}"
        )
