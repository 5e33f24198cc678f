"""Checks on the data for what cross-validation cannot see."""

from typing import Any

from ...core.cohort import Cohort
from .confounding import batch_confounding, missingness
from .duplicates import duplicates
from .finding import SEVERITIES, Audit
from .separation import noise_separation, perfect_separation


def audit(X: Any, y: Any = None, groups: Any = None, batches: Any = None) -> Audit:
    """Look for reasons why the classes might differ that are not biology. Gravest first.

    Give the whole of each spectrum, with any region that the search leaves out.

    >>> import evoprot
    >>> data = evoprot.simulate(40, 500)
    >>> audit(data.X, data.y)
    The audit found nothing.
    >>> [finding.kind for finding in audit(data.X, data.y, batches=data.y)]
    ['batch']
    """
    cohort = Cohort.of(X, y, groups, batches).with_copies_joined()
    findings = [
        *noise_separation(cohort),
        *batch_confounding(cohort),
        *missingness(cohort),
        *duplicates(cohort),
        *perfect_separation(cohort),
    ]
    return Audit(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))
