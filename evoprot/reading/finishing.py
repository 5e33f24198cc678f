"""What happens to the data of every format: the sample sheet, the roles, and the last checks."""

import warnings
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from ..core.dataset import Dataset
from ..core.errors import InputError, SetAsideWarning, unknown
from ..core.features import PER_MILLION, UNSCALED, Features
from . import controls, names, roles, selection
from .measurements import by_values, demote
from .options import Options, option
from .orientation import ASK, ASSUMED
from .outcome import settle_outcome
from .sheet import Sheet, join


def finished(data: Dataset, sheet: Sheet | None, options: Options, name: str) -> Dataset:
    if not data.X.to_numpy().flags.forc:  # a view, which keeps all of the file's cells alive
        data.X = pd.DataFrame(data.X.to_numpy().copy("K"), data.X.index, data.X.columns, copy=False)
    if ignored := [sample for sample in options.ignore if sample in data.X.index]:
        data.drop_samples(ignored, "ignored")
    from_sheet = [] if sheet is None else join(data, sheet.table, sheet.name, options)
    is_table = data.mz is None
    if is_table:  # before the roles, since such a column may be the label
        demote(data, by_values(data, options))
    _check_values(data, name)
    if options.labelled:
        controls.drop_named(data, options)
    selection.keep_where(data, options)
    if options.labelled:
        controls.drop_failed(data)
    roles.assign(data, options, from_sheet)
    if options.labelled and data.y is not None:
        controls.drop_unlike_samples(data, options)
        roles.drop_lacking(data, data.y)
    selection.keep_classes(data, options)
    if is_table:
        demote(data, by_values(data, options))
    _check_names(data, options, [] if sheet is None else list(sheet.table))
    if data.X.empty:
        raise _no_measurements(data, name)
    _check_layout(data, options)
    if data.qc is not None:
        data.qc = data.qc[data.X.columns]
    if is_table and not data.X.columns.str.match("[A-Za-z]").all():  # as no m/z does
        data.mz = Features.of(data.X).mz
    if data.feature_annotations is not None:
        data.feature_annotations = data.feature_annotations.loc[data.X.columns]
    in_use = {role.name for role in (data.y, data.groups, data.batches) if role is not None}
    in_use |= settle_outcome(data, options)
    for at, part in enumerate(data.set_aside):
        if part.what == "annotation":
            data.set_aside[at] = part._replace(
                names=[one for one in part.names if one not in in_use]
            )
    data.set_aside = [part for part in data.set_aside if part.names]
    _name_quantity(data, options)
    if data.annotations is not None:  # so that no audit or estimate sees an ignored column
        data.annotations = data.annotations.drop(columns=list(options.ignore), errors="ignore")
    return data


def _name_quantity(data: Dataset, options: Options) -> None:
    """X says what its values are, where that is known, so that a model can refuse others."""
    quantity = PER_MILLION if "Counts" in data.notes else data.notes.get("Quantity")
    if quantity := quantity or (UNSCALED if options.counts == "raw" else None):
        data.X.attrs["quantity"] = quantity


def _check_layout(data: Dataset, options: Options) -> None:
    """A layout that no label bears out is a guess. It can be looked at, but not used."""
    is_assumed = data.notes.get("Layout", "").endswith(f"({ASSUMED})")
    if is_assumed and data.notes.get("Label") == roles.NONE_FOUND:
        doubt = f"Nothing shows whether the samples are in rows or in columns. {ASK}"
        data.notes.setdefault("Doubt", f"{doubt} No label was found either: {roles.HOW_TO_LABEL}.")
    if "Doubt" in data.notes:
        if options.features:
            raise InputError(data.notes["Doubt"])
        data.y = None
        warnings.warn(data.notes["Doubt"], SetAsideWarning, stacklevel=4)


def _check_names(data: Dataset, options: Options, in_sheet: list[str]) -> None:
    """A misspelt name would leave in the data what was meant to go."""
    known = {*in_sheet, *filter(None, [data.X.index.name])}
    for part in data.set_aside:
        known.update(part.names)
        for path in map(PurePosixPath, part.names if part.what == "file" else ()):
            known.update((path.stem, *path.parts))
    if options.ids and not names.find(options.ids, known):
        raise unknown(f"column for {option('ids')}:", options.ids, known)
    for wanted in options.ignore:
        if wanted not in known:
            raise unknown(f"name in {option('ignore')}:", wanted, [*data.X.columns, *known])
    for wanted in options.keep:
        if wanted not in data.X.columns:
            raise unknown(f"numeric column in {option('keep')}:", wanted, known - {wanted})


def _check_values(data: Dataset, name: str) -> None:
    values = data.X.to_numpy()
    if not values.size or np.isnan(high := np.fmax.reduce(values, axis=None)):
        raise _no_measurements(data, name)
    if np.fmin.reduce(values, axis=None) == -np.inf:  # the logarithm of nothing
        data.X = data.X.mask(values == -np.inf)
    if high == np.inf:
        row, column = np.argwhere(values == high)[0]
        raise InputError(
            f"{name}: {data.X.columns[column]!r} is infinite in the sample {data.X.index[row]}."
        )


def _no_measurements(data: Dataset, name: str) -> InputError:
    aside = "; ".join(str(part) for part in data.set_aside if part.names)
    return InputError(f"{name} has no measurements.{aside and ' Set aside: '}{aside}")
