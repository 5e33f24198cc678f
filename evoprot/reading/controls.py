"""Rows that are no subjects: pooled QCs, blanks, standards, and samples that failed."""

import re
from itertools import chain

import numpy as np
import pandas as pd

from ..core.arrays import BoolArray, FloatArray
from ..core.dataset import Dataset
from . import names
from .options import Options, option
from .roles import annotations_of, drop_and_warn
from .selection import keys_of

POOLED, BLANK, STANDARD = "pooled QC", "blank", "standard"
# The whole of an annotation's words, or any of an id's.
KINDS = {
    BLANK: r"((process|solvent|extraction|method|reagent|system|qc) )?(blank|blk)s?",
    POOLED: r"((pooled|pool|study|sample) )?([pst]?qcs?|quality controls?)( (pool|sample))?"
    r"|pool(ed)?( sample)?",
    STANDARD: r"calibrators?|calibrants?|calibration standard",
}
# These are also arms of a study, so they count only where a column tells the type of a sample.
TYPES = {BLANK: r"buffer|solvent|negative control", STANDARD: r"standard|std|plate control"}
HINT = "qc|qual|pool|bla?n?k|calib"  # spares most cells the patterns
TYPE_COLUMN = re.compile(r"(.* )?(sample|file|injection) ?type|type|role")
GLANCE = 500  # features whose values are looked at
# The spread of repeated injections, as a share of that of the most uniform class.
TIGHT, TIGHT_IF_NAMED = 0.3, 0.7


def drop_named(data: Dataset, options: Options) -> None:
    """By an annotation or an id. One that is not about classes must be borne out by the values."""
    known = annotations_of(data)
    columns = [known[title] for title in known if title not in options.ignore]
    label = options.label and names.find(options.label, known)
    # Samples that the user asks for by name stay, whatever their other columns say.
    wanted = keys_of([*options.classes, *chain(*(options.where or {}).values())])
    asked = [one for one in wanted if _kind(one, False, True)]
    stays = known.map(names.key).isin(asked).any(axis=1) if asked else pd.Series(False, known.index)
    for column in [*columns, data.X.index.to_series(name="")]:
        title, is_id = names.words(str(column.name)), column.name == ""
        is_type = bool(TYPE_COLUMN.fullmatch(title))
        is_trusted = is_type or title in names.LABELS or column.name == label
        is_trusted |= data.y is not None and column.name == data.y.name
        texts = column if is_type else column[column.astype(str).str.contains(HINT, case=False)]
        kinds = {text: _kind(text, is_id, is_type) for text in texts.dropna().unique()}
        for kind in sorted(set(kinds.values()) - {""}):
            rows = ((column.map(kinds) == kind) & ~stays).loc[data.X.index].to_numpy()
            if rows.any() and not rows.all() and (is_trusted or _values_agree(data, rows, kind)):
                _drop(data, rows, kind, "by id and values" if is_id else f"by {column.name!r}")


def _kind(text: str, is_id: bool, is_type: bool) -> str:
    plain = " ".join(re.findall("[a-z]+", text.lower()))
    for kind, pattern in [*KINDS.items(), *(TYPES.items() if is_type else ())]:
        if re.search(rf"\b({pattern})\b", plain) if is_id else re.fullmatch(pattern, plain):
            return kind
    return ""


def drop_unlike_samples(data: Dataset, options: Options) -> None:
    """By the values: a class, or the unlabelled rows, that is one pool or next to nothing."""
    assert data.y is not None
    labels = data.y.fillna("")
    sizes = labels.value_counts()
    if options.classes or options.time or options.outcome == "number":
        return
    if not 3 <= len(sizes) <= 20 or data.X.shape[1] < 5:
        return
    values, ids = _some_columns(data), labels.index
    spreads = {one: _spread(values[labels == one]) for one in sizes.index[sizes >= 3]}
    for label in sizes.index:
        rows = (labels == label).to_numpy()
        # An id such as "QC3" and a class of its own are two signs, whatever the values.
        kinds = {_kind(str(one), True, False) for one in ids[rows][:100]}
        others = [spread for one, spread in spreads.items() if one != label]
        kind = (len(kinds) == 1 and kinds.pop()) or _kind_of_values(values, rows, others)
        rows = data.X.index.isin(ids[rows])
        if kind and label:
            why = f"although of the class {label!r}; {option('classes')} keeps them"
            _keep_if_pooled(data, rows, kind)
            drop_and_warn(data, rows, f"{kind}, {why}")
        elif kind:
            _drop(data, rows, kind, "without a class")


def _kind_of_values(values: FloatArray, rows: BoolArray, spreads: list[FloatArray]) -> str:
    """`spreads` are those within each of the other classes."""
    ours, others = _median(values[rows]), _median(values[~rows])
    if not (values < 0).any() and (np.nan_to_num(ours) < others / 10).mean() > 0.8:
        return BLANK
    if rows.sum() < 3 or len(spreads) < 2:
        return ""
    spread = _spread(values[rows])
    if max(_ratio(spread, one) for one in spreads) >= TIGHT:
        return ""
    is_central = _ratio(np.abs(ours - others), _spread(values[~rows])) < 1
    return POOLED if is_central else ""


def drop_failed(data: Dataset) -> None:
    """Samples with nothing but zeros and gaps, unless that is common, as among a few genotypes."""
    values = data.X.to_numpy()
    suspects = np.flatnonzero(~np.nan_to_num(values[:, :: values.shape[1] // 50 + 1]).any(axis=1))
    rows = suspects[~np.nan_to_num(values[suspects]).any(axis=1)]
    if not 0 < len(rows) < len(values) or values.shape[1] < 3:
        return
    n_zeros = len(values) - len(rows) - np.count_nonzero((values < 0) | (values > 0), axis=0)
    shares = (n_zeros + 1) / (len(values) - len(rows) + 2)
    if shares.prod() * len(values) > 0.01 or _are_codes(values):
        rows = rows[np.isnan(values[rows]).all(axis=1)]
    drop_and_warn(data, np.isin(np.arange(len(values)), rows), "failed: all zero or missing")


def _are_codes(values: FloatArray) -> bool:
    return values.shape[1] < 50 and bool(np.isin(np.nan_to_num(values), (-1, 0, 1, 2)).all())


def _drop(data: Dataset, rows: BoolArray, kind: str, why: str) -> None:
    _keep_if_pooled(data, rows, kind)
    data.drop_samples(data.X.index[rows].tolist(), f"{kind}, {why}")


def _keep_if_pooled(data: Dataset, rows: BoolArray, kind: str) -> None:
    if kind == POOLED:
        data.qc = pd.concat([data.qc, data.X[rows]])


def _values_agree(data: Dataset, rows: BoolArray, kind: str) -> bool:
    """Whether blanks are lower than the others, and repeated injections more alike."""
    values = _some_columns(data)
    if kind == BLANK:
        filled = np.nan_to_num(values, nan=float(np.nanmin(values)))
        ours, others = filled[rows].mean(axis=0), _median(filled[~rows])
        return bool((ours < others).sum() > 3 * (ours > others).sum())
    return rows.sum() > 1 and _ratio(_spread(values[rows]), _spread(values[~rows])) < TIGHT_IF_NAMED


def _some_columns(data: Dataset) -> FloatArray:
    return np.asarray(data.X.to_numpy()[:, :: data.X.shape[1] // GLANCE + 1])


def _median(values: FloatArray) -> FloatArray:
    """Of each column, without its gaps. NumPy's own takes ten times as long."""
    ordered, counts = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    middle = np.take_along_axis(ordered, np.stack([(counts - 1) // 2, counts // 2]), axis=0)
    return np.asarray(middle.mean(axis=0))


def _spread(values: FloatArray) -> FloatArray:
    """The mean distance from the median, which few samples do not understate much."""
    distances = np.abs(values - _median(values))
    counts = np.count_nonzero(~np.isnan(distances), axis=0)
    return np.asarray(np.nansum(distances, axis=0) / np.where(counts > 1, counts - 1, np.nan))


def _ratio(ours: FloatArray, others: FloatArray) -> float:
    """The median over the features of which both say something."""
    usable = (others > 0) & ~np.isnan(ours)
    return float(np.median(ours[usable] / others[usable])) if usable.any() else np.inf
