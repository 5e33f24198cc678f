"""An outcome that is the time to an event, with its metrics, Kaplan-Meier curves and Cox fits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize

from ..data.outcome_columns import events_in, numbers_in
from ..utils.arrays import BoolArray, FloatArray, IntArray, read_only
from ..utils.errors import InputError
from .base import Quantity
from .metrics import (
    UNKNOWN,
    Estimate,
    HeldOut,
    Metrics,
    as_table,
    concordance,
    wilson,
    within_subjects,
)
from .numbers import has_thin_stratum, most_even_cut, unexplained
from .regression import Likelihood, cox


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Who is still followed at each of the distinct `times`. `steps` has each sample's position."""

    times: FloatArray
    steps: IntArray
    event: BoolArray
    weights: FloatArray

    @classmethod
    def of(cls, time: FloatArray, event: BoolArray, weights: FloatArray | None = None) -> Self:
        """Make the risk sets of samples that were followed up to these times."""
        times, steps = np.unique(time, return_inverse=True)
        return cls(times, steps, event, np.ones(len(time)) if weights is None else weights)

    def at_risk(self, risk: FloatArray | float = 0.0) -> FloatArray:
        """Return for each time the weighted sum of exp(`risk`) over those still followed."""
        leaving = np.bincount(self.steps, self.weights * np.exp(risk))
        return np.asarray(leaving[::-1].cumsum()[::-1] + 1e-300)

    def hazards(self, risk: FloatArray | float = 0.0) -> FloatArray:
        """Return Breslow's baseline hazard at each time, given the samples' log hazard ratios."""
        return np.asarray(np.bincount(self.steps, self.weights * self.event) / self.at_risk(risk))

    def kaplan_meier(self) -> FloatArray:
        """Return the share that is free of the event after each time."""
        return np.cumprod(1 - self.hazards()).clip(0)

    def martingales(self, risk: FloatArray | float = 0.0) -> FloatArray:
        """Each sample's events, less those expected of it."""
        return np.asarray(self.event - np.exp(risk) * self.hazards(risk).cumsum()[self.steps])

    def cox(
        self, X: FloatArray, ridge: float = 0.0, lasso: float = 0.0, start: FloatArray | None = None
    ) -> FloatArray:
        """The weights of the columns that maximise the partial likelihood, less the penalties."""
        # Each weight is the difference of two positive ones, on which the lasso is smooth.
        X = np.hstack([X, -X])

        def loss(weights: FloatArray) -> tuple[float, FloatArray]:
            risk = X @ weights
            risk = (risk - risk.max()).clip(-600)
            fit = (self.weights * self.event) @ (risk - np.log(self.at_risk(risk))[self.steps])
            slopes = (self.weights * self.martingales(risk)) @ X
            return weights @ (lasso + ridge * weights / 2) - fit, lasso + ridge * weights - slopes

        start = np.zeros(X.shape[1]) if start is None else np.r_[start, -start].clip(0)
        found = minimize(loss, start, jac=True, bounds=Bounds(0), tol=1e-10).x
        return np.asarray(np.subtract(*np.split(found, 2)))


def stepwise(times: FloatArray, levels: FloatArray, at: FloatArray, first: float) -> FloatArray:
    """A curve that is `first` until it steps to each of `levels` at its time."""
    return np.asarray(np.r_[first, levels][np.searchsorted(times, at, "right")])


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
        """The AUC of events by the horizon against later ones, with weights for censoring."""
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

    def in_subgroup(self) -> dict[str, tuple[Estimate, int]]:
        return {"c_index": (self.headline(), self.count(self.event))}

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


FEWEST_IN_A_STRATUM = 6  # A smaller stratum joins another, since it could not fill the folds.
RIDGE = 1.0  # This penalty keeps a Cox fit finite where its columns order the events perfectly.


@dataclass(frozen=True, eq=False)
class Survival(Quantity):
    """An outcome that is the time to an event, which censored samples had not had when last seen.

    A model's one score is the log hazard ratio, which is called the risk.

    Attributes
    ----------
    y
        A structured array with the fields `event` and `time`.
    horizon
        The time at which the AUC and the chance of the event are given.
    middle, names
        The median time of the events, and the names of the strata of the censored samples, of the
        events up to that time, and of the later ones.
    times, hazards
        For a fitted model, the cumulative baseline hazard at each of these times.
    """

    horizon: float
    middle: float
    names: list[str]
    times: FloatArray = field(default_factory=lambda: np.empty(0))
    hazards: FloatArray = field(default_factory=lambda: np.empty(0))

    kind = noun = "survival"
    stratum_noun = "kind of follow-up"
    default_fitness = "cox"
    default_baselines = ("lasso_cox", "best_marker_cox")
    metric, metric_name, chance = "c_index", "concordance", 0.5
    error = "discordance"
    training_metrics = ("c_index",)
    link = (
        "The sum is the risk: the logarithm of the hazard ratio. The chance to be free of the "
        "event at a time is exp(-H x exp(risk)), where H is the last 'cumulative hazard' up to it."
    )
    plain_model, effect = "Cox regression", "hazard ratio"
    directions = ("a later event", "an earlier event")
    plots = ("risk_groups", "horizon_calibration")

    @classmethod
    def of(cls, y: Any, n_samples: int) -> Self:
        y = _records(y, n_samples)
        if not len(times := y["time"][y["event"]]):
            raise InputError("There are no events: every time is censored, so none can be ordered.")
        if _has_no_comparable_pair(y):
            raise InputError(
                f"The outcome is constant: no sample outlasts an event, at time {times[0]:g}."
            )
        middle = most_even_cut(times)
        censored, early = len(y) - len(times), int(np.count_nonzero(times <= middle))
        names = ["censored", "early event", "late event"]
        if has_thin_stratum([censored, early, len(times) - early], FEWEST_IN_A_STRATUM):
            # The late events join whichever neighbour leaves the two strata more even.
            if min(early, len(y) - early) > min(censored, len(times)):
                names[0] = names[2] = "late or no event" if censored else "late event"
            else:
                names[1] = names[2] = "event"
        return cls(y, float(f"{np.quantile(times, 2 / 3):.2g}"), middle, names)

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        outcome = cls(_records({"event": [], "time": []}, 0), **state)
        curve = np.array([outcome.times, outcome.hazards], float)
        is_rising = curve.ndim == 2 and curve.size and (np.diff(curve, prepend=0) >= 0).all()
        if not (
            is_rising and len(outcome.names) == 3 and min(outcome.horizon, outcome.middle) >= 0
        ):
            raise ValueError("its survival curve is unsound")
        return outcome

    def of_new(self, y: Any, n_samples: int) -> Self:
        return replace(self, y=_records(y, n_samples))

    def with_options(self, horizon: Any = None, **options: Any) -> Self:
        super().with_options(**options)
        if horizon is not None and not (isinstance(horizon, Real) and 0 < float(horizon) < np.inf):
            raise InputError(f"horizon is a time above 0, in the outcome's unit, not {horizon!r}.")
        return self if horizon is None else replace(self, horizon=float(horizon))

    def identity(self) -> list[Any]:
        return [self.y["event"].copy(), self.y["time"].copy()]

    def risk_sets(self, weights: FloatArray | None = None) -> RiskSets:
        """Return who is still followed at each time, for Kaplan-Meier curves and Cox fits.

        Parameters
        ----------
        weights
            Each sample's weight, by default 1.
        """
        return RiskSets.of(self.y["time"], self.y["event"], weights)

    def with_baseline(self, risk: FloatArray, weights: FloatArray) -> Self:
        """Return a copy with Breslow's baseline hazard, up to the end of the follow-up.

        Parameters
        ----------
        risk, weights
            Each sample's log hazard ratio, and its weight.
        """
        sets = self.risk_sets(weights)
        hazards = sets.hazards(risk)
        kept = (hazards > 0) | (sets.times == sets.times[-1])
        return replace(self, times=sets.times[kept], hazards=hazards.cumsum()[kept])

    def survival(self, risk: FloatArray, times: FloatArray) -> FloatArray:
        """Return samples x times of the chance to be free of the event, or NaN beyond follow-up.

        Parameters
        ----------
        risk, times
            Each sample's log hazard ratio, and the times to predict for.
        """
        hazards = stepwise(self.times, self.hazards, times, first=0)
        hazards[times > self.times[-1]] = np.nan
        return np.exp(-np.outer(np.exp(risk.clip(max=600)), hazards))

    def concordance(self, risk: FloatArray) -> float:
        """Return Harrell's concordance index of the samples' predicted `risk`."""
        rows = np.arange(len(risk))
        return self.metrics(HeldOut(rows, rows, 0 * rows, risk)).headline().estimate

    def reported(self, scores: FloatArray) -> FloatArray:
        # Tables show the chance of the event by the horizon.
        return 1 - self.survival(scores[:, 0], np.array([self.horizon]))

    def scores_of(self, fitted: Any, X: Any, predictions: FloatArray) -> FloatArray:
        if not hasattr(fitted, "predictor_"):
            return np.full((len(predictions), 1), np.nan)
        own: Survival = replace(fitted.predictor_.outcome, horizon=self.horizon)
        return own.reported(predictions[:, None])

    def score_columns(self, scores: FloatArray, title: str) -> dict[str, FloatArray]:
        return {title.format(f"event by {self.horizon:g}"): scores[:, 0]}

    def truth_columns(self) -> dict[str, NDArray[Any]]:
        return {"time": self.y["time"], "event": self.y["event"]}

    def constants(self) -> list[dict[str, Any]]:
        return [
            {"item": "cumulative hazard", "measured": time, "value": hazard}
            for time, hazard in zip(self.times, self.hazards, strict=True)
        ]

    def rule(self) -> list[tuple[str, str]]:
        return [("Call", "the risk, a log hazard ratio: the higher, the sooner the event")]

    @property
    def strata(self) -> IntArray:
        numbers = np.unique(self.names, return_inverse=True)[1]
        return np.asarray(numbers[self.y["event"] * (1 + (self.y["time"] > self.middle))])

    @property
    def stratum_names(self) -> list[str]:
        return sorted(set(self.names))

    @property
    def case_stratum(self) -> int:
        return self.stratum_names.index(self.names[1])  # the early events

    def lacking(self, rows: IntArray) -> str | None:
        return "no event that a sample outlasts" if _has_no_comparable_pair(self.y[rows]) else None

    def makeup(self) -> dict[str, float]:
        return {"events": self.y["event"].mean()}

    def targets(self) -> FloatArray:
        """Each sample's events less those expected by its time, as in the log-rank test."""
        return self.risk_sets().martingales()[:, None]

    def _regress(self, design: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        return self.risk_sets(weights).cox(design, RIDGE)[:, None], np.zeros(1)

    def _likelihood(self, design: FloatArray, weights: FloatArray) -> Likelihood:
        return cox(design, self.y["time"], self.y["event"], weights)

    def formula(self, sums: list[str], intercepts: FloatArray) -> str:
        risk = f"risk = {intercepts[0]:.7g} {sums[0]}"
        if self.horizon > self.times[-1]:
            return risk
        hazard = stepwise(self.times, self.hazards, np.array(self.horizon), first=0)
        return f"{risk}; p(event by {self.horizon:g}) = 1 - EXP(-{hazard:.6g} * EXP(risk))"

    def metrics(self, held_out: HeldOut) -> SurvivalMetrics:
        y = self.y[held_out.rows]
        return SurvivalMetrics(held_out, y["time"], y["event"], self.horizon)

    def split_errors(self, trials: Iterable[HeldOut]) -> pd.DataFrame:
        # A split without a comparable pair counts as a guess, and so favours no variant.
        errors = [self.metrics(held).error().estimate for held in trials]
        return pd.DataFrame({self.error: errors}).fillna(self.chance)


def _has_no_comparable_pair(y: NDArray[Any]) -> bool:
    first = y["time"][y["event"]].min(initial=np.inf)
    return not np.where(y["event"], y["time"] > first, y["time"] >= first).any()


def _records(y: Any, n_samples: int) -> NDArray[Any]:
    """Return the user's `y` as a checked structured array with `event` and `time`."""
    fields = getattr(getattr(y, "dtype", None), "names", None) or ()
    table = pd.DataFrame(y) if fields or isinstance(y, pd.DataFrame | dict) else pd.DataFrame()
    if len(fields) == 2 and y.dtype[0].kind == "b":  # scikit-survival's form, whatever the names
        table.columns = ["event", "time"]
    if not {"event", "time"} <= set(table):
        raise InputError(
            "For survival, y is a DataFrame or structured array with `event` and `time`. To read "
            "them from a file, name their columns with time= (--time) and event= (--event)."
        )
    records = np.empty(n_samples, [("event", bool), ("time", float)])
    records["time"] = time = numbers_in(table["time"], "The time", n_samples)
    records["event"] = events_in(table["event"], n_samples)
    if (time < 0).any():
        raise InputError(
            f"The time is negative in row {time.argmin()}: {time.min():g}. Times are counted from "
            "the start of each subject's follow-up."
        )
    return read_only(records)
