"""An outcome that is one of a few classes, with its positive class and its cut-off."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression

from ..data.inputs import encode_labels
from ..data.outcome_columns import are_many_numbers
from ..utils.arrays import BoolArray, FloatArray, IntArray
from ..utils.errors import InputError, listing, unknown
from ..utils.process_state import inside_outer_fold
from ..utils.wording import counted
from .base import Outcome
from .class_metrics import ClassMetrics, assumed_shares, calibration_slope
from .class_names import is_evident, positive_class, reference_class, spelling
from .cutoff import AIMS, Cutoff
from .metrics import HeldOut, subject_weights
from .regression import Likelihood, logistic

LEAST_SLOPE = 0.5  # of calibration. Below it, log odds are over twice what they should be.


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    """An outcome that is one of a few classes. Scores are probabilities, or at least rank samples.

    Attributes
    ----------
    y, labels
        Each sample's class, as a position among the sorted `labels`.
    positive, is_guessed
        The number of the class to detect, or None for each in turn, and whether neither the user
        nor the names said which it is.
    specificity, prevalence
        The specificity at which a sensitivity is also given, and the share of positives in the
        population where the model will be used.
    cutoff
        The probability above which a sample is positive, if one was locked.
    assumed_shares
        The shares of the classes that a model's probabilities assume, if they are known.
    odds_factor
        Turns a model's odds of the positive class into those at the `prevalence`. The `cutoff` and
        `decide` work on the model's own probabilities, so it changes no call.
    """

    labels: NDArray[Any]
    positive: int | None = None
    specificity: float = 0.9
    prevalence: float | None = None
    cutoff: Cutoff | None = None
    is_guessed: bool = False
    odds_factor: float | None = None
    assumed_shares: FloatArray | None = None

    kind = noun = strata_noun = "classes"
    stratum_noun = "class"
    is_compared_in_pairs = True
    default_fitness = "flexible"
    default_baselines = ("boosting", "pam", "lasso", "best_marker")
    metric = "balanced_accuracy"
    metrics_type: ClassVar[type[ClassMetrics]] = ClassMetrics
    error = "balanced_error"
    training_metrics = ("accuracy", "balanced_accuracy")
    link = "A class's probability is exp(its sum), divided by the total of those of all classes."
    plain_model, effect = "logistic regression", "odds ratio"
    plots = ("roc", "confusion", "calibration", "decision_curve")

    @classmethod
    def of(cls, y: Any, n_samples: int) -> Self:
        codes, labels = encode_labels(y, "y", n_samples)
        if labels.dtype.kind in "fc" and not np.isfinite(labels).all():
            raise InputError("y has an infinite value.")
        if not inside_outer_fold() and are_many_numbers(labels[codes]):
            raise InputError(
                f"y looks continuous: it has {len(labels):,} distinct numbers. To predict a "
                "number, use PanelRegressor. If they do name classes, give them as text."
            )
        if len(labels) < 2:
            raise InputError(
                f"y has only one class, {listing(labels)}. A search needs two or more."
            )
        return cls(codes, labels)

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        cutoff = None if state.get("cutoff") is None else Cutoff(**state["cutoff"])
        outcome = cls(np.empty(0, np.intp), **{**state, "cutoff": cutoff}).with_options()
        if outcome.positive not in range(len(outcome.labels)) and (
            cutoff or outcome.positive is not None
        ):
            raise ValueError("its positive class is none of its classes")
        if cutoff and not -1 < cutoff.value <= 1:
            raise ValueError("its cut-off is no probability")
        if cutoff and not (cutoff.aim in AIMS and 0 < cutoff.wanted < 1 <= cutoff.n_subjects):
            raise ValueError("the aim of its cut-off is unsound")
        if outcome.odds_factor is not None and not (
            outcome.prevalence and 0 < outcome.odds_factor < np.inf
        ):
            raise ValueError("its odds do not suit its prevalence")
        if (shares := outcome.assumed_shares) is not None and not (
            np.shape(shares) == outcome.labels.shape and ((shares > 0) & (shares < 1)).all()
        ):
            raise ValueError("its class shares do not suit its classes")
        if outcome.labels.ndim != 1 or not 1 < len(set(outcome.labels)) == len(outcome.labels):
            raise ValueError("the classes must be two or more, and distinct")
        return outcome

    def of_new(self, y: Any, n_samples: int) -> Self:
        # A file may have as text the labels that were numbers in training.
        codes, labels = encode_labels(y, "y", n_samples)
        known = {spelling(label): code for code, label in enumerate(self.labels.tolist())}
        known |= {label: code for code, label in enumerate(self.labels.tolist())}
        found = [known.get(label, known.get(spelling(label))) for label in labels.tolist()]
        if None in found:
            label = str(labels[found.index(None)])
            error = unknown("class for this model:", label, self.stratum_names)
            if self.stratum_names == ["case", "control"]:
                raise InputError(f"{error} Name the controls' class with control= (--control).")
            raise error
        return replace(self, y=np.array(found, np.intp)[codes])

    def with_options(
        self, positive: Any = None, specificity: Any = None, prevalence: Any = None, **others: Any
    ) -> Self:
        if others.get("horizon") is not None:
            raise InputError("horizon= (--horizon) means nothing for classes.")
        specificity = self.specificity if specificity is None else specificity
        prevalence = self.prevalence if prevalence is None else prevalence
        for name, share in (("specificity", specificity), ("prevalence", prevalence)):
            if share is not None and not (isinstance(share, Real) and 0 < float(share) < 1):
                raise InputError(f"{name} lies between 0 and 1, such as 0.9, not {share!r}.")
        is_set = positive is None and self.positive is not None
        case = self.positive if is_set else positive_class(self.labels, positive)
        is_guessed = (
            self.is_guessed
            if is_set
            else positive is None and case is not None and not is_evident(self.labels)
        )
        outcome = replace(
            self,
            positive=case,
            specificity=specificity,
            prevalence=prevalence,
            is_guessed=is_guessed,
        )
        if prevalence is not None:
            outcome.require_positive("prevalence")
        return outcome

    def assuming(self, class_sizes: FloatArray) -> Self:
        """Return a copy with a model's `assumed_shares`, and the `odds_factor` by Bayes' rule.

        Parameters
        ----------
        class_sizes
            The relative sizes of the classes that the model's probabilities assume.
        """
        shares, factor = class_sizes / class_sizes.sum(), None
        if self.prevalence is not None:
            assumed = shares[self.positive]
            factor = float(self.prevalence / (1 - self.prevalence) * (1 - assumed) / assumed)
        return replace(self, assumed_shares=shares, odds_factor=factor)

    def calibrated(self, chances: FloatArray, is_case: BoolArray, subjects: IntArray) -> Self:
        """Return a copy whose `odds_factor` makes the mean held-out risk equal the prevalence.

        If the probabilities are far too sure for any factor to mend, it has none, and this warns.

        Parameters
        ----------
        chances
            Held-out probabilities of the positive class.
        is_case, subjects
            Whether each of those samples is of that class, and its subject.
        """
        assert self.prevalence is not None and self.odds_factor is not None
        weights, guess = subject_weights(subjects), np.log(self.odds_factor)
        n_cases, n_others = weights[is_case].sum(), weights[~is_case].sum()
        # The others are weighed up until the cases have the share of the prevalence.
        weights[~is_case] *= n_cases / n_others * (1 - self.prevalence) / self.prevalence
        if (slope := calibration_slope(chances, is_case, weights)) < LEAST_SLOPE:
            warnings.warn(
                "This model gives no risk at the prevalence, since its probabilities are too sure "
                f"on held-out subjects: their calibration slope is {slope:.2f}, not 1. `call` "
                "gives them as they are. For risks, use the default fitness.",
                stacklevel=4,
            )
            return replace(self, odds_factor=None)

        def excess(shift: float) -> float:
            # A weak prior on the model's own word decides where the classes do not overlap.
            risks = expit(logit(chances.clip(1e-12, 1 - 1e-12)) + shift)
            return float(weights @ (risks - is_case) + (shift - guess) / 10)

        return replace(self, odds_factor=float(np.exp(brentq(excess, guess - 60, guess + 60))))

    def in_use(self, scores: FloatArray) -> FloatArray:
        if self.odds_factor is None:
            return scores
        weighted = scores * np.exp(self.sums_in_use(np.zeros(self.n_scores)))
        return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))

    def sums_in_use(self, sums: FloatArray) -> FloatArray:
        is_positive = np.arange(self.n_scores) == self.positive
        return np.asarray(sums + is_positive * np.log(self.odds_factor or 1))

    def require_positive(self, purpose: str) -> int:
        """Return the number of the positive class, or raise an error if it was only guessed.

        Parameters
        ----------
        purpose
            What needs the class, such as "threshold", for the message.
        """
        if self.positive is None or self.is_guessed:
            raise InputError(
                f"A {purpose} is of the positive class. Say which of {listing(self.stratum_names)} "
                "that is, with positive= (--positive)."
            )
        return self.positive

    @property
    def caveat(self) -> str | None:
        if not self.is_guessed or self.positive is None:
            return None
        return (
            f"The names leave open which class is positive. {self.stratum_names[self.positive]!r} "
            "was taken: if that is wrong, give positive= (--positive)."
        )

    def identity(self) -> list[Any]:
        return [self.y, self.labels]

    @property
    def strata(self) -> IntArray:
        return self.y

    @property
    def stratum_names(self) -> list[str]:
        return [str(label) for label in self.labels]

    @property
    def case_stratum(self) -> int | None:
        return self.positive

    def lacking(self, rows: IntArray) -> str | None:
        counts = np.bincount(self.y[rows], minlength=self.n_scores)
        return None if counts.all() else f"no sample of {self.stratum_names[counts.argmin()]!r}"

    def makeup(self) -> dict[str, float]:
        shares = np.bincount(self.y, minlength=self.n_scores) / len(self.y)
        return dict(zip(self.stratum_names, shares, strict=True))

    @property
    def n_scores(self) -> int:
        return len(self.labels)

    def decide(self, scores: FloatArray) -> IntArray:
        if self.cutoff is None or self.positive is None:
            return np.asarray(np.argmax(scores, axis=1))
        others = np.where(np.arange(self.n_scores) == self.positive, -np.inf, scores).argmax(axis=1)
        return np.where(scores[:, self.positive] > self.cutoff.value, self.positive, others)

    def constants(self) -> list[dict[str, Any]]:
        if (value := self._cutoff_in_use()) is None:
            return []
        return [{"item": "cut-off", "class": self.labels[self.positive], "value": value}]

    def _cutoff_in_use(self) -> float | None:
        """The probability `in_use` above which a sample is positive, if one alone decides that."""
        if self.cutoff is None and (self.odds_factor is None or self.n_scores > 2):
            return None
        value, factor = self.cutoff.value if self.cutoff else 0.5, self.odds_factor
        return value if factor is None else value * factor / (value * factor + 1 - value)

    def tally(self, calls: pd.Series) -> str:
        counts = [
            f"{count:,} {label}" for label, count in calls.value_counts().sort_index().items()
        ]
        return ", ".join([*counts, super().tally(calls)] if calls.isna().any() else counts)

    def rule(self) -> list[tuple[str, str]]:
        name, value = repr(self.stratum_names[self.positive or 0]), self._cutoff_in_use()
        call = self._usual_call()
        if self.cutoff is not None:
            aim = f"{self.cutoff.aim} of {100 * self.cutoff.wanted:g}%"
            call = f"{name} if its p > {value:.4g}, which was set for a {aim}"
        elif value is not None:
            # Of two equally likely classes, `decide` takes the first.
            call = f"{name} if its p {'>' if self.positive else '>='} {value:.4g}"
        elif self.odds_factor is not None:
            call += f", once that of {name} is divided by {self.odds_factor:.4g}"
        lines = [("Call", call)]
        if self.odds_factor and self.prevalence:
            lines.append(("Risk", f"p is the risk at a prevalence of {100 * self.prevalence:g}%"))
        elif self.prevalence:
            lines.append(("Risk", "p is not adjusted to the prevalence, so it is not the risk"))
        if self.cutoff and self.cutoff.caveat:
            lines.append(("Note", self.cutoff.caveat))
        return lines

    def _usual_call(self) -> str:
        return "the class with the highest probability"

    def as_given(self, predictions: IntArray | None = None) -> NDArray[Any]:
        return self.labels[self.y if predictions is None else predictions]

    def predictions_of(self, fitted: Any, X: Any) -> IntArray:
        number = {label: code for code, label in enumerate(self.labels.tolist())}
        predicted = np.asarray(fitted.predict(X)).ravel().tolist()
        if not number.keys() >= set(predicted):
            raise InputError(f"{type(fitted).__name__} predicts values that are no classes of y.")
        return np.array([number[label] for label in predicted], np.intp)

    def scores_of(self, fitted: Any, X: Any, predictions: IntArray) -> FloatArray:
        if hasattr(fitted, "predict_proba"):
            scores = np.asarray(fitted.predict_proba(X), float)
        elif hasattr(fitted, "decision_function"):
            scores = np.asarray(fitted.decision_function(X), float)
            scores = np.c_[-scores, scores] if scores.ndim == 1 else scores
        else:
            return np.eye(self.n_scores)[predictions]
        known = np.asarray(getattr(fitted, "classes_", self.labels)).tolist()
        return scores[:, [known.index(label) for label in self.labels.tolist()]]

    def shares_assumed_by(self, fitted: Any) -> FloatArray:
        return assumed_shares(fitted, np.bincount(self.y, minlength=self.n_scores))

    def score_columns(self, scores: FloatArray, title: str) -> dict[str, FloatArray]:
        return dict(zip(map(title.format, self.labels), scores.T, strict=True))

    def _regress(self, design: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        fit = LogisticRegression(max_iter=1000).fit(design, self.y, self.balanced(weights))
        first = np.zeros((self.n_scores - len(fit.coef_), design.shape[1] + 1))
        table = np.vstack([first, np.c_[fit.coef_, fit.intercept_]])
        return table[:, :-1].T, table[:, -1]

    def balanced(self, weights: FloatArray) -> FloatArray:
        totals = np.bincount(self.y, weights)
        return np.asarray(weights * (weights.sum() / self.n_scores / totals)[self.y])

    def _likelihood(self, design: FloatArray, weights: FloatArray) -> Likelihood:
        return logistic(design, self.y, weights, self.contrasts()[1])

    def contrasts(self) -> tuple[list[str], FloatArray]:
        """Each class is set against the one that sounds most like a control."""
        names, base = self.stratum_names, reference_class(self.labels, self.positive)
        others = [f"{name} versus {names[base]}" for name in names if name != names[base]]
        return others, np.delete(np.eye(self.n_scores), base, axis=0)

    def formula(self, sums: list[str], intercepts: FloatArray) -> str:
        names, loadings = self.stratum_names, self.contrasts()[1]
        base = int(loadings.sum(axis=0).argmin())
        others = [number for number in range(self.n_scores) if number != base]
        lines, constants = [], intercepts - intercepts[base]
        if len(others) == 1:
            return f"p({names[others[0]]}) = 1 / (1 + EXP(-({constants[others[0]]:.7g} {sums[0]})))"
        if len(sums) == 1:  # All classes share one score.
            lines.append(f"score = {sums[0].removeprefix('+ ')}")
            sums = [f"+ {loadings[0, other]:g} * score" for other in others]
        odds = [f"odds({names[other]})" for other in others]
        for own, other, terms in zip(odds, others, sums, strict=True):
            lines.append(f"{own} = EXP({constants[other]:.7g} {terms})")
        lines.append(f"p({names[base]}) = 1 / (1 + {' + '.join(odds)})")
        lines += [f"p{own[4:]} = {own} * p({names[base]})" for own in odds]
        return "; ".join(lines)

    def targets(self) -> FloatArray:
        return np.asarray(np.eye(self.n_scores)[self.y])

    def _held_fixed(self) -> FloatArray:
        """Slopes are taken within the classes, as the model of the markers describes each class."""
        return self.targets()

    def sums_of(self, scores: FloatArray) -> FloatArray:
        return np.asarray(np.log(np.maximum(scores, 1e-300)))

    def combine(self, scores: FloatArray | None, sums: FloatArray) -> FloatArray:
        own = 0 if scores is None else self.sums_of(scores)
        return np.asarray(softmax(sums + own, axis=1))

    def metrics(self, held_out: HeldOut) -> ClassMetrics:
        truth, labels = self.y[held_out.rows], self.labels.tolist()
        return self.metrics_type(
            held_out, truth, labels, self.positive, self.specificity, self.prevalence
        )

    def split_errors(self, trials: Iterable[HeldOut]) -> pd.DataFrame:
        metrics = list(map(self.metrics, trials))
        right, tested = np.transpose([trial.tally for trial in metrics], (1, 0, 2))
        # If a split lacks a class, all use the mean counts, so that their mean is the pooled error.
        counts = tested if tested.all() else tested.mean(axis=0, keepdims=True)
        shares = (tested - right) / np.where(counts > 0, counts, np.inf)
        balanced = shares.sum(axis=1) / np.count_nonzero(counts, axis=1)
        plain = [1 - trial.accuracy().estimate for trial in metrics]
        return pd.DataFrame({"balanced_error": balanced, "error": plain})

    @property
    def chance(self) -> float:
        return 1 / len(self.labels)

    def shown(self, value: float, rough: bool = False) -> str:
        return f"{value:.0%}" if rough else f"{value:.1%}"

    def describe(self) -> str:
        if len(self.labels) > 2:
            return counted(len(self.labels), "class")
        return " versus ".join(self.stratum_names[:: -1 if self.positive else 1])
