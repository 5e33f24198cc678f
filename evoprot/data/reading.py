"""The one way from a path to a `Dataset`."""

import zipfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from ..columns import as_names
from ..contracts.reader import Reader
from ..errors import InputError, listing
from ..files import PathLike
from ..registry import installed
from .dataset import Dataset, SetAside
from .finishing import finished
from .folder import STRAY, is_ignored, list_files, read_spectra
from .grid import Grid
from .measurements import by_name, demote
from .options import Options, option
from .sheet import SHEET_NAME, SHEET_SUFFIXES, Sheet, given_sheet, sheet_for, sheet_in
from .source import Source
from .table import understand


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
    given = None if samples is None else given_sheet(samples, place, options)
    with ExitStack() as stack:
        if place.is_dir() or place.suffix.lower() == ".zip":
            with Source(place).parsing("a zip file, so it is truncated or corrupt"):
                archive = None if place.is_dir() else stack.enter_context(zipfile.ZipFile(place))
            data, given = _read_folder(
                place, list_files(place, archive, options), readers, given, options
            )
        else:
            data = _read_file(Source(place, options), readers, given, forced=reader is not None)
    return finished(data, given, options, str(place))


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
        demote(data, by_name(data.X.columns.tolist(), options))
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
        sheet = sheet or next(map(sheet_in, sheets.values()), None) if len(sheets) < 2 else sheet
        return _read_file(*others.values(), readers, sheet), sheet
    like_spectra = {source.suffix for place, source in candidates.items() if place not in others}
    fitting = {}
    for place, source in (sheets | others).items():
        if (found := sheet_for(data, source, strict=place in sheets and not sheet)) is not None:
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
