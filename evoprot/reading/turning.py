"""A table with a row for each feature: which of its columns are samples."""

import numpy as np
import pandas as pd

from ..core.dataset import SetAside
from ..core.errors import listing, unknown
from . import names
from .grid import Grid
from .layout import described_above
from .options import Options, option


def turned(grid: Grid, options: Options) -> tuple[Grid, pd.DataFrame | None, pd.DataFrame]:
    """The grid with a row for each sample, and what else it said of features and of samples."""
    header = grid.row(0)
    plain = list(map(names.words, header))
    is_naming = np.array([bool(names.FEATURE.fullmatch(name)) for name in plain])
    is_detail = np.array([not name or bool(names.FEATURE_DETAIL.fullmatch(name)) for name in plain])
    has_numbers = np.asarray(grid.is_number[:, 1:].any(axis=1))  # unlike a row of classes
    is_detail |= is_naming | grid.take(rows=np.r_[True, has_numbers[1:]]).is_mostly_text
    is_detail[0] = True
    samples = _one_quantity(grid, header, np.flatnonzero(~is_detail).tolist(), options)
    if not samples:
        raise grid.error("no column holds a sample's measurements.")
    details = np.setdiff1d(np.arange(len(header)), samples).tolist()
    columns = {column: grid.column(column)[1:] for column in details if is_detail[column]}
    preferred = [0] if plain[0] != "row id" else []
    usable = (
        column
        for column in preferred + np.flatnonzero(is_naming).tolist()
        if len(set(columns[column]) - {""}) == len(columns[column])
    )
    naming = next(usable, 0)
    titles = {one: header[one] or f"column {one + 1}" for one in details if one != naming}
    grid.set_aside.append(SetAside("column", list(titles.values()), "they describe features"))
    others = {titles[column]: columns[column] for column in titles if column in columns}
    above = pd.DataFrame(described_above(grid, samples), [header[one] for one in samples])
    return grid.take(columns=[naming, *samples]).T, pd.DataFrame(others) if others else None, above


def _one_quantity(grid: Grid, header: list[str], columns: list[int], options: Options) -> list[int]:
    """Tools write several columns for each sample, such as "S1 area" and "S1 height"."""
    families: dict[str, list[int]] = {}
    for column in columns:
        families.setdefault(names.undecorated(header[column])[1], []).append(column)
    families = {quantity: found for quantity, found in families.items() if quantity}
    if options.values:
        if (chosen := names.find(options.values, families)) is None:
            raise unknown(f"quantity for {option('values')}:", options.values, families)
        return families[chosen]
    families = {quantity: found for quantity, found in families.items() if len(found) > 2}
    if len(families) > 1:
        grid.notes["Doubt"] = (
            f"Each sample has columns of {listing(list(families))}. "
            f"Say which to use with {option('values')}."
        )
    largest = max(families.values(), key=len, default=[])
    return largest if len(families) > 1 or 2 * len(largest) > len(columns) else columns
