"""Finding the samples that are of one subject, where nobody has said so."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ...core.arrays import IntArray
from ...core.cohort import Cohort, first_with_id
from .likeness import as_points, first_identical
from .naming import by_names
from .neighbours import near_copies


def with_replicates(cohort: Cohort, by_values: bool = True) -> Cohort:
    """Rows that share an id, or all their values, are one subject.

    Without groups, so are those that a column, their ids or their likeness shows to be. In doubt,
    this raises an error that says how to settle it.

    >>> X = pd.DataFrame([[1, 2], [3, 4], [1, 2], [5, 6], [7, 8]], list("abcdd"))
    >>> with_replicates(Cohort.of(X, [0, 1, 0, 1, 1])).subjects.tolist()
    [0, 1, 0, 2, 2]
    """
    if cohort.is_settled:
        return cohort
    found = {"repeated ids": first_with_id(cohort.ids)}
    if by_values:
        found["identical rows"] = first_identical(cohort.values)
    if by_values and not cohort.grouped_by:
        found |= _undeclared(cohort, _joined(*found.values()))

    subjects, reasons = _joined(first_with_id(cohort.subjects)), list(cohort.grouped_by)
    for reason, first in found.items():
        if (subjects[first] != subjects).any():
            subjects = _joined(first_with_id(subjects), first)
            reasons.append(reason)
    return replace(cohort, subjects=subjects, grouped_by=tuple(reasons), is_settled=True)


def _undeclared(cohort: Cohort, known: IntArray) -> dict[str, IntArray]:
    points = as_points(cohort.values)
    if named := by_names(cohort, points):
        return named
    rows = np.unique(known, return_index=True)[1]  # copies would hide what lies beyond them
    points = points[rows] if len(rows) < len(points) else points
    mates = near_copies(points, cohort.ids[rows], cohort.outcome.strata[rows])
    return {"near copies": rows[first_with_id(_joined(*mates))][known]}


def _joined(*links: IntArray) -> IntArray:
    """Numbers, in order of appearance, for the sets of rows that the links connect."""
    ends, count = np.concatenate(links), len(links[0])
    graph = coo_array((np.ones(len(ends)), (np.arange(len(ends)) % count, ends)), (count, count))
    return np.asarray(pd.factorize(connected_components(graph, directed=False)[1])[0], np.intp)
