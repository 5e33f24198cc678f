"""Samples that are there twice."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.arrays import IntArray
from ...core.cohort import Cohort, first_identical, first_with_id
from ...core.errors import listing
from .finding import AuditFinding


def duplicates(cohort: Cohort) -> Iterator[AuditFinding]:
    copies = _sets(first_identical(cohort.values))
    namesakes = [rows for rows in _sets(first_with_id(cohort.ids)) if rows not in copies]
    # One id under two labels may be a subject before and after, but one spectrum cannot be.
    for what, sets, gravity in (
        ("identical values", copies, "serious"),
        ("the same id", namesakes, "warning"),
    ):
        for conflicting in (True, False):
            if some := [
                rows for rows in sets if (np.ptp(cohort.outcome.strata[rows]) > 0) == conflicting
            ]:
                yield _finding(cohort, some, what, gravity if conflicting else "note")


def _sets(first: IntArray) -> list[list[int]]:
    return [np.flatnonzero(first == row).tolist() for row in np.flatnonzero(np.bincount(first) > 1)]


def _finding(cohort: Cohort, sets: list[list[int]], what: str, severity: Any) -> AuditFinding:
    conflicting = severity != "note"
    ids = [[str(one) for one in cohort.ids[rows]] for rows in sets]
    count = "One set of samples has" if len(sets) == 1 else f"{len(sets):,} sets of samples have"
    example = f"{'' if len(sets) == 1 else 'such as '}{listing(list(dict.fromkeys(ids[0])), 3)}"
    advice = "Check their labels." if conflicting else "Each set counts as one subject."
    labels = " but different labels" if conflicting else ""
    return AuditFinding(
        "duplicates",
        severity,
        f"{count} {what}{labels} ({example}). {advice}",
        {"samples": ids, "rows": sets, "different_labels": conflicting},
    )
