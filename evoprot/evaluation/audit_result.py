"""What an audit reports, and the test by subject that its checks share."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ..cohort.cohort import Cohort
from ..cohort.design import Units
from ..utils.arrays import FloatArray, IntArray
from ..utils.ranks import GAP, sorted_keys

SEVERITIES = ("serious", "warning", "note")
MOST_NAMES = 100  # A finding's `figures` name no more features than this.
# The significance level of each check, after correction. It is strict, since an audit that often
# raises false alarms is ignored.
SIGNIFICANCE = 0.001


@dataclass(frozen=True)
class AuditFinding:
    """One doubt that `audit` has about the data.

    Attributes
    ----------
    kind
        The check that raised it, such as "batch" or "duplicates".
    severity
        "serious", "warning" or "note".
    message
        What was found and what to do about it, in plain text.
    figures
        The numbers and names behind the message, as values that JSON can hold.
    """

    kind: str
    severity: Literal["serious", "warning", "note"]
    message: str
    figures: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.severity.capitalize()}: {self.message}"


class Audit(list[AuditFinding]):
    """A list of findings, which prints as sentences. It is empty if all looks well.

    Attributes
    ----------
    checked, unchecked
        What the data allowed the audit to look for, and what they did not.
    """

    checked: Sequence[str] = ()
    unchecked: Sequence[str] = ()

    @property
    def scope(self) -> str:
        """What was checked and what could not be, in two sentences."""
        parts = [("Checked", self.checked), ("Could not be checked", self.unchecked)]
        return " ".join(f"{verb}: {'; '.join(items)}." for verb, items in parts if items)

    def __repr__(self) -> str:
        return "\n".join(map(str, self)) or f"The audit found nothing. {self.scope}".strip()

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines())


def rank_tests(values: FloatArray, strata: IntArray) -> tuple[FloatArray, FloatArray]:
    """Test every column by Kruskal and Wallis, leaving out its missing values.

    Returns the p-values, and strata x columns of each stratum's AUC against the rest. SciPy's
    `kruskal` gives no AUC, and both it and `rankdata` take twice as long or more.
    """
    _, keys, row_bits = sorted_keys(values, gaps_are_low=False)
    order, ordered = keys & row_bits, (keys & ~row_bits).view(float)
    is_measured, is_new = ordered < GAP, np.ones(ordered.shape, bool)
    is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    # Equal values share their middle rank. Ranks count on through all columns until centred.
    starts = np.flatnonzero(is_new)
    ties = np.diff(starts, append=is_new.size)
    ranks = np.repeat(starts + (ties - 1) / 2, ties).reshape(ordered.shape)
    columns, totals = np.arange(len(ordered))[:, None], is_measured.sum(axis=1)
    centred = (ranks - (columns * len(strata) + (totals[:, None] - 1) / 2)) * is_measured

    n_strata = strata.max() + 1
    cells = (strata[order] + columns * n_strata).ravel()
    sums, counts = (
        np.bincount(cells, weights.ravel()).reshape(-1, n_strata).T
        for weights in (centred, is_measured)
    )
    between = (sums**2 / np.maximum(counts, 1)).sum(axis=0)
    statistic = np.maximum(totals - 1, 0) * between / np.maximum(np.vecdot(centred, centred), 1e-9)
    return chdtrc(n_strata - 1, statistic), 0.5 + sums / np.maximum(counts * (totals - counts), 1)


def units_of(cohort: Cohort) -> Units:
    """Make a unit of each subject in each of its strata, since replicates would inflate a test."""
    return Units.of(cohort.subjects * len(cohort.outcome.stratum_names) + cohort.outcome.strata)


def by_subject(cohort: Cohort, values: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the mean of each unit's rows, and each unit's stratum."""
    if cohort.n_subjects == len(values):
        return values, cohort.outcome.strata
    units = units_of(cohort)
    # Unlike `Units.means`, pandas skips missing values.
    means = pd.DataFrame(values, copy=False).groupby(units.of_rows).mean().to_numpy()
    return means, cohort.outcome.strata[units.first_rows]
