"""Where the true markers are known: how many a panel has, and how many others."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from ...core.cohort import Cohort
from ...core.errors import InputError, unknown
from ...reading.simulate import Simulation
from .problems import Problem

COLUMNS = ["recovery", "false_markers"]
Scorer = Callable[[Sequence[str]], tuple[float, int]]  # of a panel, the values of `COLUMNS`


def scorers(
    truth: Any, sources: Mapping[str, Any], cohorts: Mapping[str, Cohort]
) -> dict[str, Scorer]:
    """One for each data set that knows its markers, or has them in `truth`."""
    given = truth if isinstance(truth, Mapping) else dict.fromkeys(sources, truth)
    given = {str(name): markers for name, markers in given.items()}
    for name in given.keys() - sources.keys():
        raise unknown("data set in truth:", name, sources)
    found: dict[str, Scorer] = {}
    for name, source in sources.items():
        features = cohorts[name].features
        if (markers := given.get(name)) is not None:
            if not (columns := features.find(markers, "truth")):
                raise InputError("truth names no marker.")
            names = features.names
            found[name] = partial(_by_name, [str(names[n]) if names else f"x{n}" for n in columns])
        elif isinstance(source, Problem):
            found[name] = partial(_by_name, source.markers)
        elif isinstance(source, Simulation) and len(source.planted):
            found[name] = partial(_by_peak, source)
    return found


def recovery(trials: pd.DataFrame, scorers: Mapping[str, Scorer]) -> pd.DataFrame:
    known = trials[trials.dataset.isin(scorers) & trials.panel.notna()]
    rows = [scorers[name](panel) for name, panel in zip(known.dataset, known.panel, strict=True)]
    return pd.DataFrame(rows, known.index, COLUMNS, float)


def _by_name(markers: Iterable[str], panel: Sequence[str]) -> tuple[float, int]:
    true = set(markers)
    return len(true.intersection(panel)) / len(true), len(set(panel) - true)


def _by_peak(data: Simulation, panel: Sequence[str]) -> tuple[float, int]:
    """Any point of a planted peak is that marker."""
    mz = pd.to_numeric(list(panel), errors="coerce")
    return len(data.found(mz)) / len(data.planted), sum(not len(data.found([one])) for one in mz)
