"""Preparing the spectra of many folds, without doing the same work in each."""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ...contracts.step import Step
from ...core.cohort import Cohort
from ...core.errors import InputError
from ...core.features import Features
from ...core.process_state import single_threaded
from ...formats.fingerprint import fingerprint
from ..folds import Fold


class _Shared(NamedTuple):
    state: str  # a digest of the step as it was fitted
    output: pd.DataFrame  # for all samples
    features: Features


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
        named = estimator.steps[:-1] if type(estimator) is Pipeline else []
        steps = list(takewhile(_is_plain, (step for _, step in named)))
        shared, X = [], cohort.X
        for step in takewhile(lambda step: step.is_fixed, map(clone, steps)):
            try:
                X = step.fit(X).transform_table(X, copy=False)
            except InputError:  # a fold will say so, if it meets that too
                break
            shared.append(_Shared(fingerprint(step.state()), X, Features.of(X)))
        return cls(steps, estimator[len(steps) :] if steps else estimator, shared)

    def for_fold(self, cohort: Cohort, fold: Fold) -> tuple[Cohort, Fold]:
        """The fold's samples as `rest` gets them, and the fold in terms of these."""
        if not self.steps:
            return cohort, fold
        X, shared, rows = cohort.X, iter(self.shared), np.r_[fold.train, fold.test]
        with single_threaded():
            for step in clone(self.steps):
                step.fit_rows(X, fold.train)
                if (known := next(shared, None)) and known.state == fingerprint(step.state()):
                    X = known.features.label(known.output)
                    continue
                shared = iter(())
                if step.learns_from != "all" and len(set(rows)) == len(X):
                    X = step.transform_table(X, copy=False)
                    continue
                # Apart, so that even a step which looks across rows cannot leak.
                X = pd.concat([step.transform(X.take(part)) for part in (fold.train, fold.test)])
                cohort = replace(cohort, values=cohort.values[:, :0]).take(rows)
                rows, count = np.arange(len(rows)), len(fold.train)
                fold = fold._replace(train=rows[:count], test=rows[count:])
        return cohort.with_X(X), fold


def _is_plain(step: Any) -> bool:
    """Whether it needs no more than X: neither labels, nor groups, nor a seed."""
    if not isinstance(step, Step):
        return False
    is_usual = type(step).fit is Step.fit and type(step).transform is Step.transform
    return is_usual and "random_state" not in step.get_params()
