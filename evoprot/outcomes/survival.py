"""An outcome that is the time to an event, which some samples had not had when last seen."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..utils.arrays import FloatArray, IntArray, read_only
from ..utils.errors import InputError
from .base import HeldOut
from .events import events_in
from .hazards import RiskSets, stepwise
from .quantity import Quantity, numbers_in
from .survival_metrics import SurvivalMetrics

FEWEST_IN_A_STRATUM = 6
RIDGE = 1.0  # on a few standardised columns, which may order the events perfectly


@dataclass(frozen=True, eq=False)
class Survival(Quantity):
    """`y` has the fields `event` and `time`. A model's one score is the log hazard ratio, or risk.

    `names` are the strata of censored samples, of events up to the time `middle`, and of later
    ones. A predictor's outcome also has the cumulative `hazards` of a risk of 0 at its `times`.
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
    plots = ("risk_groups", "horizon_calibration")

    @classmethod
    def of(cls, y: Any, n_samples: int) -> Self:
        y = _records(y, n_samples)
        if not len(times := y["time"][y["event"]]):
            raise InputError("There are no events: every time is censored, so none can be ordered.")
        if _is_level(y):
            raise InputError(
                f"The outcome is constant: no sample outlasts an event, at time {times[0]:g}."
            )
        middle = float(np.quantile(times, 0.5, method="lower"))
        censored, late = len(y) - len(times), np.count_nonzero(times > middle)
        names = ["censored", "early event", "late event"]
        if censored < FEWEST_IN_A_STRATUM and late:
            names[0] = names[2] = "late or no event" if censored else "late event"
        elif late < FEWEST_IN_A_STRATUM:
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
        return RiskSets.of(self.y["time"], self.y["event"], weights)

    def with_baseline(self, risk: FloatArray, weights: FloatArray) -> Self:
        """With Breslow's estimate from its samples' risks, up to the end of their follow-up."""
        sets = self.risk_sets(weights)
        hazards = sets.hazards(risk)
        kept = (hazards > 0) | (sets.times == sets.times[-1])
        return replace(self, times=sets.times[kept], hazards=hazards.cumsum()[kept])

    def survival(self, risk: FloatArray, times: FloatArray) -> FloatArray:
        """Samples x times: the chance to be free of the event. NaN beyond the follow-up."""
        hazards = stepwise(self.times, self.hazards, times, first=0)
        hazards[times > self.times[-1]] = np.nan
        return np.exp(-np.outer(np.exp(risk.clip(max=600)), hazards))

    def concordance(self, risk: FloatArray) -> float:
        rows = np.arange(len(risk))
        return self.metrics(HeldOut(rows, rows, 0 * rows, risk)).headline().estimate

    def reported(self, scores: FloatArray) -> FloatArray:
        """The chance of the event by the horizon."""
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
        return "no event that a sample outlasts" if _is_level(self.y[rows]) else None

    def targets(self) -> FloatArray:
        """Each sample's events less those expected by its time, as in the log-rank test."""
        return self.risk_sets().martingales()[:, None]

    def _regress(self, design: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        return self.risk_sets(weights).cox(design, RIDGE)[:, None], np.zeros(1)

    def metrics(self, held_out: HeldOut) -> SurvivalMetrics:
        y = self.y[held_out.rows]
        return SurvivalMetrics(held_out, y["time"], y["event"], self.horizon)

    def split_errors(self, trials: Iterable[HeldOut]) -> pd.DataFrame:
        """A split without a comparable pair favours no variant."""
        errors = [self.metrics(one).error().estimate for one in trials]
        return pd.DataFrame({self.error: errors}).fillna(self.chance)


def _is_level(y: NDArray[Any]) -> bool:
    first = y["time"][y["event"]].min(initial=np.inf)
    return not np.where(y["event"], y["time"] > first, y["time"] >= first).any()


def _records(y: Any, n_samples: int) -> NDArray[Any]:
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
