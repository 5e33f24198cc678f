"""Samples that are there twice."""

from collections.abc import Iterator

import numpy as np

from ...arrays import IntArray
from ...errors import listing
from ..cohort import Cohort, first_identical, first_with_id
from .finding import AuditFinding


def duplicates(cohort: Cohort) -> Iterator[AuditFinding]:
    for what, first in (
        ("identical values", first_identical(cohort.values)),
        ("the same id", first_with_id(cohort.ids)),
    ):
        sets = [np.flatnonzero(first == row) for row in np.flatnonzero(np.bincount(first) > 1)]
        for conflicting in (True, False):
            if some := [rows for rows in sets if (np.ptp(cohort.codes[rows]) > 0) == conflicting]:
                yield _finding(cohort, some, what, conflicting)


def _finding(cohort: Cohort, sets: list[IntArray], what: str, conflicting: bool) -> AuditFinding:
    ids = [[str(one) for one in cohort.ids[rows]] for rows in sets]
    count = "One set of samples has" if len(sets) == 1 else f"{len(sets):,} sets of samples have"
    example = f"{'' if len(sets) == 1 else 'such as '}{listing(list(dict.fromkeys(ids[0])), 3)}"
    advice = "Check their labels." if conflicting else "Each set counts as one subject."
    return AuditFinding(
        "duplicates",
        "serious" if conflicting else "note",
        f"{count} {what}{' but different labels' * conflicting} ({example}). {advice}",
        {"samples": ids, "rows": [rows.tolist() for rows in sets], "different_labels": conflicting},
    )
