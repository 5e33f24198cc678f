"""The checks of the plugins around a search: readers, preparation steps and baselines."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from ..evaluation.assessment import assess
from ..formats.codec import Codec
from ..model.baseline import Baseline
from ..model.step import Step
from ..outcomes.classes import Classes
from ..reading.read import read
from ..reading.reader import Reader
from ..reading.simulate import simulate
from ..reading.source import Source
from ..search.settings import component
from ..utils.errors import InputError
from ..utils.files import PathLike
from .harness import check_repeatable, must_succeed, require
from .samples import (
    make_data,
    with_outcome,
)

READER_ADVICE = "`read_table` returns a Grid or a Dataset, and `read_spectra` yields each Spectrum."
STEP_ADVICE = "`apply` returns a row for each sample, and a column for each feature of `output`."


def check_reader(reader: Any, example: PathLike) -> None:
    """Check that a reader accepts and reads an example file of its format.

    Parameters
    ----------
    reader : Reader or str
        The component to check, its class, or its name.
    example : path
        A file that it should read.
    """
    check_repeatable(Reader.resolve(reader), _exercise_reader, [Path(example).resolve(strict=True)])


def _exercise_reader(reader: Reader, path: Path) -> list[Any]:
    with must_succeed(reader, f"on {path.name}", READER_ADVICE):
        is_accepted = reader.accepts(Source(path))
        data = read(path, reader=reader, labelled=False)
    require(
        is_accepted,
        reader,
        f"does not accept {path.name}",
        f"List {path.suffix.lower()!r} in `suffixes`, in lower case and with its dot.",
    )
    return [data.X, data.X.index, data.y]


def check_step(step: Any) -> None:
    """Check that a step prepares a new sample alike alone, among others, and after saving.

    Parameters
    ----------
    step : Step or str
        The component to check, its class, or its name.
    """
    step, X = _resolve(Step, step), simulate(12, 1000).X
    with must_succeed(step, "to prepare spectra", STEP_ADVICE):
        fitted = clone(step).fit(X[:8])
        together, alone = fitted.transform(X[8:]), fitted.transform(X[-1:])
    require(
        np.allclose(together[-1:], alone, equal_nan=True),
        step,
        "prepares a sample differently among other samples",
        "Learn what it needs in `learn`, from the training rows, and only use it in `apply`.",
    )
    advice = 'Keep what it learns in attributes that end in "_", as arrays, numbers or text.'
    with must_succeed(step, "to be saved and loaded", advice):
        params, state = Codec().decode(Codec().encode([step.get_params(), fitted.state()]))
        (restored := type(step)(**params)).restore(state, fitted.input)
        is_same = restored.transform(X[8:]).equals(together)
    require(is_same, step, "prepares differently once saved and loaded", advice)


def check_baseline(baseline: Any) -> None:
    """Check that `assess` can score a baseline, and that it finds obvious markers.

    Parameters
    ----------
    baseline : Baseline or str
        The component to check, its class, or its name.
    """
    baseline = _resolve(Baseline, baseline)
    advice = "It is a scikit-learn estimator with `fit` and `predict`."
    with must_succeed(baseline, "in `assess`", advice):
        result = assess(
            baseline, *with_outcome(getattr(baseline, "outcome_type", Classes), *make_data()), cv=3
        )
    require(result.beats_chance, baseline, "only guesses on well separated classes", advice)


def _resolve(base: Any, given: Any) -> Any:
    estimator = component(base.kind, given) if isinstance(given, str) else given
    estimator = estimator() if isinstance(estimator, type) else estimator
    if not isinstance(estimator, base):
        raise InputError(f"A {base.kind} is a name or an evoprot.{base.__name__}, not {given!r}.")
    return estimator
