"""Whatever else is known of the samples, and goes with their outcome."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from scipy.stats import hypergeom

from ..cohort.cohort import Cohort, first_with_id
from ..cohort.folds import samples_by_stratum
from ..data.annotations import numbers_of, parse_column, stray_texts
from ..utils.arrays import FloatArray, IntArray, slices
from ..utils.errors import listing
from .findings import LEVEL, MOST_NAMES, AuditFinding, by_subject, first_rows, rank_tests

ANNOTATION_LEVEL = 0.01  # for all of a cohort's annotations together
MOST_CATEGORIES = 50
ROW_NUMBER = re.compile(r"(?i)\W*(idx|index|id|row|no|number|x|unnamed.*|column \d+)?\W*")
BINS = 5  # of a number, for an effect that does not only rise or fall


def variables(cohort: Cohort) -> tuple[dict[str, pd.Series], list[str]]:
    """The annotations that can be tested, and the names of those that cannot, such as free text."""
    truths = [parse_column(pd.Series(truth)) for truth in cohort.outcome.truth_columns().values()]
    known, others, most = {}, [], min(MOST_CATEGORIES, cohort.n_subjects / 3)
    for name, column in () if cohort.annotations is None else cohort.annotations.items():
        values = parse_column(column).reset_index(drop=True)
        if values.dtype.kind != "f" and stray_texts(column):  # The texts count as gaps.
            values = pd.Series(numbers_of(column)[0])
        if (
            (count := values.nunique()) < 2
            or _numbers_rows(name, values)
            or any(map(values.equals, truths))
        ):
            continue
        if (values.dtype.kind == "f" or count <= most) and values.count() >= 10:
            known[name] = values
        else:
            others.append(name)
    return known, others


def _numbers_rows(name: str, values: pd.Series) -> bool:
    """It shows only how the table is sorted. Under another name, it may be the order of runs."""
    return bool(
        ROW_NUMBER.fullmatch(name) and values.dtype.kind == "f" and (values.diff()[1:] == 1).all()
    )


def categories(values: pd.Series) -> IntArray:
    """Each sample's category, or the bin of its number. Gaps are one more."""
    if values.dtype.kind == "f" and values.nunique() > 2 * BINS:
        values = np.ceil(values.rank(pct=True) * BINS)
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def linked(
    cohort: Cohort, known: dict[str, pd.Series] | None = None
) -> dict[str, tuple[pd.Series, float]]:
    """The `variables` that go with the outcome, each with its p-value, the strongest first."""
    rows, known, found = first_rows(cohort), variables(cohort)[0] if known is None else known, {}
    strata = cohort.outcome.strata[rows]
    for name, values in known.items():
        table = samples_by_stratum(strata, categories(values.iloc[rows]))
        p = [_chi_squared(table[:, table.any(axis=0)])]
        if values.dtype.kind == "f":
            p.append(rank_tests(values.to_numpy()[rows, None], strata)[0][0])
        if (corrected := float(min(p)) * len(p) * len(known)) < ANNOTATION_LEVEL:
            found[name] = values, corrected
    return dict(sorted(found.items(), key=lambda item: item[1][1]))


def _chi_squared(table: FloatArray) -> float:
    """Pearson's p for independence."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    freedom = (len(table) - 1) * (table.shape[1] - 1)
    return float(chdtrc(freedom, ((table - expected) ** 2 / expected).sum())) if freedom else 1.0


def annotation_confounding(cohort: Cohort, known: dict[str, pd.Series]) -> Iterator[AuditFinding]:
    """Yield a warning if any of the `known` annotations goes with the outcome."""
    if found := linked(cohort, known):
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


BATCH_LEVEL = 0.01  # laxer than the rest: a lopsided batch misleads even if it arose by chance
LOPSIDED = 0.25  # the least gap between a class's share of a batch and of the other batches
ABSENT = 0.8  # the least gap between a feature's missing share in a class and in the others


def batch_confounding(cohort: Cohort) -> Iterator[AuditFinding]:
    if (numbers := cohort.batches) is None:
        return
    names = cohort.batch_names
    labels = cohort.outcome.stratum_names
    cells = numbers * len(labels) + cohort.outcome.strata
    seen = np.unique(cells * len(cohort) + first_with_id(cohort.subjects)) // len(cohort)
    table = np.bincount(seen, minlength=len(names) * len(labels)).reshape(
        len(names), -1
    )  # subjects
    sizes, totals = table.sum(axis=1, keepdims=True), table.sum(axis=0)
    gaps = table / sizes - (totals - table) / np.maximum(table.sum() - sizes, 1)
    p = hypergeom.sf(table - 1, table.sum(), totals, sizes) * table.size
    is_pure = (table > 0).sum(axis=1) == 1
    suspect = ((p < BATCH_LEVEL) & ((gaps >= LOPSIDED) | is_pure[:, None])).any(axis=1)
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


def missingness(cohort: Cohort) -> Iterator[AuditFinding]:
    values, rows = cohort.values, first_rows(cohort)
    members = np.zeros((len(cohort.outcome.stratum_names), len(values)), np.float32)
    members[cohort.outcome.strata[rows], rows] = 1
    by_sample, counts = np.zeros(len(values)), np.zeros((len(members), values.shape[1]))
    for columns in slices(values.shape[1], len(values), 256):
        if (missing := np.isnan(values[:, columns])).any():
            by_sample += missing.sum(axis=1)
            counts[:, columns] = members @ missing
    if by_sample.any():
        yield from _missing_overall(cohort, by_sample / values.shape[1])
        yield from _missing_by_feature(cohort, counts, members.sum(axis=1, dtype=float))


def _missing_overall(cohort: Cohort, by_sample: FloatArray) -> Iterator[AuditFinding]:
    shares, codes = by_subject(cohort, by_sample[:, None])
    p, areas = rank_tests(shares, codes)
    if p[0] < LEVEL:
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
    """`counts` are strata x features, of the subjects that lack a value."""
    totals, others = counts.sum(axis=0), sizes.sum() - sizes
    gaps = counts / sizes[:, None] - (totals - counts) / others[:, None]
    label, column = np.nonzero(np.abs(gaps) >= ABSENT)
    law = hypergeom(sizes.sum(), totals[column], sizes[label])
    p = np.minimum(law.sf(counts[label, column] - 1), law.cdf(counts[label, column]))
    if names := cohort.features.labels(np.unique(column[p * counts.size < LEVEL])):
        yield AuditFinding(
            "missingness",
            "warning",
            f"Whether {listing(names, 3)} {'is' if len(names) == 1 else 'are'} missing all but "
            "gives the outcome away. That can be biology, or groups that were measured apart.",
            {"n_features": len(names), "features": names[:MOST_NAMES]},
        )
