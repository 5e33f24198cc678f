"""From the user's size limits and named features to a search space."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..arrays import FloatArray, IntArray
from ..columns import mz_of
from ..contracts.space import SearchSpace
from ..errors import InputError, listing, unknown

MZ_TOLERANCE = 1e-3


class Features:
    """Finds columns: an int is a position, a string a name, a float the nearest m/z within 0.1%."""

    def __init__(self, count: int, names: Sequence[str] | None) -> None:
        self.count, self.names = count, names

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names or ())}

    @cached_property
    def _mz(self) -> FloatArray | None:
        if self.names and all(name.isdigit() for name in self.names):
            return np.array(self.names, float)
        return None if self.names is None else mz_of(self.names)

    def find_all(self, features: Any, setting: str) -> tuple[int, ...]:
        if features is None:
            return ()
        if isinstance(features, str) or not isinstance(features, Iterable):
            features = [features]
        return tuple(sorted({self._find(feature, setting) for feature in features}))

    def _find(self, feature: Any, setting: str) -> int:
        if isinstance(feature, str):
            if self.names is None:
                raise InputError(f"{setting} names {feature!r}, but X has no column names.")
            if feature not in self._positions:
                raise unknown(f"feature in {setting}:", str(feature), self.names)
            return self._positions[feature]
        if isinstance(feature, bool) or not isinstance(feature, Real):
            raise InputError(f"{setting} takes positions, names or m/z values, not {feature!r}.")
        if isinstance(feature, Integral):
            if not 0 <= int(feature) < self.count:
                raise InputError(
                    f"{setting} has the position {feature}, but X has {self.count} columns. "
                    "Write an m/z value with a decimal point."
                )
            return int(feature)
        return self._find_mz(float(feature), setting)

    def _find_mz(self, mz: float, setting: str) -> int:
        if self._mz is None:
            raise InputError(f"{setting} has the m/z {mz}, but X's columns are not m/z values.")
        column = int(np.abs(self._mz - mz).argmin())
        if not abs(self._mz[column] - mz) <= MZ_TOLERANCE * abs(mz):
            raise InputError(
                f"{setting} has the m/z {mz}, but no column lies within {MZ_TOLERANCE:.1%} of it. "
                f"The nearest is {self._mz[column]}."
            )
        return column

    def label(self, columns: Iterable[int]) -> str:
        return listing([self.names[one] if self.names else one for one in columns])


def search_space(
    features: Features, smallest: int, largest: int | None, include: Any, exclude: Any
) -> SearchSpace:
    included, excluded = (
        features.find_all(include, "include"),
        features.find_all(exclude, "exclude"),
    )
    available = features.count - len(excluded)
    if both := sorted(set(included) & set(excluded)):
        raise InputError(f"Both include and exclude have {features.label(both)}.")
    if largest is not None and smallest > largest:
        raise InputError(f"min_features={smallest} is more than max_features={largest}.")
    if largest is not None and len(included) > largest:
        raise InputError(f"include has {len(included)} features, more than max_features={largest}.")
    if smallest > available:
        left = " that are not excluded" if excluded else ""
        raise InputError(f"min_features={smallest}, but X has only {available} feature(s){left}.")
    sizes = max(smallest, len(included)), min(largest or available, available)
    return SearchSpace(features.count, *sizes, included, excluded, names=features.names)


def starting_panels(features: Features, panels: Any, space: SearchSpace) -> list[IntArray]:
    """The user's first panels. One that a repair would cut is refused."""
    starts: list[IntArray] = []
    for panel in () if panels is None else panels:
        if isinstance(panel, str) or not isinstance(panel, Iterable):
            raise InputError(f"initial_panels is a list of panels, each a list, not of {panel!r}.")
        columns = sorted({*features.find_all(panel, "initial_panels"), *space.include})
        if banned := [column for column in columns if not space.allowed[column]]:
            raise InputError(f"initial_panels has the excluded {features.label(banned)}.")
        if len(columns) > space.max_size:
            raise InputError(
                f"initial_panels has one of {len(columns)} features, "
                f"more than max_features={space.max_size}."
            )
        starts.append(np.array(columns, np.int32))
    return starts
