"""The one way from a path to a `Dataset`."""

import os
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ..core.dataset import Dataset, Origin, SetAside
from ..core.errors import InputError, listing
from ..core.features import as_names
from ..core.files import PathLike
from ..plugin.registry import installed
from .cells import as_text
from .features import settle_features
from .finishing import finished
from .folder import STRAY, is_ignored, list_files, read_samples, read_spectra
from .grid import Grid
from .options import Options, option
from .reader import Reader
from .sheet import Sheet, given_sheet, is_named_as_sheet, sheet_in, sheets_among
from .source import Source, as_shown
from .table import read_grid
from .typed import from_memory


def read(
    path: PathLike | Any,
    label: str | None = None,
    group: str | None = None,
    batch: str | None = None,
    samples: PathLike | pd.DataFrame | None = None,
    *,
    time: str | None = None,
    event: str | None = None,
    outcome: str | None = None,
    classes: str | Iterable[Any] = (),
    where: Mapping[str, Any] | None = None,
    labelled: bool = True,
    features: Iterable[str] = (),
    ids: str | None = None,
    samples_in: str | None = None,
    ignore: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    values: str | None = None,
    counts: str | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    ppm: int | None = None,
    mz_range: tuple[float, float] | None = None,
    polarity: str | None = None,
    reader: str | Reader | None = None,
) -> Dataset:
    """Read a table, a folder or zip file of spectra, or a GEO accession.

    Print the result to see how it was understood. Most files need no option. `path` may also be
    a DataFrame, an `AnnData` object or a sparse matrix.

    Parameters
    ----------
    label, group, batch
        The columns that hold each sample's class or number, subject and batch. By default they are
        found by their names. If the label is in doubt, `y` is None.
    time, event
        The columns of a survival outcome. Where the coding leaves open which value means that the
        event happened, name it: `event="status=2"`.
    outcome
        "number" or "classes". By default a label with many distinct numbers is a number.
    samples
        A sample sheet, joined by id: a file, a DataFrame, or another sheet of the workbook.
    classes, where
        Use only these classes, and only samples with such values: `{"tissue": "serum"}`.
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
    values
        The quantity, where a table has several for each sample and feature.
    counts
        "cpm" scales each sample to counts per million, and "raw" does not. By default, read
        counts are scaled.
    sheet
        The sheet of a workbook.
    separator, decimal, encoding
        How a text file is written.
    ppm, mz_range
        Sum spectra into bins of this relative width, and cut them to (low, high), while reading.
    polarity
        "positive" or "negative", where there are spectra of both.
    reader
        The format, where the file's name and content do not tell.
    """
    options = Options(
        label=time if label is None else label, group=group, batch=batch, time=time, event=event,
        outcome=outcome, classes=_listed(classes), labelled=labelled, features=as_names(features),
        where={column: _listed(wanted) for column, wanted in where.items()} if where else None,
        ids=ids, samples_in=samples_in, ignore=_listed(ignore), keep=_listed(keep), values=values,
        counts=counts, sheet=sheet, separator=separator, decimal=decimal, encoding=encoding,
        ppm=ppm, mz_range=mz_range, polarity=polarity,
    )  # fmt: skip
    if not isinstance(path, str | os.PathLike):
        given = None if samples is None else given_sheet(samples, Path(), options)
        return finished(_as_dataset(from_memory(path), options, given), given, options, "The data")
    readers = _readers(reader)
    place = _locate(path, readers)
    companion = Path(samples).expanduser() if isinstance(samples, str | os.PathLike) else None
    if companion and not any(companion.suffix.lower() in one.companions for one in readers):
        companion = None
    given = None if samples is None or companion else given_sheet(samples, place, options)
    with ExitStack() as stack:
        if place.is_dir() or place.suffix.lower() == ".zip":
            with Source(place).parsing("a zip file, so it is truncated or corrupt"):
                archive = None if place.is_dir() else stack.enter_context(zipfile.ZipFile(place))
            data, given = _read_folder(place, archive, readers, given, options)
        else:
            source = Source(place, options, companion=companion)
            data = _read_file(source, readers, given, forced=reader is not None)
            del source  # with its cells
    pa.default_memory_pool().release_unused()
    data = finished(data, given, options, str(place))
    changed = {
        key: one for key, one in vars(options).items() if one != getattr(Options, key) and one != []
    }
    if "Counts" in data.notes:
        changed["counts"] = "cpm"
    if isinstance(reader, str):
        changed["reader"] = reader
    if isinstance(samples, str | os.PathLike):
        changed["samples"] = _absolute(samples)
    data.origin = data.origin._replace(path=_absolute(path), options=changed)
    return data


def _absolute(path: PathLike) -> str:
    """An accession, or a workbook's sheet, stays as it is."""
    place = Path(path).expanduser()
    return str(place.resolve() if place.exists() else path)


def _listed(given: Any) -> list[str]:
    is_many = isinstance(given, Iterable) and not isinstance(given, str)
    return list(map(as_text, given if is_many else [given]))


def _readers(chosen: str | Reader | None) -> list[Reader]:
    if chosen is not None:
        return [Reader.resolve(chosen)]
    readers = [entry.cls() for entry in installed().entries("reader")]
    return sorted(readers, key=lambda reader: -reader.precedence)


def _locate(path: PathLike, readers: Sequence[Reader]) -> Path:
    if (place := Path(path).expanduser()).exists():
        return place
    for reader in readers:
        if fetched := reader.fetch(str(path)):
            return fetched
    raise InputError(f"There is no file or folder {str(path)!r}.")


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
    if _reads_spectra(reader):
        spectra, _ = read_spectra(
            {as_shown(source.path.name): source}, [reader], options, forced=True
        )
        if spectra is None:
            raise source.error("there is no spectrum in it.")
        return spectra
    if options.ppm is not None or options.mz_range:
        raise source.error(
            "this is a table, and only files of spectra are cut or binned while reading."
        )
    data = _as_dataset(reader.read_table(source), options, sheet)
    data.notes, data.origin = {"Format": reader.name, **data.notes}, Origin(readers=[reader.name])
    return data


def _as_dataset(found: Grid | Dataset, options: Options, sheet: Sheet | None) -> Dataset:
    if isinstance(found, Dataset):
        return settle_features(found, options)
    cells = () if sheet is None else sheet.table.to_numpy().ravel().tolist()
    return settle_features(read_grid(found, options, cells), options, found)


def _read_folder(
    root: Path,
    archive: zipfile.ZipFile | None,
    readers: Sequence[Reader],
    sheet: Sheet | None,
    options: Options,
) -> tuple[Dataset, Sheet | None]:
    files = list_files(root, archive, options)
    ignored = [place for place in files if is_ignored(place, options)]
    stray = [place for place in files if STRAY.fullmatch(place)]
    for place in {*ignored, *stray}:
        del files[place]
    if sheet and Path(sheet.name).resolve().is_relative_to(root.resolve()):
        files.pop(Path(sheet.name).resolve().relative_to(root.resolve()).as_posix(), None)
    sheets = {place: source for place, source in files.items() if is_named_as_sheet(source)}
    rest = {place: source for place, source in files.items() if place not in sheets}
    data, others = read_spectra(rest, [one for one in readers if _reads_spectra(one)], options)
    if data is None:
        data, others = read_samples(others, [one for one in readers if one.one_sample], options)
    companions = {suffix for one in readers for suffix in one.companions}
    others = {place: one for place, one in others.items() if one.suffix not in companions}
    if data is not None:
        kinds = {source.suffix for place, source in rest.items() if place not in others}
        sheets |= sheets_among(others, data.X.index.tolist(), kinds)
    elif len(others) != 1:
        advice = "A spectrum has the columns m/z and intensity; for a table, name its file"
        held = f"only {listing(list(files))}. {advice}" if files else "nor other data"
        raise InputError(f"{root} holds no spectra, {held}.")
    if sheet is None and len(sheets) > 1:
        raise InputError(
            f"{listing(list(sheets))} may be the sample sheet. Choose with {option('samples')}."
        )
    if sheet is None and sheets:
        place, source = sheets.popitem()
        sheet = sheet_in(source)
        others.pop(place, None)
    if data is None:
        data = _read_file(others.popitem()[1], readers, sheet)
    data.set_aside += [
        SetAside("file", ignored, "ignored"),
        SetAside("file", [*stray, *(sheets | others)], "not a spectrum"),
    ]
    return data, sheet


def _reads_spectra(reader: Reader) -> bool:
    return reader.overrides(Reader, "read_spectra")
