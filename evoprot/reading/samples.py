"""Which samples are used: those that the user chose, without QCs, blanks and failed runs."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..utils.arrays import BoolArray, FloatArray, medians
from ..utils.errors import InputError, unknown
from . import names
from .features import annotations_of
from .options import Options, option
from .roles import column_for, drop_and_warn, role_columns

POOLED, BLANK, STANDARD = "pooled QC", "blank", "standard"
# These patterns must match the whole of an annotation, or any words of an id.
CONTROL_NAMES = {
    BLANK: r"((process|solvent|extraction|method|reagent|system|qc) )?(blank|blk)s?|ntc",
    POOLED: r"((pooled|pool|study|sample) )?([pst]?qcs?|quality controls?)( (pool|sample))?"
    r"|pool(ed)?( sample)?",
    STANDARD: r"calibrators?|calibrants?|calibration standard",
}
# The words below also name arms of a study, so they count only in a column of sample types.
CONTROL_TYPES = {
    BLANK: r"buffer|solvent|negative control|zero sample|double blank",
    STANDARD: r"standard|std|cal|plate control",
}
# Every match of those patterns contains one of these, which rules most cells out quickly.
HINT = "qc|qual|pool|bla?n?k|calib|ntc"
TYPE_COLUMN = re.compile(r"(.* )?(sample|file|injection) ?type|type|role|task")
# A median over this many features is precise enough, and is quick on a wide table.
SAMPLED_FEATURES = 500
# Repeated injections of one pool vary less than people do. These are the largest ratios of their
# spread to that of the other samples: by values alone, and where a name suggests a pool too.
POOL_SPREAD, NAMED_POOL_SPREAD = 0.3, 0.7


def keep_where(data: Dataset, options: Options) -> None:
    """Keep the samples that meet all the conditions in `where`."""
    columns = role_columns(data, options)
    for title, wanted in (options.where or {}).items():
        keep_samples(data, column_for(columns, "where", title), wanted, "where")
        if not len(data.X):
            raise InputError(f"No sample meets all the conditions in {option('where')}.")


def _requested_values(wanted: Sequence[str]) -> set[str]:
    """Return the requested values in canonical form, both whole and split at their commas."""
    return {names.canonical(part) for text in wanted for part in (text, *text.split(","))}


def keep_samples(data: Dataset, column: pd.Series, wanted: Sequence[str], setting: str) -> None:
    """Keep the samples with a wanted value in `column`.

    `setting` is the option that asked for it.
    """
    cells = column.fillna("").astype(str)
    keys = cells.map(names.canonical)
    present, chosen = set(keys), set()
    for text in wanted:
        for part in [text] if names.canonical(text) in present else text.split(","):
            if names.canonical(part) not in present:
                what = f"value of {column.name!r} in {option(setting)}:"
                raise unknown(what, part, set(cells) - {""})
            chosen.add(names.canonical(part))
    others = data.X.index[~keys.loc[data.X.index].isin(chosen)]
    data.drop_samples(others.tolist(), f"{column.name!r} is not {' or '.join(wanted)}")


def drop_named_controls(data: Dataset, options: Options) -> None:
    """Drop the QCs, blanks and standards that an annotation or an id names.

    A column of classes or sample types is trusted. Elsewhere the values must confirm the name.
    """
    annotations = annotations_of(data)
    columns = [annotations[title] for title in annotations if title not in options.ignore]
    label = options.label and names.find(options.label, annotations)
    # Samples that the user asks for by name stay, whatever their other columns say.
    wanted = _requested_values([*options.classes, *chain(*(options.where or {}).values())])
    asked = [value for value in wanted if _control_kind(value, False, True)]
    stays = annotations.map(names.canonical).isin(asked).any(axis=1) if asked else np.False_
    for column in [*columns, data.X.index.to_series(name="")]:
        title, is_id = names.words(str(column.name)), column.name == ""
        is_type = bool(TYPE_COLUMN.fullmatch(title))
        is_trusted = is_type or title in names.LABELS or column.name == label
        is_trusted |= data.y is not None and column.name == data.y.name
        texts = column if is_type else column[column.astype(str).str.contains(HINT, case=False)]
        kinds = {text: _control_kind(text, is_id, is_type) for text in texts.dropna().unique()}
        for kind in sorted(set(kinds.values()) - {""}):
            rows = ((column.map(kinds) == kind) & ~stays).loc[data.X.index].to_numpy()
            if rows.any() and not rows.all() and (is_trusted or _values_agree(data, rows, kind)):
                _set_aside(data, rows, kind, "by id and values" if is_id else f"by {column.name!r}")


def _control_kind(text: str, is_id: bool, is_type: bool) -> str:
    """Return the kind of control that a text names, or an empty string."""
    plain = " ".join(re.findall("[a-z]+", text.lower()))
    for kind, pattern in [*CONTROL_NAMES.items(), *(CONTROL_TYPES.items() if is_type else ())]:
        if re.search(rf"\b({pattern})\b", plain) if is_id else re.fullmatch(pattern, plain):
            return kind
    return ""


def drop_controls(data: Dataset, options: Options) -> None:
    """Drop a class, or the unlabelled samples, if the values show a pooled QC or a blank."""
    assert data.y is not None
    labels = data.y.fillna("")
    sizes = labels.value_counts()
    if options.classes or options.outcome == "number":
        return
    if not 3 <= len(sizes) <= 20 or data.X.shape[1] < 5:
        return
    values, ids = _some_columns(data), labels.index
    spreads = {label: _spread(values[labels == label]) for label in sizes.index[sizes >= 3]}
    for label in sizes.index:
        rows = (labels == label).to_numpy()
        # An id such as "QC3" together with a class of its own is enough, whatever the values.
        kinds = {_control_kind(str(sample), True, False) for sample in ids[rows][:100]}
        others = [spread for other, spread in spreads.items() if other != label]
        kind = (len(kinds) == 1 and kinds.pop()) or _control_kind_by_values(values, rows, others)
        rows = data.X.index.isin(ids[rows])
        if kind:
            why = f"although of the class {label!r}; {option('classes')} keeps them"
            _set_aside(data, rows, kind, why if label else "without a class", warns=bool(label))


def _control_kind_by_values(values: FloatArray, rows: BoolArray, spreads: list[FloatArray]) -> str:
    """Return the kind of control that these rows look like, given the other classes' `spreads`.

    A blank has under a tenth of the others' level in most features. A pool is tight, and lies at
    the centre of the others.
    """
    ours, others = medians(values[rows]), medians(values[~rows])
    if not (values < 0).any() and (np.nan_to_num(ours) < others / 10).mean() > 0.8:
        return BLANK
    if rows.sum() < 3 or len(spreads) < 2:
        return ""
    spread = _spread(values[rows])
    if max(_median_ratio(spread, other) for other in spreads) >= POOL_SPREAD:
        return ""
    is_central = _median_ratio(np.abs(ours - others), _spread(values[~rows])) < 1
    return POOLED if is_central else ""


def drop_normal_tissue(data: Dataset) -> None:
    """Drop TCGA's samples of normal tissue from among tumours, whose survival they repeat."""
    is_normal = np.asarray(data.X.index.astype(str).str.match(r"TCGA\W\w\w\W\w{4}\W1\d"))
    if not is_normal.all():
        drop_and_warn(data, is_normal, "normal tissue, by TCGA's barcode")


def drop_failed(data: Dataset) -> None:
    """Drop samples with only zeros and gaps, unless that could be chance, as with genotypes."""
    values = data.X.to_numpy()
    suspects = np.flatnonzero(~np.nan_to_num(values[:, :: values.shape[1] // 50 + 1]).any(axis=1))
    rows = suspects[~np.nan_to_num(values[suspects]).any(axis=1)]
    if not 0 < len(rows) < len(values) or values.shape[1] < 3:
        return
    n_zeros = len(values) - len(rows) - np.count_nonzero((values < 0) | (values > 0), axis=0)
    shares = (n_zeros + 1) / (len(values) - len(rows) + 2)
    # This is the expected number of samples that are all zero by chance.
    if shares.prod() * len(values) > 0.01 or _are_codes(values):
        rows = rows[np.isnan(values[rows]).all(axis=1)]
    drop_and_warn(data, np.isin(np.arange(len(values)), rows), "failed: all zero or missing")


def _are_codes(values: FloatArray) -> bool:
    """Tell whether the values are a few small codes, among which zero is an ordinary value."""
    return values.shape[1] < 50 and bool(np.isin(np.nan_to_num(values), (-1, 0, 1, 2)).all())


def _set_aside(data: Dataset, rows: BoolArray, kind: str, why: str, warns: bool = False) -> None:
    if kind == POOLED:
        data.qc = pd.concat([data.qc, data.X[rows]])
    if warns:
        drop_and_warn(data, rows, f"{kind}, {why}")
    else:
        data.drop_samples(data.X.index[rows].tolist(), f"{kind}, {why}")


def _values_agree(data: Dataset, rows: BoolArray, kind: str) -> bool:
    """Tell whether supposed blanks are lower than the samples, or other controls more alike."""
    values = _some_columns(data)
    if kind == BLANK:
        filled = np.nan_to_num(values, nan=float(np.nanmin(values)))
        ours, others = filled[rows].mean(axis=0), medians(filled[~rows])
        return bool((ours < others).sum() > 3 * (ours > others).sum())
    ratio = _median_ratio(_spread(values[rows]), _spread(values[~rows]))
    return rows.sum() > 1 and ratio < NAMED_POOL_SPREAD


def _some_columns(data: Dataset) -> FloatArray:
    return np.asarray(data.X.to_numpy()[:, :: data.X.shape[1] // SAMPLED_FEATURES + 1])


def _spread(values: FloatArray) -> FloatArray:
    """Return each column's mean distance from its median, corrected for a small sample."""
    distances = np.abs(values - medians(values))
    counts = np.count_nonzero(~np.isnan(distances), axis=0)
    return np.asarray(np.nansum(distances, axis=0) / np.where(counts > 1, counts - 1, np.nan))


def _median_ratio(ours: FloatArray, others: FloatArray) -> float:
    """Return the median ratio over the features for which it is defined."""
    usable = (others > 0) & ~np.isnan(ours)
    return float(np.median(ours[usable] / others[usable])) if usable.any() else np.inf
