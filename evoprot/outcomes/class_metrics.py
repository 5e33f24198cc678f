"""How well classes were predicted. Every subject weighs alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from ..utils.arrays import BoolArray, FloatArray, IntArray
from .metrics import (
    UNKNOWN,
    Estimate,
    Metrics,
    area_interval,
    as_table,
    mean_interval,
    mean_share,
    subject_weights,
    threshold_interval,
    wilson,
)

Curve = tuple[FloatArray, FloatArray]  # 1 - specificity, sensitivity
# An adjusted estimate needs this many subjects in each class that could as well be of another.
LEAST_OVERLAP = 1.5
ROC_GRID = np.linspace(0, 1, 201)


@dataclass(frozen=True, eq=False)
class ClassMetrics(Metrics):
    """The metrics of predicted classes.

    Attributes
    ----------
    truth, labels
        The number of each entry's true class, and the name of each class.
    positive
        The number of the class that sensitivity refers to. If None, each class is positive in turn.
    fixed_specificity, prevalence
        The specificity at which a sensitivity is given, and the prevalence for predictive values.
    """

    truth: IntArray
    labels: list[Any]
    positive: int | None
    fixed_specificity: float
    prevalence: float | None = None
    _curves: dict[int, list[Curve]] = field(default_factory=dict, init=False, repr=False)

    def rate(self, hits: BoolArray, among: BoolArray) -> tuple[float, float]:
        """Return the mean over subjects of their share of hits, and the effective sample size."""
        weights = subject_weights(self.held.subjects[among])
        return float(np.average(hits[among], weights=weights)), self._size(among)

    @cached_property
    def weights(self) -> FloatArray:
        """A subject counts once in each of its classes."""
        return subject_weights(self.held.subjects * len(self.labels) + self.truth)

    @property
    def balanced_weights(self) -> FloatArray:
        """The `weights`, scaled so that every class has the same total."""
        return np.asarray(self.weights * self.tally[1].mean() / self.tally[1][self.truth])

    @cached_property
    def confusion(self) -> FloatArray:
        """True x predicted classes, in subjects."""
        count = len(self.labels)
        cells = np.bincount(self.truth * count + self.held.predicted, self.weights, count**2)
        return np.asarray(cells, float).reshape(count, count)

    @property
    def tally(self) -> tuple[FloatArray, FloatArray]:
        """For each class, the subjects that were right, and those that were tested."""
        return self.confusion.diagonal(), self.confusion.sum(axis=1)

    def headline(self) -> Estimate:
        return self.balanced_accuracy()

    def balanced_accuracy(self) -> Estimate:
        """The mean over the classes of the share that was predicted rightly."""
        right, tested = self.tally
        # A subject with samples in several classes is still one subject.
        sizes = tested / tested.sum() * self._size(self.truth >= 0)
        return self.held.with_learning_gain(mean_interval(right / tested, sizes))

    def accuracy(self) -> Estimate:
        """The share of the subjects that were predicted rightly."""
        found = wilson(*self.rate(self.held.predicted == self.truth, self.truth >= 0))
        return self.held.with_learning_gain(found, "accuracy")

    def sensitivity(self, positive: int) -> Estimate:
        """The share of the class `positive` that was called so, as for a fixed model."""
        return wilson(*self.rate(self.held.predicted == positive, self.truth == positive))

    def specificity(self, positive: int) -> Estimate:
        """The share of the other classes that was not called `positive`, as for a fixed model."""
        return wilson(*self.rate(self.held.predicted != positive, self.truth != positive))

    def curves(self, positive: int) -> list[Curve]:
        """The ROC curve of each repeat, whose folds are pooled: a small one may hold one class."""
        if positive in self._curves:
            return self._curves[positive]
        held, is_case = self.held, self.truth == positive
        parts = [held.repeats == repeat for repeat in np.unique(held.repeats)]
        parts = [part for part in parts if 0 < is_case[part].mean() < 1] or [held.repeats >= 0]
        curves = [
            _curve(held.scores[part, positive], is_case[part], held.subjects[part])
            for part in parts
        ]
        return self._curves.setdefault(positive, curves)

    def auc(self, labels: Iterable[int]) -> float:
        """The mean area under the ROC curves of these classes."""
        areas = [
            np.mean([np.trapezoid(hits, alarms) for alarms, hits in self.curves(label)])
            for label in labels
        ]
        return min(float(np.mean(areas)), 1.0)

    def ranking(self, positive: int) -> tuple[Estimate, Estimate]:
        """The AUC, and the sensitivity at the fixed specificity."""
        curves, is_case = self.curves(positive), self.truth == positive
        sizes = self._size(is_case), self._size(~is_case)
        return area_interval(self.auc([positive]), *sizes), threshold_interval(
            lambda alarms: float(mean_curve(curves, alarms)), 1 - self.fixed_specificity, *sizes
        )

    def adjusted_for(self, design: FloatArray) -> Estimate:
        """The balanced accuracy with overlap weights (Li and Li, 2019).

        Each sample weighs by how easily it could be of another class, given its row of `design`.
        """
        held, count, weights = self.held, len(self.labels), self.weights
        # Heavy weights make the penalty light, without the `C` that scikit-learn is dropping.
        heavy = 30 * self.balanced_weights
        fit = LogisticRegression(solver="newton-cholesky").fit(design, self.truth, heavy)
        probabilities = fit.predict_proba(design).clip(1e-9)
        weights = (
            weights
            / probabilities[np.arange(len(weights)), self.truth]
            / (1 / probabilities).sum(axis=1)
        )
        totals = np.bincount(self.truth, weights)
        if totals.min() < LEAST_OVERLAP:
            return UNKNOWN
        rates = np.bincount(self.truth, weights * (held.predicted == self.truth)) / totals
        squares = [
            np.square(np.bincount(held.subjects, weights * (self.truth == label))).sum()
            for label in range(count)
        ]
        sizes = held.effective_sample_fraction * totals**2 / squares
        return held.with_learning_gain(mean_interval(rates, sizes))

    def within_subjects(self) -> Estimate:
        held = self.held
        subjects = np.unique(held.subjects, return_inverse=True)[1]
        blocks, count = subjects * (held.repeats.max() + 1) + held.repeats, subjects.max() + 1
        right, pairs = np.zeros(count), np.zeros(count)
        for label, other in combinations(range(len(self.labels)), 2):
            # Mann and Whitney's count: a sample's rank, less that among its own class.
            rows = np.flatnonzero((self.truth == label) | (self.truth == other))
            leads = pd.Series(held.scores[rows, label] - held.scores[rows, other])
            is_label = self.truth[rows] == label
            both, own = leads.groupby(blocks[rows]), leads.groupby(2 * blocks[rows] + is_label)
            right += np.bincount(subjects[rows], is_label * (both.rank() - own.rank()), count)
            rivals = both.transform("size") - own.transform("size")
            pairs += np.bincount(subjects[rows], is_label * rivals, count)
        by_subject = right[pairs > 0] / pairs[pairs > 0]
        return mean_share(held, by_subject)

    def secondary(self) -> dict[str, float]:
        return {"auc": self.auc(self._positives)}

    def statistic(self) -> tuple[float, float]:
        """Balanced accuracy, and the AUC to break its many ties in a small cohort."""
        return round(self.headline().estimate, 9), round(self.auc(range(len(self.labels))), 9)

    def summary(self) -> pd.DataFrame:
        each = [
            (self.sensitivity(label), self.specificity(label), *self.ranking(label))
            for label in self._positives
        ]
        rows = {"balanced_accuracy": self.balanced_accuracy(), "accuracy": self.accuracy()}
        names = ("sensitivity", "specificity", "auc", "sensitivity_at_specificity")
        for name, values in zip(names, np.mean(each, axis=0), strict=True):
            rows[name] = self.held.with_learning_gain(Estimate(*values), name)
        if self.positive is None:
            rows["sensitivity"] = rows["balanced_accuracy"]
        elif self.prevalence is not None:
            cases, controls = rows["sensitivity"], rows["specificity"]
            rows["ppv"] = predictive_value(cases, controls, self.prevalence)
            rows["npv"] = predictive_value(controls, cases, 1 - self.prevalence)
        return as_table(rows)

    def in_subgroup(self) -> dict[str, tuple[Estimate, int]]:
        """A group of cases alone has a sensitivity, and one of controls a specificity."""
        found, sizes = {}, [self.count(self.truth == label) for label in range(len(self.labels))]
        gain, case = self.held.with_learning_gain, self.positive
        if case is None and not all(sizes):
            found["accuracy"] = self.accuracy(), self.count()
        if case is not None and sizes[case]:
            found["sensitivity"] = gain(self.sensitivity(case)), sizes[case]
        if case is not None and (controls := self.count(self.truth != case)):
            found["specificity"] = gain(self.specificity(case)), controls
            if sizes[case]:
                found["auc"] = gain(self.ranking(case)[0]), min(sizes[case], controls)
        if all(sizes):
            found["balanced_accuracy"] = self.balanced_accuracy(), min(sizes)
        return found

    def details(self) -> dict[str, Any]:
        axes = (pd.Index(self.labels, name=name) for name in ("truth", "predicted"))
        roc = {
            self.labels[label]: mean_curve(self.curves(label), ROC_GRID)
            for label in self._positives
        }
        return {
            "classes": self.labels,
            "positive": None if self.positive is None else self.labels[self.positive],
            "fixed_specificity": self.fixed_specificity,
            "confusion": pd.DataFrame(self.confusion, *axes),
            "roc": pd.DataFrame(roc, pd.Index(ROC_GRID, name="1 - specificity")),
            "prevalence": self.prevalence,
            **self._of_probabilities(),
        }

    def _of_probabilities(self) -> dict[str, Any]:
        """Judge the probabilities in a population that has the class shares which they assume."""
        found: dict[str, Any] = dict.fromkeys(
            ("calibration", "calibration_slope", "decision_curve")
        )
        scores, own, count = self.held.scores, self.held.assumed_shares, len(self.labels)
        own = np.full((1, count), 1 / count) if own is None else own
        if not are_probabilities(scores) or np.isnan(own).any():
            return found
        # The folds' models may assume different shares. Bayes' rule moves all to the mean ones.
        shares = own.mean(axis=0)
        if np.ptp(own, axis=0).any():
            scores = scores * shares / own
            scores /= scores.sum(axis=1, keepdims=True)
        pooled = (
            np.concatenate([scores[:, label] for label in self._positives]),
            np.concatenate([self.truth == label for label in self._positives]),
            np.tile(self.balanced_weights * count * shares[self.truth], len(self._positives)),
        )
        found |= {
            "calibration": calibration_curve(*pooled),
            "calibration_slope": calibration_slope(*pooled),
        }
        if self.prevalence is not None:
            found["decision_curve"] = decision_curve(
                *pooled, self.prevalence, shares[self.positive]
            )
        return found

    def describe(self) -> list[tuple[str, str]]:
        headings = {
            "auc": "AUC",
            "c_index": "Concordance",
            "ppv": f"PPV at {100 * (self.prevalence or 0):g}% prev.",
            "npv": f"NPV at {100 * (self.prevalence or 0):g}% prev.",
            "sensitivity_at_specificity": f"Sens. at {100 * self.fixed_specificity:g}% spec.",
        }
        lines = [
            (headings.get(name, name.replace("_", " ").capitalize()), str(Estimate(*row)))
            for name, *row in self.summary().itertuples()
        ]
        case = "each in turn" if self.positive is None else repr(str(self.labels[self.positive]))
        return [*lines, ("Positive class", case)]

    def method(self) -> str:
        positive = "Each class was the positive one in turn."
        if self.positive is not None:
            positive = f"The positive class was {self.labels[self.positive]}."
        intervals = "Intervals are Wilson's at 95%, with the subject as the unit."
        return f"{intervals}{self.held.method()} {positive}"

    @property
    def _positives(self) -> Sequence[int]:
        return range(len(self.labels)) if self.positive is None else [self.positive]

    def _size(self, among: BoolArray) -> float:
        """How many independent subjects these entries count for."""
        return self.held.effective_sample_fraction * self.count(among)


def mean_curve(curves: Sequence[Curve], alarms: FloatArray | float) -> FloatArray:
    """The mean sensitivity at these rates of false alarms; on a vertical step, its top."""
    return np.asarray(np.mean([np.interp(alarms + 1e-12, *curve) for curve in curves], axis=0))


def _curve(scores: FloatArray, is_case: BoolArray, subjects: IntArray) -> Curve:
    """Return the ROC curve, in which each subject counts once in each of its classes."""
    weights = subject_weights(2 * subjects + is_case)
    _, level = np.unique(-scores, return_inverse=True)
    alarms, hits = (
        np.r_[0, np.bincount(level, weights * side).cumsum()] for side in (~is_case, is_case)
    )
    return alarms / alarms[-1], hits / hits[-1]


BINS = 8  # A calibration curve has at most so many points, so that each rests on many samples.
RISKS = np.geomspace(0.002, 0.6, 80)  # A decision curve spans the risks at which people act.


def are_probabilities(scores: FloatArray) -> bool:
    """Whether each row of `scores` is a distribution over the classes."""
    return bool(scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1))


def assumed_shares(fitted: Any, sizes: NDArray[Any]) -> FloatArray:
    """Find the class shares that a classifier's probabilities assume.

    They are those of the training `sizes`, unless it has priors, weighs or resamples the classes,
    or says otherwise with `follows_class_sizes`.
    """
    if hasattr(fitted, "predictor_"):
        return np.asarray(fitted.predictor_.outcome.assumed_shares)
    if isinstance(fitted, Pipeline):
        is_resampled = any(hasattr(step, "fit_resample") for _, step in fitted.steps)
        return assumed_shares(fitted[-1], np.ones(len(sizes)) if is_resampled else sizes)
    settings = vars(fitted)
    weights = settings.get("class_weight")
    priors = settings.get("priors", settings.get("class_prior"))
    follows = getattr(fitted, "follows_class_sizes", settings.get("fit_prior", True))
    if priors is not None:
        sizes = np.asarray(priors)
    elif isinstance(weights, dict):
        sizes = sizes * [weights.get(label, 1) for label in fitted.classes_]
    elif weights is not None or not follows:
        sizes = np.ones(len(sizes))
    elif parts := _sources_of_probabilities(settings, len(sizes)):
        return np.asarray(np.mean([assumed_shares(part, sizes) for part in parts], axis=0))
    return np.asarray(sizes / sizes.sum())


def _sources_of_probabilities(settings: dict[str, Any], n_classes: int) -> list[Any]:
    """List the inner classifiers whose probabilities a wrapper with these attributes hands on."""
    # A wrapper that calibrates is left out, since it fits the probabilities to the sizes again.
    if "calibrated_classifiers_" in settings:
        return []
    for name in ("best_estimator_", "final_estimator_", "estimators_", "estimator_"):
        parts = found if isinstance(found := settings.get(name), list) else [found]
        if parts := [part for part in parts if len(getattr(part, "classes_", ())) == n_classes]:
            return parts
    return []


def calibration_curve(
    probabilities: FloatArray, hits: BoolArray, weights: FloatArray
) -> pd.DataFrame:
    """Return the mean probability and the observed frequency, in bins of equal weight."""
    order = np.argsort(probabilities, kind="stable")
    share = (weights[order].cumsum() - weights[order] / 2) / weights.sum()
    bins = (share * min(BINS, max(len(probabilities) // 10, 2))).astype(int)
    bins = bins[np.searchsorted(probabilities[order], probabilities[order])]  # ties stay together
    parts = {"predicted": weights * probabilities, "observed": weights * hits, "weight": weights}
    sums = pd.DataFrame(parts).iloc[order].groupby(bins).sum()
    return sums[["predicted", "observed"]].div(sums["weight"], axis=0).reset_index(drop=True)


def calibration_slope(probabilities: FloatArray, hits: BoolArray, weights: FloatArray) -> float:
    """Return the slope of a logistic regression of the outcome on the predicted log odds.

    Below 1, the model is overconfident. The slope is NaN if the classes do not overlap.
    """
    odds = logit(probabilities.clip(1e-12, 1 - 1e-12))
    if odds[hits].min() >= odds[~hits].max() or odds[hits].max() <= odds[~hits].min():
        return np.nan
    # Such heavy weights leave the fit as good as unpenalised.
    fit = LogisticRegression().fit(odds[:, None], hits, 1e6 * weights)
    return float(fit.coef_[0, 0])


def predictive_value(right: Estimate, others_right: Estimate, share: float) -> Estimate:
    """Return the chance that a call of a class is right, where the class has this `share`.

    `right` is the sensitivity for that class, and `others_right` the specificity.
    """

    def value(hits: float, rejections: float) -> float:
        called = share * hits + (1 - share) * (1 - rejections)
        return share * hits / called if called else np.nan

    middle = value(right.estimate, others_right.estimate)
    # The two rates are independent, so their uncertainties add in quadrature.
    below, above = (
        np.hypot(value(own, others_right.estimate) - middle, value(right.estimate, other) - middle)
        for own, other in zip(right[1:], others_right[1:], strict=True)
    )
    return Estimate(middle, max(middle - below, 0.0), min(middle + above, 1.0))


def decision_curve(
    probabilities: FloatArray,
    is_case: BoolArray,
    weights: FloatArray,
    prevalence: float,
    prior: float,
) -> pd.DataFrame:
    """The net benefit of acting above each risk (Vickers and Elkin, 2006), and of acting on all.

    `prior` is the share of cases that the probabilities assume.
    """
    risks = expit(logit(probabilities) - logit(prior) + logit(prevalence))
    passed = np.searchsorted(RISKS, risks)  # how many of them each lies above
    counts = (
        np.bincount(passed[side], weights[side], len(RISKS) + 1) for side in (is_case, ~is_case)
    )
    hits, alarms = (side[::-1].cumsum()[-2::-1] / side.sum() for side in counts)
    harm = (1 - prevalence) * RISKS / (1 - RISKS)
    benefits = {"panel": prevalence * hits - harm * alarms, "all": prevalence - harm}
    return pd.DataFrame(benefits, pd.Index(RISKS, name="risk"))
