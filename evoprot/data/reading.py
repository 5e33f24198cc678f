"""The one way from a path to a `Dataset`."""

import re
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..columns import as_names, mz_of
from ..contracts.reader import Reader
from ..errors import InputError, listing
from ..files import PathLike
from ..registry import installed
from . import roles
from .dataset import Dataset, SetAside
from .folder import STRAY, is_ignored, list_files, read_spectra
from .grid import Grid
from .options import Options, option
from .sheet import best_match, join, read_sheet
from .source import Source
from .table import understand
from .workbook import WORKBOOKS, as_text

SHEET_NAME = re.compile(
    r"(samples?|meta|labels?|classes|annotations?|design|clinical|pheno)[ _-]?(data|info|sheet)?",
    re.I,
)
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)


class Sheet(NamedTuple):
    name: str
    table: pd.DataFrame


def read(
    path: PathLike,
    label: str | None = None,
    group: str | None = None,
    batch: str | None = None,
    samples: PathLike | pd.DataFrame | None = None,
    *,
    labelled: bool = True,
    features: Iterable[str] = (),
    ids: str | None = None,
    samples_in: str | None = None,
    ignore: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    ppm: int | None = None,
    mz_range: tuple[float, float] | None = None,
    reader: str | Reader | None = None,
) -> Dataset:
    """Read a table, a folder or zip file of spectra, or a GEO accession.

    Print the result to see how it was understood. Most files need no option.

    Parameters
    ----------
    label, group, batch
        The columns that hold each sample's class, subject and batch. By default they are found
        by their names. If the label is in doubt, `y` is None.
    samples
        A sample sheet, joined by id: a file, a DataFrame, or another sheet of the workbook.
    labelled
        False for samples to be predicted: no label is sought, and none is needed.
    features
        The features that a model needs. They stay features, and spectra are put on their m/z.
    ids
        The column of sample ids, in the table or in the sample sheet.
    samples_in
        "rows" or "columns".
    ignore, keep
        Columns, samples or files to set aside, and columns that are features despite their looks.
    sheet
        The sheet of a workbook.
    separator, decimal, encoding
        How a text file is written.
    ppm, mz_range
        Sum spectra into bins of this relative width, and cut them to (low, high), while reading.
    reader
        The format, where the file's name and content do not tell.
    """
    options = Options(
        label, group, batch, labelled, as_names(features), ids, samples_in, _listed(ignore),
        _listed(keep), sheet, separator, decimal, encoding, ppm, mz_range,
    )  # fmt: skip
    readers = _readers(reader)
    place = _locate(path, readers)
    given = None if samples is None else _given_sheet(samples, place, options)
    with ExitStack() as stack:
        if place.is_dir() or place.suffix.lower() == ".zip":
            with Source(place).parsing("a zip file, so it is truncated or corrupt"):
                archive = None if place.is_dir() else stack.enter_context(zipfile.ZipFile(place))
            data, given = _read_folder(
                place, list_files(place, archive, options), readers, given, options
            )
        else:
            data = _read_file(Source(place, options), readers, given, forced=reader is not None)
    return _finished(data, given, options, str(place))


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def _readers(chosen: str | Reader | None) -> list[Reader]:
    """Those that look inside a file come before those that go by its suffix."""
    if chosen is not None:
        return [Reader.resolve(chosen)]
    readers = [entry.cls() for entry in installed().entries("reader")]
    return sorted(readers, key=lambda reader: not reader.overrides(Reader, "accepts"))


def _locate(path: PathLike, readers: Sequence[Reader]) -> Path:
    if (place := Path(path).expanduser()).exists():
        return place
    for reader in readers:
        if fetched := reader.fetch(str(path)):
            return fetched
    raise InputError(f"There is no file or folder {str(path)!r}.")


def _given_sheet(samples: PathLike | pd.DataFrame, data: Path, options: Options) -> Sheet:
    if isinstance(samples, pd.DataFrame):
        table = samples if isinstance(samples.index, pd.RangeIndex) else samples.reset_index()
        rows = [table.columns, *table.itertuples(index=False)]
        texts = [["" if pd.isna(cell) else as_text(cell) for cell in row] for row in rows]
        return Sheet("the sample sheet", read_sheet(Grid.from_rows(texts, "The sample sheet", ".")))
    if (place := Path(samples).expanduser()).is_file():
        return _sheet_in(Source(place, options))
    if data.suffix.lower() in WORKBOOKS and not place.suffix:
        return Sheet(
            f"the sheet {str(samples)!r}", _sheet_in(Source(data, options), str(samples)).table
        )
    raise InputError(f"There is no sample sheet {str(samples)!r}.")


def _sheet_in(source: Source, tab: str | None = None) -> Sheet:
    # Its cells stay text, so the decimal mark is of no concern.
    options = Options(sheet=tab, decimal=".", encoding=source.options.encoding)
    return Sheet(str(source), read_sheet(replace(source, options=options).grid()))


def _read_file(
    source: Source, readers: Sequence[Reader], sheet: Sheet | None, forced: bool = False
) -> Dataset:
    options = source.options
    reader = readers[0] if forced else next((one for one in readers if one.accepts(source)), None)
    if reader is None:
        suffixes = sorted({suffix for one in readers for suffix in one.suffixes})
        raise source.error(
            f"no reader knows this kind of file. They read {', '.join(suffixes)}; "
            f"{option('reader')} chooses one."
        )
    if reader.overrides(Reader, "read_spectra"):
        spectra, _ = read_spectra({source.path.name: source}, [reader], options, forced=True)
        if spectra is None:
            raise source.error("there is no spectrum in it.")
        return spectra
    if options.ppm is not None or options.mz_range:
        raise source.error(
            "this is a table, and only files of spectra are cut or binned while reading."
        )
    found = reader.read_table(source)
    if isinstance(found, Grid):
        data = understand(
            found, options, () if sheet is None else sheet.table.to_numpy().ravel().tolist()
        )
    else:
        data = found
        data.X.columns = as_names(data.X.columns)
        if ignored := [name for name in options.ignore if name in data.X.index]:
            data.drop_samples(ignored, "ignored")
        roles.demote(data, roles.not_features(data.X.columns.tolist(), options))
    data.notes = {"Format": reader.name, **data.notes}
    return data


def _read_folder(
    root: Path,
    files: dict[str, Source],
    readers: Sequence[Reader],
    sheet: Sheet | None,
    options: Options,
) -> tuple[Dataset, Sheet | None]:
    ignored = [place for place in files if is_ignored(place, options)]
    stray = [place for place in files if STRAY.fullmatch(place)]
    skipped = {*ignored, *stray}
    given = Path(sheet.name).resolve() if sheet else None
    files = {
        place: source
        for place, source in files.items()
        if place not in skipped and not (given and Path(source.path).resolve() == given)
    }
    sheets = {
        place: source
        for place, source in files.items()
        if source.suffix in SHEET_SUFFIXES and SHEET_NAME.fullmatch(source.stem)
    }
    candidates = {place: source for place, source in files.items() if place not in sheets}
    data, others = read_spectra(
        candidates, [one for one in readers if one.overrides(Reader, "read_spectra")], options
    )
    if data is None:
        if len(others) != 1:
            held = (
                f"only {listing(list(files))}. To read a table, name its file"
                if files
                else "nor any other data"
            )
            raise InputError(f"{root} holds no spectra, {held}.")
        sheet = sheet or next(map(_sheet_in, sheets.values()), None) if len(sheets) < 2 else sheet
        return _read_file(*others.values(), readers, sheet), sheet
    like_spectra = {source.suffix for place, source in candidates.items() if place not in others}
    fitting = {}
    for place, source in (sheets | others).items():
        if (found := _sheet_for(data, source, strict=place in sheets and not sheet)) is not None:
            fitting[place] = found
        elif place in others and source.suffix in like_spectra:
            raise source.error(
                "this is neither a spectrum of two columns nor a sheet that names the samples. "
                f"Set it aside with {option('ignore')}."
            )
    if sheet is None and len(fitting) > 1:
        raise InputError(
            f"{listing(list(fitting))} all name the samples. Choose one with {option('samples')}."
        )
    unused = [place for place in sheets | others if sheet or place not in fitting]
    data.set_aside += [
        SetAside("file", ignored, "ignored"),
        SetAside("file", stray + unused, "not a spectrum"),
    ]
    return data, sheet or next(iter(fitting.values()), None)


def _sheet_for(data: Dataset, source: Source, strict: bool) -> Sheet | None:
    """The file as a sample sheet, if it names any of the samples. With `strict` it must be one."""
    if strict:
        return _sheet_in(source)
    try:
        sheet = _sheet_in(source) if source.suffix in SHEET_SUFFIXES else None
    except InputError:
        return None
    return sheet if sheet and best_match(data.X.index.tolist(), sheet.table)[0] else None


def _finished(data: Dataset, sheet: Sheet | None, options: Options, name: str) -> Dataset:
    from_sheet = [] if sheet is None else join(data, sheet.table, sheet.name, options)
    roles.assign(data, options, from_sheet)
    if data.mz is None:
        roles.demote(data, roles.disguised(data, options))
        data.mz = mz_of(data.X.columns.tolist()) if data.X.shape[1] else None
    elif len(data.mz) != data.X.shape[1]:
        data.mz = mz_of(data.X.columns.tolist())
    if data.feature_annotations is not None:
        data.feature_annotations = data.feature_annotations.loc[data.X.columns]
    if data.X.empty:
        raise InputError(f"{name} has no {'column of measurements' if len(data.X) else 'sample'}.")
    if (is_infinite := np.isinf(data.X.to_numpy())).any():
        row, column = np.argwhere(is_infinite)[0]
        raise InputError(
            f"{name}: {data.X.columns[column]!r} is infinite in the sample {data.X.index[row]!r}."
        )
    in_use = {role.name for role in (data.y, data.groups, data.batches) if role is not None}
    parts = (
        part._replace(
            names=[name for name in part.names if part.what != "annotation" or name not in in_use]
        )
        for part in data.set_aside
    )
    data.set_aside = [part for part in parts if part.names]
    return data
