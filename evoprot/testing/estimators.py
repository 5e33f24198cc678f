"""The checks of preparation steps and baselines, which are scikit-learn estimators."""

from typing import Any

import numpy as np
from sklearn.base import clone

from ..contracts.baseline import Baseline
from ..contracts.kinds import component
from ..contracts.step import Step
from ..core.errors import InputError
from ..core.outcomes.classes import Classes
from ..evaluation.assessment.assess import assess
from ..formats.codec import Codec
from ..reading.simulate import simulate
from .failures import require, trying
from .samples import as_kind, planted

STEP_ADVICE = "`apply` returns a row for each sample, and a column for each feature of `output`."


def check_step(step: Any) -> None:
    """Check a step on spectra: new samples must be prepared alike alone, and once it is saved."""
    step, X = _built(Step, step), simulate(12, 1000).X
    with trying(step, "to prepare spectra", STEP_ADVICE):
        fitted = clone(step).fit(X[:8])
        together, alone = fitted.transform(X[8:]), fitted.transform(X[-1:])
    require(
        np.allclose(together[-1:], alone, equal_nan=True),
        step,
        "prepares a sample differently among other samples",
        "Learn what it needs in `learn`, from the training rows, and only use it in `apply`.",
    )
    advice = 'Keep what it learns in attributes that end in "_", as arrays, numbers or text.'
    with trying(step, "to be saved and loaded", advice):
        params, state = Codec().decode(Codec().encode([step.get_params(), fitted.state()]))
        (twin := type(step)(**params)).restore(state, fitted.input)
        is_same = twin.transform(X[8:]).equals(together)
    require(is_same, step, "prepares differently once saved and loaded", advice)


def check_baseline(baseline: Any) -> None:
    """Check that `assess` can score a baseline, and that it finds plain markers."""
    baseline = _built(Baseline, baseline)
    advice = "It is a scikit-learn estimator with `fit` and `predict`."
    with trying(baseline, "in `assess`", advice):
        result = assess(
            baseline, *as_kind(getattr(baseline, "outcome_type", Classes), *planted()), cv=3
        )
    require(result.beats_chance, baseline, "only guesses on well separated classes", advice)


def _built(base: Any, given: Any) -> Any:
    made = component(base.kind, given) if isinstance(given, str) else given
    made = made() if isinstance(made, type) else made
    if not isinstance(made, base):
        raise InputError(f"A {base.kind} is a name or an evoprot.{base.__name__}, not {given!r}.")
    return made
