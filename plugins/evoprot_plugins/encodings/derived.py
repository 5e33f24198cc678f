"""Encodings whose genes are features derived from several columns: windows, ratios and groups."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from pandas.api.types import is_list_like

from evoprot import Count, Features, InputError, NonNegative, SearchSpace, TrainingData
from evoprot.utils import FloatArray, IntArray, listing

from ..strategies.proposals import Guided
from .direct import MzList

# Ratios are clipped to this, so that a zero or a negative value still has a finite log ratio.
MAX_RATIO = 1e6
# A column with fewer positive values than this fraction would often give clipped ratios.
MIN_POSITIVE_FRACTION = 0.8
# The table of all ratios holds at most this many values, which is 400 MB in float64.
MAX_TABLE_SIZE = 50_000_000


class MzWindows(MzList):
    """A list of windows, each the mean of a point and its neighbours on either side.

    Every point counts towards `max_features`. Where the columns have no m/z values, their order
    says which are neighbours.

    Parameters
    ----------
    min_initial : int
        The smallest length of the first lists, as in `mz_list`.
    reach : int
        The number of neighbours on each side.
    tolerance : float
        The largest distance from a window's centre to its ends, as a fraction of the centre's m/z.
        It keeps a window from spanning a gap in the axis.
    """

    reach: Count = 1
    tolerance: NonNegative = 0.01

    def sources(self, space: SearchSpace, data: TrainingData) -> IntArray:
        axis, width = space.mz, 2 * self.reach + 1
        points = np.arange(space.n_features)
        if axis is not None:
            points = np.argsort(axis)[: np.isfinite(axis).sum()]
        if len(points) < width:
            raise InputError(f"A window has {width} points, but X has only {len(points)}.")
        windows = sliding_window_view(points, width)
        if axis is None:
            return windows
        centres = axis[windows[:, [self.reach]]]
        is_narrow = (abs(axis[windows] - centres) <= self.tolerance * centres).all(axis=1)
        if not is_narrow.any():
            raise InputError(
                f"No {width} neighbouring m/z values lie within tolerance={self.tolerance:g} of "
                "their centre. Windows are for profile spectra, not for picked peaks."
            )
        return np.asarray(windows[is_narrow])

    def derive(self, values: FloatArray) -> FloatArray:
        return np.asarray(values.mean(axis=2))

    @property
    def formula(self) -> str:
        return "their mean"

    def feature_name(self, sources: Sequence[str]) -> str:
        return f"{sources[0]} to {sources[-1]}"


class Ratios(MzList):
    """A list of log ratios of two columns, which a sample's overall level does not change.

    Both columns count towards `max_features`.

    Parameters
    ----------
    min_initial : int
        The smallest length of the first lists, as in `mz_list`.
    pairs : int
        The largest number of ratios to search among. If there are more, they are drawn so as to
        favour the columns that the default fitness finds promising in the training samples.
    logged : bool
        Set this if X holds logarithms. A log ratio is then a difference.
    """

    pairs: Count = 20_000
    logged: bool = False

    def sources(self, space: SearchSpace, data: TrainingData) -> IntArray:
        usable = space.allowed.copy()
        if not self.logged:
            n_measured = (~np.isnan(data.X)).sum(axis=0)
            usable &= (data.X > 0).sum(axis=0) >= MIN_POSITIVE_FRACTION * n_measured
        if len(columns := np.flatnonzero(usable)) < 2:
            raise InputError(
                "Ratios need at least two columns of positive values. If X holds logarithms, "
                "set logged=True on the encoding."
            )
        count = min(self.pairs, max(MAX_TABLE_SIZE // len(data.X), len(columns)))
        if len(columns) * (len(columns) - 1) // 2 <= count:
            return np.asarray(columns[np.transpose(np.triu_indices(len(columns), 1))])
        rng = data.rng()
        drawn = rng.choice(columns, (count, 2), p=self._probabilities(data, columns))
        included = [(column, rng.choice(columns[columns != column])) for column in space.include]
        pairs = np.unique(np.sort([*included, *drawn] if included else drawn, axis=1), axis=0)
        return np.asarray(pairs[pairs[:, 0] != pairs[:, 1]])

    def derive(self, values: FloatArray) -> FloatArray:
        numerator, denominator = values[:, :, 0], values[:, :, 1]
        if self.logged:
            return np.asarray(numerator - denominator)
        larger = np.maximum(numerator, denominator)
        floor = np.maximum(larger / MAX_RATIO, np.finfo(values.dtype).tiny)
        return np.asarray(np.log(np.maximum(numerator, floor) / np.maximum(denominator, floor)))

    @property
    def ignores_level(self) -> bool:
        return not self.logged

    @property
    def formula(self) -> str:
        if self.logged:
            return "the first less the second"
        return (
            "the natural logarithm of the first over the second, where neither counts as less "
            f"than 1/{MAX_RATIO:,.0f} of the other. If neither is positive, it is 0"
        )

    def feature_name(self, sources: Sequence[str]) -> str:
        return " / ".join(sources)

    def _probabilities(self, data: TrainingData, columns: IntArray) -> FloatArray:
        """Return the probability of drawing each column.

        Each sample is centred first, so that its overall level does not affect the choice.
        """
        logs = data.X[:, columns]
        if not self.logged:
            logs = np.log(np.where(logs > 0, logs, np.nan))
        measured = np.maximum((~np.isnan(logs)).sum(axis=1, keepdims=True), 1)
        logs = logs - (np.nansum(logs, axis=1, keepdims=True) / measured).astype(logs.dtype)
        weights = Guided().weights(replace(data, X=logs, names=None), None).astype(float)
        return np.asarray(weights / weights.sum())


class Groups(MzList):
    """A list of groups of columns, such as pathways or the peptides of proteins.

    Each group is one feature, and `min_features` and `max_features` count groups. The panel has all
    of their columns. Groups may overlap, and a column that is in no group is never chosen.

    Parameters
    ----------
    min_initial : int
        The smallest length of the first lists, as in `mz_list`.
    members : dict, Series or sequence
        Each group's name and its columns, by name, position or m/z. Names that X lacks are passed
        over, since a pathway has genes that were not measured. Or else a group's name for each
        column of X, where an empty one stands for none. A Series is matched by its index, unless
        that is just a range.
    summary : str
        How a sample's values in a group become one: their "mean", "median" or "sum". Missing ones
        are left out.
    """

    counts_features = True

    members: Any = field(default_factory=dict)
    summary: Literal["mean", "median", "sum"] = "mean"

    def __post_init__(self) -> None:
        super().__post_init__()
        given = self.members  # It becomes plain data, so that a model can store it.
        is_labelled = isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex)
        if isinstance(given, Mapping) or (is_labelled and any(map(is_list_like, given))):
            self.members = {str(name): _columns(own, name) for name, own in given.items()}
        elif is_labelled:
            self.members = _gathered(_group_names(given), list(map(str, given.index)))
        else:
            self.members = _group_names(given)

    def sources(self, space: SearchSpace, data: TrainingData) -> dict[str, list[int]]:
        groups: dict[str, list[int]] = {}
        if isinstance(self.members, Mapping):
            features, known = Features(space.n_features, space.names), set(space.names or ())
            for name, own in self.members.items():
                measured = [item for item in own if not isinstance(item, str) or item in known]
                groups[name] = list(features.find(measured, f"the group {name!r}"))
        elif len(self.members) == space.n_features:
            groups = _gathered(self.members, range(space.n_features))
        else:
            raise InputError(
                f"members names a group for {len(self.members):,} columns, but X has "
                f"{space.n_features:,}."
            )
        usable = {name: [c for c in own if space.allowed[c]] for name, own in groups.items()}
        if not any(usable.values()):
            raise InputError(
                f"The {self.label} needs `members`, such as {{'APOE': ['apoe_1', 'apoe_2']}}, "
                f"with columns that X has: {listing(space.names or range(space.n_features))}."
            )
        return {name: own for name, own in usable.items() if own}

    def derive(self, values: FloatArray) -> FloatArray:
        is_empty = np.asarray(np.isnan(values).all(axis=2))
        summarise = getattr(np, f"nan{self.summary}")
        summaries = summarise(np.where(is_empty[:, :, None], 0, values), axis=2)
        return np.where(is_empty, np.nan, summaries)

    @property
    def formula(self) -> str:
        return f"the {self.summary} of those that were measured, and missing only if all are"


def _columns(given: Any, group: Any) -> list[Any]:
    """A group's columns, without the gaps that pad it in a table of groups of unequal size."""
    return [column for column in _plain_list(given, group) if pd.isna(column) is not True]


def _group_names(given: Any) -> list[str]:
    names = _plain_list(given, None)
    if isinstance(given, pd.DataFrame) or any(map(is_list_like, names)):
        raise InputError(
            "members is a dict from each group's name to its columns, or else has the name of one "
            "group for each column. Of a table, give the column of groups, indexed by feature."
        )
    return ["" if pd.isna(name) else str(name) for name in names]


def _gathered(names: Sequence[str], columns: Sequence[Any]) -> dict[str, list[Any]]:
    """Turn a group's name for each of these columns into the columns of each group."""
    groups: dict[str, list[Any]] = {}
    for name, column in zip(names, columns, strict=True):
        groups.setdefault(name, []).append(column)
    groups.pop("", None)
    return groups


def _plain_list(items: Any, group: Any) -> list[Any]:
    if isinstance(items, str) or not isinstance(items, Iterable):
        what = "members is a dict or a list" if group is None else f"The group {group!r} is a list"
        raise InputError(f"{what}, not {items!r:.60}.")
    listed = sorted(items, key=repr) if isinstance(items, set | frozenset) else items
    return [item.item() if isinstance(item, np.generic) else item for item in listed]
