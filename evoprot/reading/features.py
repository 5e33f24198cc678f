"""Which numeric columns are features, what they are called, and how read counts are scaled."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ..data.dataset import Dataset, SetAside
from ..data.detection import set_to_limits
from ..data.features import Features
from ..data.numerals import are_beyond
from ..utils.arrays import BoolArray, FloatArray, IntArray, medians, slices
from ..utils.errors import InputError, listing
from . import names
from .cells import as_text
from .grid import Grid
from .options import Options, option
from .typed_tables import as_texts

UNLESS_KEPT = f"{option('keep')} makes it a feature"
UNSURE = "perhaps no measurements"
# With fewer samples, a measurement could rise throughout or follow the label by chance.
MIN_SAMPLES = 10
# People write these numbers for a missing value.
CODES = (-9999, -999, -99, -9, 999, 9999, 99999)

# A float32 matrix with more values is not converted to float64, which would take over 400 MB.
MAX_FLOAT64_VALUES = 50_000_000
# Sequencing counts thousands of genes. Fewer whole numbers are not taken for read counts.
MIN_GENES = 2000


def annotations_of(data: Dataset) -> pd.DataFrame:
    return pd.DataFrame(index=data.X.index) if data.annotations is None else data.annotations


def mark_as_own(table: pd.DataFrame, clashing: Iterable[str]) -> pd.DataFrame:
    """Rename the data's own columns whose titles a sheet uses too."""
    return table.rename(columns={title: f"{title} (in the data)" for title in clashing})


def excluded_by_name(
    header: Sequence[str], options: Options, label: str | None, body: Grid | pd.DataFrame,
    is_list: bool,
) -> dict[int, str]:  # fmt: skip
    """Return the columns that are not features by their name or an option, with the reasons.

    A symbol such as EFS is a feature if it stands among features, or `is_list` says that the
    columns were a list of them, and its values in `body` are like theirs.
    """
    given = {names.find(name, header) for name in options.named_columns} | {label}
    kept, ignored = {*options.keep, *options.features}, set(options.ignore)
    why = f"named like an id, annotation or outcome; {UNLESS_KEPT}"
    named = [column for column in names.annotation_columns(header) if header[column] not in kept]
    reasons = {column: why for column in named if not header[column][:1].isdigit()}
    # Beside "OS_time", "OS" is no gene.
    stems = {names.words(header[column]).rpartition(" ")[0].upper() for column in named}
    for column in [c for c in reasons if re.fullmatch("[A-Z]{2,5}", header[c])]:
        near = range(max(column - 25, 0), min(column + 26, len(header)))
        others = [other for other in near if other not in named]
        is_among = is_list or (column - 1 in others and column + 1 in others)
        if others and is_among and header[column] not in stems:
            values = _numbers(body, [column, *others])
            if not is_unlike(values[:, 0], values[:, 1:]):
                del reasons[column]
    # An id has no decimals, so "texture_Id" among other textures is a feature.
    for column in [c for c in reasons if names.words(header[c]).endswith(" id")][:50]:
        is_among = 0 < column < len(header) - 1 and all(names.are_kin(header[column - 1 :][:3]))
        if is_among and (_numbers(body, [column]) % 1 > 0).mean() > 0.5:
            del reasons[column]
    reasons |= {column: "given a role" for column, name in enumerate(header) if name in given}
    reasons |= {column: "ignored" for column, name in enumerate(header) if name in ignored}
    return dict(sorted(reasons.items()))


def _numbers(body: Grid | pd.DataFrame, columns: list[int]) -> FloatArray:
    """Return the first values of some columns."""
    if isinstance(body, Grid):
        return body.take(slice(200), columns).numbers()
    return np.asarray(body.iloc[:200, columns])


def is_unlike(column: FloatArray, others: FloatArray) -> bool:
    """Tell whether a column alone holds whole numbers, or is far off the scale of the `others`."""
    levels = medians(abs(np.c_[column, others]))
    is_whole = ~(np.floor(values := np.c_[column, others]) < values).any(axis=0)
    is_within = np.fmin.reduce(levels[1:]) / 3 <= levels[0] <= 3 * np.fmax.reduce(levels[1:])
    return bool(not is_within or (is_whole[0] and is_whole[1:].mean() < 0.5))


def with_limits(data: Dataset, kinds: IntArray | None, options: Options) -> Dataset:
    """Give the features their floors and ceilings, if some `kinds` of cell lie beyond a limit."""
    if kinds is None:
        return data
    limits = set_to_limits(values := data.X.to_numpy(copy=True), kinds, options.labelled)
    data.X = pd.DataFrame(values, data.X.index, data.X.columns, copy=False)
    count, is_limited = np.count_nonzero(are_beyond(kinds)), limits == limits
    data.notes["Limits"] = (
        f"{count:,} values lie beyond a limit of detection, and are set to the one floor of "
        f"{is_limited[:, 0].sum():,} features or the one ceiling of {is_limited[:, 1].sum():,}"
    )
    if (is_flat := (values[:, :, None] == limits).any(axis=2).mean(axis=0) > 0.9).any():
        data.notes["Limits"] += f". Over 90% of {listing(data.X.columns[is_flat])} then lie there"
    details = data.feature_annotations
    details = pd.DataFrame(index=data.X.columns) if details is None else details
    data.feature_annotations = details.assign(floor=limits[:, 0], ceiling=limits[:, 1])
    return data


def ask_about_codes(data: Dataset, table: pd.DataFrame, options: Options) -> None:
    """Raise a doubt if a number such as -999 lies far from all the other values of its columns.

    It must also be commoner than the numbers around it, which a count that is 999 by chance is not.
    """
    values = table.to_numpy()
    extremes = np.c_[np.fmin.reduce(values), np.fmax.reduce(values)]
    # A database may have a negative code for each reason of a gap, and no other negative value.
    # A value nearer to zero may be the floor of a logarithm.
    if (lows := extremes[extremes[:, 0] < 0, 0]).size and (lows == np.floor(lows)).all():
        free = table.loc[:, (extremes[:, 0] < 0) & ~table.columns.isin(options.keep)]
        codes = np.unique((cells := free.to_numpy())[cells < 0])
        is_repeated = np.count_nonzero(cells < 0) > len(codes)
        if is_repeated and len(codes) < 6 and (codes % 1 == 0).all() and codes[-1] < -50:
            data.notes.setdefault(
                "Doubt",
                f"The only negative values of {listing(free.columns)} are "
                f"{', '.join(f'{code:.0f}' for code in codes)}. Name each that is a code with "
                f"{option('missing')}, or else these with {option('keep')}.",
            )
    for code in [code for code in CODES if code in extremes]:
        part = table.loc[:, (extremes == code).any(axis=1) & ~table.columns.isin(options.keep)]
        others = part.mask(part == code)
        far = part.loc[:, ((others / code).max() < 1 / 3) & (others.count() > 4)]
        may_be_count = code > 0 and not (others % 1).any(axis=None)
        n_near = np.count_nonzero((abs(values - code) <= 1 + abs(code) / 100) & (values != code))
        if np.count_nonzero(far == code) > n_near + may_be_count:
            data.notes.setdefault(
                "Doubt",
                f"{code} lies far from the other values of {listing(far.columns)}. If it is a "
                f"code, name it with {option('missing')}, or else these with {option('keep')}.",
            )


def excluded_by_values(data: Dataset, options: Options) -> dict[int, str]:
    """Return the columns that are not features by their values, with the reasons.

    These are whole numbers that count the rows, repeat the label, or say yes or no among continuous
    features.
    """
    values = data.X.to_numpy()
    if len(values) < MIN_SAMPLES:
        return {}
    top = values[:MIN_SAMPLES]
    whole = np.flatnonzero(~(np.floor(top) < top).any(axis=0))
    if not len(whole):
        return {}
    # Where most columns are whole numbers, as with counts or genotypes, binary ones are features.
    are_few = len(whole) <= values.shape[1] / 2
    whole = whole[~data.X.columns[whole].isin([*options.keep, *options.features])]
    leaders = None
    if data.y is not None and 1 < data.y.nunique() <= len(values) / 5:
        _, first, codes = np.unique(pd.factorize(data.y)[0], return_index=True, return_inverse=True)
        # Each row is compared with the first row of its class.
        leaders = first[codes]
    reasons: dict[int, str] = {}
    for part in (whole[block] for block in slices(len(whole), len(values), least=64)):
        for why, holds in _patterns(values[:, part], leaders, are_few).items():
            reasons |= dict.fromkeys(part[holds].tolist(), f"{why}; {UNLESS_KEPT}")
    return reasons


def _patterns(values: FloatArray, leaders: IntArray | None, are_few: bool) -> dict[str, BoolArray]:
    """For each reason, mark the columns that it applies to."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    is_either = ((values == low) | (values == high) | np.isnan(values)).all(axis=0)
    patterns = {
        "counts the rows": (values[1:] > values[:-1]).all(axis=0),
        "coded yes or no": is_either
        & (low < high)
        & np.isin([low, high], range(-1, 3)).all(0)
        & are_few,
    }
    if leaders is not None:
        patterns["repeats the label"] = (values == values[leaders]).all(axis=0) & (low < high)
    return patterns


def by_reason(columns: list[tuple[str, str]]) -> list[SetAside]:
    """Gather annotations, given as their titles and why they are no features, by that reason."""
    reasons = dict.fromkeys(why for _, why in columns)
    return [SetAside("annotation", [t for t, own in columns if own == why], why) for why in reasons]


def move_to_annotations(data: Dataset, reasons: dict[int, str]) -> None:
    """Move columns of `X` to the annotations, and record the reasons."""
    data.set_aside += by_reason([(data.X.columns[column], why) for column, why in reasons.items()])
    if reasons:
        moved = data.X.iloc[:, list(reasons)].map(as_text)
        data.annotations = pd.concat([data.annotations, moved], axis=1)
        data.annotations.columns = names.make_unique(data.annotations.columns)
        data.X = data.X.drop(columns=moved.columns)


def prepare_features(data: Dataset, options: Options, grid: Grid | None = None) -> Dataset:
    """Make the features' names unique, apply any legend, and scale read counts.

    `grid` is the table that `data` came from, or None if a reader made the `Dataset` itself.
    """
    _rename(data, list(map(str, data.X.columns.tolist())))
    if grid is None:
        _tidy_samples(data)
        if data.X.size <= MAX_FLOAT64_VALUES or set(data.X.dtypes) != {np.dtype(np.float32)}:
            data.X = data.X.astype(float)
        is_list = data.feature_annotations is not None
        reasons = excluded_by_name(data.X.columns.tolist(), options, None, data.X, is_list)
        move_to_annotations(data, reasons)
    elif grid.legend is not None:
        _apply_legend(data, grid.legend, options)
    may_be_genes = grid is not None or data.feature_annotations is not None  # unlike bare arrays
    are_counts = data.notes.pop("Counts", None) or (may_be_genes and _are_counts(data))
    if options.counts == "cpm" or (are_counts and options.counts is None):
        _scale_counts(data, options)
    return data


def _rename(data: Dataset, titles: list[str]) -> None:
    distinct = names.make_unique(titles)
    if distinct != titles:
        numbered = [new for new, old in zip(distinct, titles, strict=True) if new != old]
        data.notes["Repeats"] = f"features of one name are numbered in order, as {numbered[0]!r}"
    data.X.columns = distinct
    if data.feature_annotations is not None:
        data.feature_annotations = data.feature_annotations.set_axis(data.X.columns)


def _tidy_samples(data: Dataset) -> None:
    """Convert the annotations to text. Samples that share an id are numbered, and form a group."""
    annotations = annotations_of(data)
    columns = (as_texts(column) for _, column in annotations.items())
    titles = names.make_unique(map(str, annotations))
    annotations = pd.DataFrame(dict(zip(titles, columns, strict=True)), annotations.index)
    data.annotations = annotations.reindex(data.X.index) if data.X.index.is_unique else annotations
    if not data.X.index.is_unique:
        ids = pd.Series(data.X.index, data.X.index, name="repeated ids")
        data.groups = ids if data.groups is None else data.groups
        index = pd.Index(names.make_unique(map(str, ids)))
        for part in (data.X, data.y, data.groups, data.batches, data.annotations):
            if part is not None:
                part.index = index


def _apply_legend(data: Dataset, legend: pd.DataFrame, options: Options) -> None:
    """Name the features as another sheet does. Columns that it does not list become annotations."""
    sheet, is_listed = legend.index.name, data.X.columns.isin(legend.index)
    if is_listed.mean() <= 0.5:  # the sheet lists samples, and not features
        data.set_aside.append(SetAside("sheet", [sheet], f"see {option('samples')}"))
        return
    is_kept = is_listed | data.X.columns.isin([*options.keep, *options.features])
    why = f"not on the sheet {sheet!r}; {UNLESS_KEPT}"
    move_to_annotations(data, dict.fromkeys(np.flatnonzero(~is_kept).tolist(), why))
    codes = data.X.columns
    details = legend.reindex(codes).fillna("").assign(code=codes)
    if data.feature_annotations is not None:
        own = mark_as_own(data.feature_annotations, details.columns)
        details = pd.concat([details, own], axis=1)
    data.feature_annotations = details
    # The codes stay if they are the names that a model asks for.
    if not options.features or not set(options.features) <= set(codes):
        titles = details.pop(legend.columns[0])
        _rename(data, [title or code for title, code in zip(titles, codes, strict=True)])
        data.notes["Names"] = f"from {legend.columns[0]!r} on the sheet {sheet!r}"
        ignored = np.flatnonzero(data.X.columns.isin(options.ignore))
        move_to_annotations(data, dict.fromkeys(ignored.tolist(), "ignored"))


def _are_counts(data: Dataset) -> bool:
    """Tell whether the values look like read counts.

    Unlike intensities, counts are whole numbers that run from a few to a great many in each sample.
    """
    values = data.X.to_numpy()[:20]
    if values.shape[1] < MIN_GENES or any((np.floor(abs(row)) != row).any() for row in values):
        return False
    has_few = np.median(((values > 0) & (values <= 20)).mean(axis=1)) > 0.01
    has_many = np.median(values.max(axis=1) - 20 * values.mean(axis=1)) > 100
    return bool(has_few and has_many) and Features.of(data.X).mz is None


def _scale_counts(data: Dataset, options: Options) -> None:
    """Scale each sample to counts per million of its own total, so a new sample needs no others."""
    if 0 < data.X.shape[1] <= len(options.features):
        raise InputError(
            "Counts are scaled by each sample's total, but the data hold only the model's genes. "
            f"Give all the genes, or counts per million with {option('counts')} raw."
        )
    values = data.X.to_numpy()
    totals = values.sum(axis=1, dtype=float, where=~np.isnan(values))
    # Ignored genes count towards the total, since a new sample's file will have them too.
    if data.annotations is not None:
        ignored = data.annotations.filter(items=options.ignore)
        totals += ignored.apply(pd.to_numeric, errors="coerce").sum(axis=1).to_numpy(float)
    data.X = data.X.mul(1e6 / np.where(totals > 0, totals, 1), axis=0)
    data.notes["Counts"] = f"per million of each sample's total; {option('counts')} raw keeps them"
