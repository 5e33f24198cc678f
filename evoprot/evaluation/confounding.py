"""The audit's checks for confounders: annotations, batches and missing values."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency, hypergeom

from ..cohort.cohort import Cohort, first_with_id
from ..cohort.design import Units
from ..cohort.folds import samples_by_stratum
from ..data.annotations import numbers_of, parse_column, stray_texts
from ..utils.arrays import FloatArray, IntArray, slices
from ..utils.errors import listing
from .audit_result import MOST_NAMES, SIGNIFICANCE, AuditFinding, by_subject, rank_tests, units_of
from .subgroups import not_applicable

# These levels are laxer than the audit's others, since a confounder misleads a search even if it
# arose by chance. Each holds for all of a cohort's annotations, or batches, together.
ANNOTATION_SIGNIFICANCE = BATCH_SIGNIFICANCE = 0.01
MOST_CATEGORIES = 50  # An annotation with more distinct texts is taken for free text.
FEWEST_VALUES = 10  # An annotation with fewer cannot show anything at that level.
ROW_NUMBER = re.compile(r"(?i)\W*(idx|index|id|row|no|number|x|unnamed.*|column \d+)?\W*")
BINS = 5  # A number is also tested in bins, to find an effect that does not only rise or fall.
# Among many subjects a harmless imbalance is significant, so the shares must also differ by this
# much: a class's share of one batch and of the others, or a feature's share of missing values in
# one class and in the others.
LEAST_BATCH_GAP, LEAST_MISSING_GAP = 0.25, 0.8


def testable_annotations(cohort: Cohort) -> tuple[dict[str, pd.Series], list[str]]:
    """Return the annotations that can be tested, and the names of others, such as free text."""
    truths = [parse_column(pd.Series(truth)) for truth in cohort.outcome.truth_columns().values()]
    known, others, most = {}, [], min(MOST_CATEGORIES, cohort.n_subjects / 3)
    for name, column in () if cohort.annotations is None else cohort.annotations.items():
        values = parse_column(column).reset_index(drop=True)
        if values.dtype.kind != "f" and stray_texts(column):  # The texts count as gaps.
            values = pd.Series(numbers_of(column)[0])
        if (
            (count := values.nunique()) < 2
            or _is_row_number(name, values)
            or any(map(values.equals, truths))
        ):
            continue
        # What only some outcomes have, as only cases have a stage, follows from the outcome.
        is_general = not not_applicable(values.rename(name), cohort.outcome).any()
        if (
            is_general
            and (values.dtype.kind == "f" or count <= most)
            and values.count() >= FEWEST_VALUES
        ):
            known[name] = values
        else:
            others.append(name)
    return known, others


def _is_row_number(name: str, values: pd.Series) -> bool:
    """Tell whether this only counts the rows. Under another name it may be the order of runs."""
    return bool(
        ROW_NUMBER.fullmatch(name) and values.dtype.kind == "f" and (values.diff()[1:] == 1).all()
    )


def categories(values: pd.Series) -> IntArray:
    """Number each sample's category, or the bin of its value. Missing values form a category."""
    if values.dtype.kind == "f" and values.nunique() > 2 * BINS:
        values = np.ceil(values.rank(pct=True) * BINS)
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def confounders(
    cohort: Cohort, known: dict[str, pd.Series] | None = None
) -> dict[str, tuple[pd.Series, float]]:
    """Return the annotations that go with the outcome, with their p-values, strongest first."""
    known = testable_annotations(cohort)[0] if known is None else known
    rows, found = units_of(cohort).first_rows, {}
    strata = cohort.outcome.strata[rows]
    for name, values in known.items():
        table = samples_by_stratum(strata, categories(values.iloc[rows]))
        p = [chi2_contingency(table[:, table.any(axis=0)], correction=False).pvalue]
        if values.dtype.kind == "f":
            p.append(rank_tests(values.to_numpy()[rows, None], strata)[0][0])
        if (corrected := float(min(p)) * len(p) * len(known)) < ANNOTATION_SIGNIFICANCE:
            found[name] = values, corrected
    return dict(sorted(found.items(), key=lambda item: item[1][1]))


def check_annotations(cohort: Cohort, known: dict[str, pd.Series]) -> Iterator[AuditFinding]:
    """Yield a warning if any of the `known` annotations goes with the outcome."""
    if found := confounders(cohort, known):
        names = list(found)
        yield AuditFinding(
            "annotation",
            "warning",
            f"{listing(names, 6)} go{'es' if len(names) == 1 else ''} with the outcome. Unless "
            "that is a consequence of it, a panel may learn this in its place. Adjust for a "
            "property of the subjects with covariates= (--covariate), and for one of the "
            "measurement with batch= (--batch).",
            {"annotations": names, "p_values": [p for _, p in found.values()]},
        )


def check_batches(cohort: Cohort) -> Iterator[AuditFinding]:
    """Yield a finding if any batch holds far more of one class than the other batches do."""
    if (numbers := cohort.batches) is None:
        return
    names = cohort.batch_names
    labels = cohort.outcome.stratum_names
    cells = numbers * len(labels) + cohort.outcome.strata
    # A subject counts once in each cell of batches x strata.
    rows = Units.of(cells * len(cohort) + first_with_id(cohort.subjects)).first_rows
    table = np.bincount(cells[rows], minlength=len(names) * len(labels)).reshape(len(names), -1)
    sizes, totals = table.sum(axis=1, keepdims=True), table.sum(axis=0)
    gaps = table / sizes - (totals - table) / np.maximum(table.sum() - sizes, 1)
    p = hypergeom.sf(table - 1, table.sum(), totals, sizes) * table.size
    is_pure = (table > 0).sum(axis=1) == 1
    is_uneven = (gaps >= LEAST_BATCH_GAP) | is_pure[:, None]
    suspect = ((p < BATCH_SIGNIFICANCE) & is_uneven).any(axis=1)
    if is_pure.all() and sizes.min() > 1:
        suspect[:] = True
    if not suspect.any():
        return
    flagged = sorted(np.flatnonzero(suspect), key=lambda batch: (~is_pure[batch], p[batch].min()))
    cases = []
    for batch in flagged[:3]:
        label, size = gaps[batch].argmax(), sizes[batch, 0]
        share = f"all {size}" if is_pure[batch] else f"{table[batch, label]} of {size}"
        cases.append(f"in {names[batch]!r}, {share} subjects are {labels[label]!r}")
    more = f"; {len(flagged) - 3} more batches are lopsided" if len(flagged) > 3 else ""
    advice = "No test can tell them apart." if is_pure.all() else "Hold out whole batches to check."
    yield AuditFinding(
        "batch",
        "serious" if is_pure[suspect].any() else "warning",
        f"Outcome and batch go together: {'; '.join(cases)}{more}. A panel may learn the batch in "
        f"place of the outcome. {advice}",
        {
            "batches": [names[batch] for batch in flagged],
            "p_value": min(float(p.min()), 1.0),
            "counts": {
                name: dict(zip(labels, row, strict=True))
                for name, row in zip(names, table.tolist(), strict=True)
            },
        },
    )


def check_missingness(cohort: Cohort) -> Iterator[AuditFinding]:
    """Yield warnings if missing values go with the outcome, overall or in single features."""
    values, rows = cohort.values, units_of(cohort).first_rows
    members = np.zeros((len(cohort.outcome.stratum_names), len(values)), np.float32)
    members[cohort.outcome.strata[rows], rows] = 1
    by_sample, counts = np.zeros(len(values)), np.zeros((len(members), values.shape[1]))
    for columns in slices(values.shape[1], len(values), least=256):
        if (missing := np.isnan(values[:, columns])).any():
            by_sample += missing.sum(axis=1)
            counts[:, columns] = members @ missing
    if by_sample.any():
        yield from _missing_overall(cohort, by_sample / values.shape[1])
        yield from _missing_by_feature(cohort, counts, members.sum(axis=1, dtype=float))


def _missing_overall(cohort: Cohort, by_sample: FloatArray) -> Iterator[AuditFinding]:
    shares, codes = by_subject(cohort, by_sample[:, None])
    p, areas = rank_tests(shares, codes)
    if p[0] < SIGNIFICANCE:
        means = np.bincount(codes, shares[:, 0]) / np.bincount(codes)
        labels, area = cohort.outcome.stratum_names, np.abs(areas - 0.5).max() + 0.5
        yield AuditFinding(
            "missingness",
            "warning",
            f"Samples of {labels[means.argmax()]!r} lack {means.max():.1%} of their values, and "
            f"those of {labels[means.argmin()]!r} {means.min():.1%}; that share alone has an AUC "
            f"of {area:.2f}. A panel may learn the quality of a sample in place of its outcome.",
            {
                "missing": dict(zip(labels, means.tolist(), strict=True)),
                "auc": float(area),
                "p_value": float(p[0]),
            },
        )


def _missing_by_feature(
    cohort: Cohort, counts: FloatArray, sizes: FloatArray
) -> Iterator[AuditFinding]:
    """Test each feature. `counts` has strata x features of the subjects that lack a value."""
    totals, others = counts.sum(axis=0), sizes.sum() - sizes
    gaps = counts / sizes[:, None] - (totals - counts) / others[:, None]
    label, column = np.nonzero(np.abs(gaps) >= LEAST_MISSING_GAP)
    law = hypergeom(sizes.sum(), totals[column], sizes[label])
    p = np.minimum(law.sf(counts[label, column] - 1), law.cdf(counts[label, column]))
    if names := cohort.features.labels(np.unique(column[p * counts.size < SIGNIFICANCE])):
        yield AuditFinding(
            "missingness",
            "warning",
            f"Whether {listing(names, 3)} {'is' if len(names) == 1 else 'are'} missing all but "
            "gives the outcome away. That can be biology, or groups that were measured apart.",
            {"n_features": len(names), "features": names[:MOST_NAMES]},
        )
