"""Samples that are there twice."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.arrays import IntArray
from ...core.cohort import Cohort, first_with_id
from ...core.errors import listing
from ..replicates.likeness import first_identical
from .finding import AuditFinding

RARELY = 0.1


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
                rows for rows in sets if (len(np.unique(cohort.outcome.y[rows])) > 1) == conflicting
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


def found_replicates(cohort: Cohort) -> Iterator[AuditFinding]:
    """Subjects that nobody declared, and those with two outcomes where the others have one."""
    y, first = cohort.outcome.y, first_with_id(cohort.subjects)
    if ways := [
        one for one in cohort.grouped_by if one not in ("groups", "repeated ids", "identical rows")
    ]:
        sets = [[str(one) for one in cohort.ids[rows]] for rows in _sets(first)]
        yield AuditFinding(
            "replicates",
            "note",
            f"By {ways[0]}, the {len(cohort):,} samples are of {cohort.n_subjects:,} subjects: "
            f"{listing(sets[0], 3)}, for one. Each is kept whole, and counts once.",
            {"samples": sets},
        )
    mixed = np.unique(first[y != y[first]])
    if "groups" in cohort.grouped_by and 0 < len(mixed) <= max(RARELY * cohort.n_subjects, 1):
        subjects = [np.flatnonzero(first == row).tolist() for row in mixed]
        yield _finding(cohort, subjects, "the same subject", "warning")
