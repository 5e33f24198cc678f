"""What an audit reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ..cohort.cohort import Cohort
from ..utils.arrays import FloatArray, IntArray

SEVERITIES = ("serious", "warning", "note")
MOST_NAMES = 100
LEVEL = 0.001  # of each test, after correction: an audit that cries wolf is ignored


@dataclass(frozen=True)
class AuditFinding:
    """One doubt about the data. `message` is plain text, and `figures` suit JSON."""

    kind: str
    severity: Literal["serious", "warning", "note"]
    message: str
    figures: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.severity.capitalize()}: {self.message}"


class Audit(list[AuditFinding]):
    """A list of findings, which prints as sentences. It is empty if all looks well.

    `checked` and `unchecked` say what the data let it look for.
    """

    checked: Sequence[str] = ()
    unchecked: Sequence[str] = ()

    @property
    def scope(self) -> str:
        parts = [("Checked", self.checked), ("Could not be checked", self.unchecked)]
        return " ".join(f"{verb}: {'; '.join(items)}." for verb, items in parts if items)

    def __repr__(self) -> str:
        return "\n".join(map(str, self)) or f"The audit found nothing. {self.scope}".strip()

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines())


def rank_tests(values: FloatArray, codes: IntArray) -> tuple[FloatArray, FloatArray]:
    """For each column: Kruskal and Wallis's p, and strata x columns of AUC against the rest."""
    lines, count = np.ascontiguousarray(values.T), codes.max() + 1
    order = lines.argsort()
    ordered = np.take_along_axis(lines, order, axis=1)
    seen = ~np.isnan(ordered)
    total, is_new = seen.sum(axis=1), np.ones(ordered.shape, bool)
    is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    # Equal values share the middle of their places.
    starts = np.flatnonzero(is_new)
    ties = np.diff(starts, append=is_new.size)
    places = np.repeat(starts + (ties - 1) / 2, ties).reshape(lines.shape)
    firsts = np.arange(len(lines))[:, None]
    centred = (places - (firsts * len(codes) + (total[:, None] - 1) / 2)) * seen
    cells = (codes[order] + firsts * count).ravel()
    sums, counts = (np.bincount(cells, one.ravel()).reshape(-1, count).T for one in (centred, seen))
    between = (sums**2 / np.maximum(counts, 1)).sum(axis=0)
    statistic = np.maximum(total - 1, 0) * between / np.maximum(np.vecdot(centred, centred), 1e-9)
    return chdtrc(count - 1, statistic), 0.5 + sums / np.maximum(counts * (total - counts), 1)


def first_rows(cohort: Cohort) -> IntArray:
    """One row for each subject in each of its strata."""
    return np.unique(_units(cohort), return_index=True)[1]


def by_subject(cohort: Cohort, values: FloatArray) -> tuple[FloatArray, IntArray]:
    """The mean of each subject's rows in each of its strata, and those strata."""
    if not cohort.grouped_by or cohort.n_subjects == len(values):
        return values, cohort.outcome.strata
    means = pd.DataFrame(values, copy=False).groupby(_units(cohort)).mean().to_numpy()
    return means, cohort.outcome.strata[first_rows(cohort)]


def _units(cohort: Cohort) -> IntArray:
    return cohort.subjects * len(cohort.outcome.stratum_names) + cohort.outcome.strata
