"""Preparing the spectra of many folds, without doing the same work in each."""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, NamedTuple, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ..cohort.cohort import Cohort
from ..data.features import Features
from ..formats.fingerprint import fingerprint
from ..model.step import Step, mean_or_rows
from ..utils.arrays import IntArray
from ..utils.errors import InputError
from ..utils.process_state import single_threaded
from .folds import Fold


class _Shared(NamedTuple):
    """A step as it came out when it was fitted on all samples."""

    state: str  # a digest of the step as it was fitted
    features: Features
    output: pd.DataFrame | None  # for all samples, unless the next step can do with their mean


@dataclass(frozen=True, eq=False)
class Preparation:
    """The steps that lead a Pipeline, and the `rest` of it.

    Each fold fits every step on its own training rows. It uses a shared output only if its step
    came out the same in every respect, so the result is the one that it would have computed.
    """

    steps: list[Step]
    rest: Any
    shared: list[_Shared]

    @classmethod
    def of(cls, estimator: Any, cohort: Cohort) -> Self:
        """Split off the estimator's leading steps, and run those that folds may share."""
        named = estimator.steps[:-1] if type(estimator) is Pipeline else []
        steps = list(takewhile(_is_plain, (step for _, step in named)))
        shared, X, by_mean = list[_Shared](), cohort.X, True
        for step in takewhile(lambda step: step.is_fixed, map(clone, steps)):
            try:
                X = step.fit(X).transform_table(X, copy=False)
            except InputError:  # A fold that meets the same error will raise it.
                break
            if (by_mean := by_mean and _takes_mean(step)) and shared:
                shared[-1] = shared[-1]._replace(output=None)
            shared.append(_Shared(fingerprint(step.state()), Features.of(X), X))
            by_mean &= step.is_linear
        return cls(steps, estimator[len(steps) :] if steps else estimator, shared)

    def for_fold(self, cohort: Cohort, fold: Fold) -> tuple[Cohort, Fold]:
        """Return the prepared samples that `rest` gets, and the fold as rows of these."""
        if not self.steps:
            return cohort, fold
        rows = np.r_[fold.train, fold.test]
        with single_threaded():
            done, X = self._shared_by(cohort, fold.train)
            for step in clone(self.steps[done:]):
                step.fit_rows(X, fold.train)
                if step.learns_from != "all" and len(set(rows)) == len(X):
                    X = step.transform_table(X, copy=False)
                    continue
                # Each side is transformed alone, so that no step can leak across rows.
                X = pd.concat([step.transform(X.take(part)) for part in (fold.train, fold.test)])
                cohort = replace(cohort, values=cohort.values[:, :0]).take(rows)
                rows, count = np.arange(len(rows)), len(fold.train)
                fold = fold._replace(train=rows[:count], test=rows[count:])
        return cohort.with_X(X), fold

    def _shared_by(self, cohort: Cohort, train: IntArray) -> tuple[int, pd.DataFrame]:
        """Return how many leading steps a fold can skip, and their output for all samples.

        A step can be skipped if fitting it on the rows `train` gives the state that all rows gave.
        Where a shared output was not kept, the next step learns from the mean spectrum, so only
        that mean is passed on.
        """
        done, X = 0, cohort.X
        given, rows = X, cast(IntArray | None, train)
        if self.shared and self.shared[0].output is None:
            given, rows = cohort.features.frame(mean_or_rows(cohort.values, train), None), None
        for number, known in enumerate(self.shared):
            step = clone(self.steps[number]).fit_rows(given, rows)
            if fingerprint(step.state()) != known.state:
                break
            if known.output is None:
                given = known.features.label(step.transform(given))
            else:
                done, X = number + 1, known.features.label(known.output)
                given, rows = X, train
        return done, X


def _takes_mean(step: Step) -> bool:
    return step.on_spectra and step.learns_from == "mean"


def _is_plain(step: Any) -> bool:
    """Tell whether a step needs no more than X: neither labels, nor groups, nor a seed."""
    if not isinstance(step, Step):
        return False
    is_usual = type(step).fit is Step.fit and type(step).transform is Step.transform
    return is_usual and "random_state" not in step.get_params()
