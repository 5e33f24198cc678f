"""What happens to the features of every table: distinct names, a legend, and read counts."""

import numpy as np
import pandas as pd

from ..core.dataset import Dataset, SetAside
from ..core.errors import InputError
from ..core.features import Features
from . import names
from .grid import Grid
from .measurements import UNLESS_KEPT, by_name, demote
from .options import Options, option
from .roles import annotations_of
from .typed import as_texts

MOST_WIDENED = 50_000_000  # values; a larger float32 matrix stays so, in half the memory
FEWEST_GENES = 2000  # for whole numbers to be taken as read counts unasked


def settle_features(data: Dataset, options: Options, grid: Grid | None = None) -> Dataset:
    """Finish a reader's `Dataset`, or the one that was understood from `grid`."""
    _rename(data, list(map(str, data.X.columns.tolist())))
    if grid is None:
        _tidy_samples(data)
        if data.X.size <= MOST_WIDENED or set(data.X.dtypes) != {np.dtype(np.float32)}:
            data.X = data.X.astype(float)
        demote(data, by_name(data.X.columns.tolist(), options))
    elif grid.legend is not None:
        _apply_legend(data, grid.legend, options)
    may_be_genes = grid is not None or data.feature_annotations is not None  # unlike bare arrays
    are_counts = data.notes.pop("Counts", None) or (may_be_genes and _are_counts(data))
    if options.counts == "cpm" or (are_counts and options.counts is None):
        _scale(data, options)
    return data


def _rename(data: Dataset, titles: list[str]) -> None:
    distinct = names.distinct(titles)
    if distinct != titles:
        numbered = [new for new, old in zip(distinct, titles, strict=True) if new != old]
        data.notes["Repeats"] = f"features of one name are numbered in order, as {numbered[0]!r}"
    data.X.columns = distinct
    if data.feature_annotations is not None:
        data.feature_annotations = data.feature_annotations.set_axis(data.X.columns)


def _tidy_samples(data: Dataset) -> None:
    """Annotations become text. Samples that share an id are numbered, and are one subject's."""
    known = annotations_of(data)
    titles, columns = names.distinct(map(str, known)), (as_texts(one) for _, one in known.items())
    known = pd.DataFrame(dict(zip(titles, columns, strict=True)), known.index)
    data.annotations = known.reindex(data.X.index) if data.X.index.is_unique else known
    if not data.X.index.is_unique:
        ids = pd.Series(data.X.index, data.X.index, name="repeated ids")
        data.groups = ids if data.groups is None else data.groups
        index = pd.Index(names.distinct(map(str, ids)))
        for part in (data.X, data.y, data.groups, data.batches, data.annotations):
            if part is not None:
                part.index = index


def _apply_legend(data: Dataset, legend: pd.DataFrame, options: Options) -> None:
    """Name the features as another sheet does. Columns that it does not list are none."""
    sheet, is_listed = legend.index.name, data.X.columns.isin(legend.index)
    if is_listed.mean() <= 0.5:  # it names samples
        data.set_aside.append(SetAside("sheet", [sheet], f"see {option('samples')}"))
        return
    is_kept = is_listed | data.X.columns.isin([*options.keep, *options.features])
    why = f"not on the sheet {sheet!r}; {UNLESS_KEPT}"
    demote(data, dict.fromkeys(np.flatnonzero(~is_kept).tolist(), why))
    codes = data.X.columns
    details = legend.reindex(codes).fillna("").assign(code=codes)
    if data.feature_annotations is not None:
        own = data.feature_annotations.rename(
            columns={one: f"{one} (in the data)" for one in details}
        )
        details = pd.concat([details, own], axis=1)
    data.feature_annotations = details
    if not options.features or not set(options.features) <= set(codes):  # as a model knows them
        titles = details.pop(legend.columns[0])
        _rename(data, [title or code for title, code in zip(titles, codes, strict=True)])
        data.notes["Names"] = f"from {legend.columns[0]!r} on the sheet {sheet!r}"
        ignored = np.flatnonzero(data.X.columns.isin(options.ignore))
        demote(data, dict.fromkeys(ignored.tolist(), "ignored"))


def _are_counts(data: Dataset) -> bool:
    """Many whole numbers, from a few to a great many in each sample, unlike any intensities."""
    values = data.X.to_numpy()[:20]
    if values.shape[1] < FEWEST_GENES or any((np.floor(abs(row)) != row).any() for row in values):
        return False
    has_few = np.median(((values > 0) & (values <= 20)).mean(axis=1)) > 0.01
    has_many = np.median(values.max(axis=1) - 20 * values.mean(axis=1)) > 100
    return bool(has_few and has_many) and Features.of(data.X).mz is None


def _scale(data: Dataset, options: Options) -> None:
    """By each sample's own total, so that a new sample needs no others."""
    if 0 < data.X.shape[1] <= len(options.features):
        raise InputError(
            "Counts are scaled by each sample's total, but the data hold only the model's genes. "
            f"Give all the genes, or counts per million with {option('counts')} raw."
        )
    values = data.X.to_numpy()
    totals = values.sum(axis=1, dtype=float, where=~np.isnan(values))
    if data.annotations is not None:  # a new sample's file will have these genes too
        ignored = data.annotations.filter(items=options.ignore)
        totals += ignored.apply(pd.to_numeric, errors="coerce").sum(axis=1).to_numpy(float)
    data.X = data.X.mul(1e6 / np.where(totals > 0, totals, 1), axis=0)
    data.notes["Counts"] = f"per million of each sample's total; {option('counts')} raw keeps them"
