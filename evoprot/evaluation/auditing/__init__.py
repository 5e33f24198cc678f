"""Checks on the data for what cross-validation cannot see."""

from typing import Any

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.replicates import with_replicates
from ...data.matrix_noise import noise_columns
from ...outcomes.kinds import kind_of
from ...utils.errors import InputError, listing
from ...utils.wording import counted
from .annotations import annotation_confounding, variables
from .confounding import batch_confounding, missingness
from .duplicates import duplicates, found_replicates
from .finding import SEVERITIES, Audit, AuditFinding
from .oddities import failed_samples, odd_features
from .separation import noise_separation, perfect_separation


def audit(
    X: Any, y: Any = None, groups: Any = None, batches: Any = None, annotations: Any = None
) -> Audit:
    """Look for reasons why the outcomes might differ that are not biology. Gravest first.

    Give the whole of each spectrum, with any region that the search leaves out, and in
    `annotations` a table of all else that is known of the samples. `X` may be a `Dataset`.

    >>> import evoprot
    >>> data = evoprot.simulate(40, 500)
    >>> len(audit(data.X, data.y))
    0
    >>> [finding.kind for finding in audit(data.X, data.y, batches=data.y)]
    ['batch']
    """
    given = Cohort.of(X, y, groups, batches, annotations=annotations, kind=kind_of(y, X))
    findings = []
    try:
        cohort = with_replicates(given)
    except InputError as doubt:
        cohort = with_replicates(given, by_values=False)
        findings.append(AuditFinding("replicates", "serious", str(doubt), {}))
    noise = np.flatnonzero(noise_columns(cohort.features, cohort.values))
    known, untestable = variables(cohort)
    findings += [
        *noise_separation(cohort, noise),
        *batch_confounding(cohort),
        *annotation_confounding(cohort, known),
        *odd_features(cohort),
        *missingness(cohort),
        *failed_samples(cohort),
        *duplicates(cohort),
        *found_replicates(cohort),
        *perfect_separation(cohort),
    ]
    result = Audit(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))
    result.checked, result.unchecked = _scope(cohort, len(noise) > 0, list(known), untestable)
    return result


def _scope(
    cohort: Cohort, has_noise: bool, known: list[str], others: list[str]
) -> tuple[list[str], list[str]]:
    checked = [
        "replicates, copies and failed samples",
        "missing values",
        "features that give the outcome away",
    ]
    unchecked = []
    if has_noise:
        checked.append("the matrix noise")
    if cohort.batches is not None:
        checked.append(counted(len(cohort.batch_names), "batch"))
    if known:
        checked.append(
            f"whether {listing(known, 8)} go{'es' if len(known) == 1 else ''} with the outcome"
        )
    if cohort.covariates is not None:
        checked.append(f"what the panel adds to {listing(list(cohort.covariates))}")
    if others:
        unchecked.append(f"{listing(others)}, for too many different texts or too few values")
    if not (known or others) and cohort.batches is None and cohort.covariates is None:
        unchecked.append(
            "confounding by age, sex, site or order of runs, of which the data say nothing"
        )
    return checked, [*unchecked, "any flaw that all the samples share, or that no column records"]
