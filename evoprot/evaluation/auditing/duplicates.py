"""Samples that are there twice."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ...cohort.cohort import Cohort, first_with_id
from ...cohort.replicates import first_identical
from ...utils.arrays import IntArray
from ...utils.errors import listing
from .finding import AuditFinding

RARELY = 0.1


def duplicates(cohort: Cohort) -> Iterator[AuditFinding]:
    y, copy_of, namesake_of = (
        cohort.outcome.y,
        first_identical(cohort.values),
        first_with_id(cohort.ids),
    )
    copies: set[tuple[int, ...]] = set()
    # One id under two labels may be a subject before and after, but one spectrum cannot be.
    for what, first, gravity in (
        ("identical values", copy_of, "serious"),
        ("the same id", namesake_of, "warning"),
    ):
        sets = [rows for rows in _sets(first) if tuple(rows) not in copies]
        copies, mixed = set(map(tuple, sets)), set(first[y != y[first]].tolist())
        for conflicting in (True, False):
            if some := [rows for rows in sets if (rows[0] in mixed) == conflicting]:
                yield _finding(cohort, some, what, gravity if conflicting else "note")


def _sets(first: IntArray) -> list[list[int]]:
    sets = defaultdict(list)
    for row, leader in enumerate(first.tolist()):
        sets[leader].append(row)
    return [rows for rows in sets.values() if len(rows) > 1]


def _ids(cohort: Cohort, sets: list[list[int]]) -> list[list[str]]:
    ids = cohort.ids.tolist()
    return [[str(ids[row]) for row in rows] for rows in sets]


def _finding(cohort: Cohort, sets: list[list[int]], what: str, severity: Any) -> AuditFinding:
    conflicting, ids = severity != "note", _ids(cohort, sets)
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
        sets = _ids(cohort, _sets(first))
        yield AuditFinding(
            "replicates",
            "note",
            f"By {ways[0]}, the {len(cohort):,} samples are of {cohort.n_subjects:,} subjects: "
            f"{listing(sets[0], 3)}, for one. Each is kept whole, and counts once.",
            {"samples": sets},
        )
    mixed = set(first[y != y[first]].tolist())
    if "groups" in cohort.grouped_by and 0 < len(mixed) <= max(RARELY * cohort.n_subjects, 1):
        subjects = [rows for rows in _sets(first) if rows[0] in mixed]
        yield _finding(cohort, subjects, "the same subject", "warning")
