"""Whether probabilities mean what they say, and what a test is worth at some prevalence."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from ..utils.arrays import BoolArray, FloatArray
from .intervals import Estimate

BINS = 8
RISKS = np.geomspace(0.002, 0.6, 80)


def are_probabilities(scores: FloatArray) -> bool:
    """Whether each row of `scores` is a distribution over the classes."""
    return bool(scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1))


def calibration_curve(chances: FloatArray, hits: BoolArray, weights: FloatArray) -> pd.DataFrame:
    """In bins of equal weight: the mean probability, and the share that it was true of."""
    order = np.argsort(chances, kind="stable")
    share = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    bins = (share * min(BINS, max(len(chances) // 10, 2))).astype(int)
    bins = bins[np.searchsorted(chances[order], chances[order])]  # ties stay together
    parts = {"predicted": weights * chances, "observed": weights * hits, "weight": weights}
    sums = pd.DataFrame(parts).iloc[order].groupby(bins).sum()
    return sums[["predicted", "observed"]].div(sums["weight"], axis=0).reset_index(drop=True)


def calibration_slope(chances: FloatArray, hits: BoolArray, weights: FloatArray) -> float:
    """Of the outcome on the log odds. Under 1 is too sure; NaN if the classes do not overlap."""
    odds = logit(chances.clip(1e-12, 1 - 1e-12))
    if odds[hits].min() >= odds[~hits].max() or odds[hits].max() <= odds[~hits].min():
        return np.nan
    fit = LogisticRegression().fit(odds[:, None], hits, 1e6 * weights)  # so as good as unpenalised
    return float(fit.coef_[0, 0])


def predictive_value(right: Estimate, others_right: Estimate, share: float) -> Estimate:
    """Of a call for a class with this `share`, from how often it and the rest are right."""

    def value(hits: float, rejections: float) -> float:
        called = share * hits + (1 - share) * (1 - rejections)
        return share * hits / called if called else np.nan

    middle = value(right.estimate, others_right.estimate)
    # The two rates are independent, so their doubts add in quadrature.
    below, above = (
        np.hypot(value(own, others_right.estimate) - middle, value(right.estimate, other) - middle)
        for own, other in zip(right[1:], others_right[1:], strict=True)
    )
    return Estimate(middle, max(middle - below, 0.0), min(middle + above, 1.0))


def decision_curve(
    chances: FloatArray, is_case: BoolArray, weights: FloatArray, prevalence: float, prior: float
) -> pd.DataFrame:
    """The net benefit of acting above each risk (Vickers and Elkin, 2006), and of acting on all.

    `prior` is the share of cases that the probabilities assume.
    """
    risks = expit(logit(chances) - logit(prior) + logit(prevalence))
    passed = np.searchsorted(RISKS, risks)  # how many of them each lies above
    counts = (
        np.bincount(passed[side], weights[side], len(RISKS) + 1) for side in (is_case, ~is_case)
    )
    hits, alarms = (side[::-1].cumsum()[-2::-1] / side.sum() for side in counts)
    harm = (1 - prevalence) * RISKS / (1 - RISKS)
    benefits = {"panel": prevalence * hits - harm * alarms, "all": prevalence - harm}
    return pd.DataFrame(benefits, pd.Index(RISKS, name="risk"))
