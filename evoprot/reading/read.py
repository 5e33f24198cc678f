"""`read`, which takes a path through all the stages of reading."""

import os
import warnings
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..data.dataset import Dataset, Origin, SetAside
from ..data.features import PER_MILLION, UNSCALED, Features, as_names
from ..plugin.registry import installed
from ..utils.errors import InputError, SetAsideWarning, listing, unknown
from ..utils.files import PathLike
from . import names
from .blocks import read_blocks
from .cells import as_text
from .features import (
    UNSURE,
    ask_about_codes,
    excluded_by_values,
    move_to_annotations,
    prepare_features,
)
from .folder import STRAY, is_ignored, list_files, read_samples, read_spectra, reads_spectra
from .grid import Grid
from .layout import read_grid
from .options import Options, option
from .orientation import ASK_LAYOUT, ASSUMED
from .outcome import convert_outcome, find_survival
from .reader import Reader
from .recoding import recoded
from .roles import HOW_TO_LABEL, NONE_FOUND, assign_roles, drop_lacking
from .samples import (
    drop_controls,
    drop_failed,
    drop_named_controls,
    drop_normal_tissue,
    keep_samples,
    keep_where,
)
from .sheet import Sheet, is_named_as_sheet, join_sheet, load_sheet, sheet_in, sheets_among
from .source import Source, path_as_text
from .typed_tables import from_memory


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
    order: str | Iterable[Any] = (),
    control: str | Iterable[Any] = (),
    classes: str | Iterable[Any] = (),
    where: Mapping[str, Any] | None = None,
    labelled: bool = True,
    features: Iterable[str] = (),
    ids: str | None = None,
    samples_in: str | None = None,
    ignore: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    start: str | None = None,
    columns: str | Iterable[str] = (),
    values: str | None = None,
    combine: str | None = None,
    missing: str | float | Iterable[Any] = (),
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

    Most files need no option. Print the result to see how the data were understood.

    Parameters
    ----------
    path : path, str, DataFrame, AnnData or matrix
        A file, a folder, an accession such as "GSE42872", or data that are already in memory.
        Several tables of the same samples are a dict, such as `{"rna": file, "protein": file}`.
        In place of a file, a block may have a `Dataset`, or a dict of its `path` and own options.
    label, group, batch : str, optional
        The columns that hold each sample's class or number, its subject and its batch. By default
        they are found by their names. If the label is in doubt, `y` is None.
    samples : path, str or DataFrame, optional
        A sample sheet, which is joined by id: a file, a DataFrame, or the name of another sheet in
        the workbook.
    time, event : str, optional
        The columns of a survival outcome. If the coding leaves open which value means that the
        event happened, name it, as in `event="status=2"`. Times that are split between two columns
        are joined, and `time="a,b"` names both.
    outcome : {"number", "classes"}, optional
        What the label is. By default, a label with many distinct numbers is a number.
    order : str or iterable, optional
        The classes from the lowest up, if they have an order, as stages do.
    control : str or iterable, optional
        For screening, the classes that become "control". All others become "case", and the label
        becomes an annotation of the cases.
    classes : str or iterable, optional
        Use only the samples of these classes.
    where : mapping, optional
        Use only the samples with these annotations, as in `{"tissue": "serum"}`.
    labelled : bool, default=True
        Pass False for samples that are to be predicted. No label is then sought or needed.
    features : iterable of str, optional
        The features that a model needs. They are never set aside, and spectra are put on their m/z
        values.
    ids : str, optional
        The column of sample ids, in the table or in the sample sheet.
    samples_in : {"rows", "columns"}, optional
        Where the table has its samples. By default that is detected.
    ignore : str or iterable of str, optional
        Columns, samples or files to set aside.
    keep : str or iterable of str, optional
        Rows or columns that are features or samples, although they look like annotations.
    start : str, optional
        The cell of the first value, as a spreadsheet names it: "C5" is the third field of line 5.
    columns : str or iterable of str, optional
        Patterns for the titles of the columns of values, such as ``"Area: *"``.
    values : str, optional
        The quantity to read, where a table has several for each sample and feature.
    combine : {"mean", "sum"}, optional
        How to combine a long table's repeated values. By default, wells are averaged and
        transitions summed.
    missing : str, float or iterable, optional
        Further texts or numbers that stand for a missing value, such as "No root" or -999.
    counts : {"cpm", "raw"}, optional
        Whether to scale each sample to counts per million. By default, read counts are scaled.
    sheet : str, optional
        The sheet of a workbook that holds the data.
    separator, decimal, encoding : str, optional
        How a text file is written. By default they are detected.
    ppm : int, optional
        Sum spectra into bins of this relative width while reading them.
    mz_range : (float, float), optional
        Cut spectra to this range while reading them.
    polarity : {"positive", "negative"}, optional
        The spectra to use, where there are both kinds.
    reader : str or Reader, optional
        The format, where the file's name and content do not show it.

    Returns
    -------
    Dataset
        The measurements `X`, the outcome `y`, any groups, batches and annotations, and notes on how
        they were found.
    """
    arguments = locals().copy()
    if isinstance(path, Mapping):
        return read_blocks(path, read, arguments)
    if _listed(order) or _listed(control):
        arguments.update(order=(), control=(), outcome="classes")
        return recoded(read(**arguments), _listed(order), _listed(control))
    options = Options(
        label=time if label is None else label, group=group, batch=batch, time=time, event=event,
        outcome=outcome, classes=_listed(classes), labelled=labelled, features=as_names(features),
        where={column: _listed(wanted) for column, wanted in where.items()} if where else None,
        ids=ids, samples_in=samples_in, ignore=_listed(ignore), keep=_listed(keep), values=values,
        counts=counts, sheet=sheet, separator=separator, decimal=decimal, encoding=encoding,
        ppm=ppm, mz_range=mz_range, polarity=polarity, start=start, columns=_listed(columns),
        missing=_listed(missing), combine=combine,
    )  # fmt: skip
    if not isinstance(path, str | os.PathLike):
        given = None if samples is None else load_sheet(samples, Path(), options)
        if isinstance(found := from_memory(path), Grid) and options.missing:
            found.set_missing(options.missing)
        return _finish(_as_dataset(found, options, given), given, options, "The data")
    readers = _readers(reader)
    place = _locate(path, readers)
    companion = Path(samples).expanduser() if isinstance(samples, str | os.PathLike) else None
    if companion and not any(companion.suffix.lower() in known.companions for known in readers):
        companion = None
    given = None if samples is None or companion else load_sheet(samples, place, options)
    with ExitStack() as stack:
        if place.is_dir() or place.suffix.lower() == ".zip":
            with Source(place).parsing("a zip file, so it is truncated or corrupt"):
                archive = None if place.is_dir() else stack.enter_context(zipfile.ZipFile(place))
            data, given = _read_folder(place, archive, readers, given, options)
        else:
            source = Source(place, options, companion=companion)
            data = _read_file(source, readers, given, forced=reader is not None)
            del source  # to free its cells
    pa.default_memory_pool().release_unused()
    data = _finish(data, given, options, str(place))
    # The options that differ from their defaults are recorded, so that the data can be read again.
    changed = {key: value for key, value in vars(options).items() if value != getattr(Options, key)}
    changed = {key: value for key, value in changed.items() if value != []}
    if "Counts" in data.notes:
        changed["counts"] = "cpm"
    if isinstance(reader, str):
        changed["reader"] = reader
    if isinstance(samples, str | os.PathLike):
        changed["samples"] = _absolute(samples)
    data.origin = data.origin._replace(path=_absolute(path), options=changed)
    return data


def _absolute(path: PathLike) -> str:
    """Make a path absolute. An accession, or the name of a workbook's sheet, stays as it is."""
    place = Path(path).expanduser()
    return str(place.resolve() if place.exists() else path)


def _listed(given: Any) -> list[str]:
    is_many = isinstance(given, Iterable) and not isinstance(given, str)
    return list(map(as_text, given if is_many else [given]))


def _readers(chosen: str | Reader | None) -> list[Reader]:
    """Return the chosen reader, or else all of them in the order in which they are asked."""
    if chosen is not None:
        return [Reader.resolve(chosen)]
    readers = [entry.cls() for entry in installed().entries("reader")]
    return sorted(readers, key=lambda reader: -reader.precedence)


def _locate(path: PathLike, readers: Sequence[Reader]) -> Path:
    """Return the path if it exists, or else the download of the accession that it names."""
    if (place := Path(path).expanduser()).exists():
        return place
    for reader in readers:
        if fetched := reader.fetch(str(path)):
            return fetched
    raise InputError(f"There is no file or folder {str(path)!r}.")


@np.errstate(invalid="ignore")  # An infinite value is refused later.
def _read_file(
    source: Source, readers: Sequence[Reader], sheet: Sheet | None, forced: bool = False
) -> Dataset:
    options = source.options
    reader = next((known for known in readers if forced or known.accepts(source)), None)
    if reader is None:
        suffixes = sorted({suffix for candidate in readers for suffix in candidate.suffixes})
        raise source.error(
            f"no reader knows this kind of file. They read {', '.join(suffixes)}; "
            f"{option('reader')} chooses one, such as delimited for a table in text."
        )
    if reads_spectra(reader):
        files = {path_as_text(source.path.name): source}
        spectra, _ = read_spectra(files, [reader], options, forced=True)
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
        return prepare_features(found, options)
    cells = () if sheet is None else sheet.table.to_numpy().ravel().tolist()
    return prepare_features(read_grid(found, options, cells), options, found)


def _read_folder(
    root: Path,
    archive: zipfile.ZipFile | None,
    readers: Sequence[Reader],
    sheet: Sheet | None,
    options: Options,
) -> tuple[Dataset, Sheet | None]:
    """Read a folder of spectra or with a single table, and find any sample sheet in it."""
    files = list_files(root, archive, options)
    ignored = [place for place in files if is_ignored(place, options)]
    stray = [place for place in files if STRAY.fullmatch(place)]
    for place in {*ignored, *stray}:
        del files[place]
    if sheet and Path(sheet.name).resolve().is_relative_to(root.resolve()):
        files.pop(Path(sheet.name).resolve().relative_to(root.resolve()).as_posix(), None)
    sheets = {place: source for place, source in files.items() if is_named_as_sheet(source)}
    rest = {place: source for place, source in files.items() if place not in sheets}
    data, others = read_spectra(rest, readers, options)
    if data is None:
        data, others = read_samples(others, readers, options)
    companions = {suffix for reader in readers for suffix in reader.companions}
    others = {place: source for place, source in others.items() if source.suffix not in companions}
    if data is not None:
        suffixes = {source.suffix for place, source in rest.items() if place not in others}
        sheets |= sheets_among(others, data.X.index.tolist(), suffixes)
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
    data.set_aside.append(SetAside("file", ignored, "ignored"))
    data.set_aside.append(SetAside("file", [*stray, *(sheets | others)], "not a spectrum"))
    return data, sheet


def _finish(data: Dataset, sheet: Sheet | None, options: Options, name: str) -> Dataset:
    """Do what every format shares: join the sheet, assign the roles, and choose the samples."""
    # A view would keep all the file's cells in memory.
    if not data.X.to_numpy().flags.forc:
        data.X = pd.DataFrame(data.X.to_numpy().copy("K"), data.X.index, data.X.columns, copy=False)
    if ignored := [sample for sample in options.ignore if sample in data.X.index]:
        data.drop_samples(ignored, "ignored")
    from_sheet = [] if sheet is None else join_sheet(data, sheet, options)
    is_table = data.mz is None
    # This comes before the roles, since such a column may be the label.
    if is_table:
        move_to_annotations(data, excluded_by_values(data, options))
    _check_values(data, name)
    if options.labelled:
        drop_named_controls(data, options)
    keep_where(data, options)
    if options.labelled:
        drop_failed(data)
    assign_roles(data, options, from_sheet)
    survival = find_survival(data, options)
    if options.labelled and data.y is not None:
        if survival:
            drop_normal_tissue(data)
        else:
            drop_controls(data, options)
        drop_lacking(data, data.y)
    if options.classes:
        keep_samples(data, data.require_labels(), options.classes, "classes")
    if is_table:
        move_to_annotations(data, excluded_by_values(data, options))
    _check_names(data, options, [] if sheet is None else list(sheet.table))
    if data.X.empty:
        raise _no_measurements(data, name)
    if data.qc is not None:
        data.qc = data.qc[data.X.columns]
    # Names that all start with a letter cannot be m/z values, and need not be parsed.
    if is_table and not data.X.columns.str.match("[A-Za-z]").all():
        data.mz = Features.of(data.X).mz
    if data.feature_annotations is not None:
        data.feature_annotations = data.feature_annotations.loc[data.X.columns]
    in_use = {role.name for role in (data.y, data.groups, data.batches) if role is not None}
    in_use |= convert_outcome(data, options, survival)
    if is_table:
        ask_about_codes(data, data.X, options)
    if data.y is not None and not options.classes:
        outcome = pd.DataFrame(data.y).apply(pd.to_numeric, errors="coerce").astype(float)
        ask_about_codes(data, outcome, options)
    _check_layout(data, options, in_use)
    for place, part in enumerate(data.set_aside):
        if part.what == "annotation":
            data.set_aside[place] = part._replace(names=[t for t in part.names if t not in in_use])
    data.set_aside = [part for part in data.set_aside if part.names]
    if data.annotations is not None:  # so that no audit or estimate sees an ignored column
        data.annotations = data.annotations.drop(columns=list(options.ignore), errors="ignore")
    _describe_values(data, options)
    return data


def _describe_values(data: Dataset, options: Options) -> None:
    """Record in `X.attrs` what a model keeps of the values: their limits and their quantity."""
    if "Limits" in data.notes and (details := data.feature_annotations) is not None:
        limits = details[["floor", "ceiling"]].dropna(how="all")
        data.X.attrs["limits"] = dict(zip(limits.index, limits.to_numpy().tolist(), strict=True))
        data.feature_annotations = details.drop(columns=limits.columns)
    quantity = PER_MILLION if "Counts" in data.notes else data.notes.get("Quantity")
    if quantity := quantity or (UNSCALED if options.counts == "raw" else None):
        data.X.attrs["quantity"] = quantity


def _check_layout(data: Dataset, options: Options, in_use: set[str]) -> None:
    """Withhold the label if the layout is a guess, so the data can be inspected but not used."""
    is_assumed = data.notes.get("Layout", "").endswith(f"({ASSUMED})")
    if is_assumed and data.notes.get("Label") == NONE_FOUND:
        doubt = f"Nothing shows whether the samples are in rows or in columns. {ASK_LAYOUT}"
        data.notes.setdefault("Doubt", f"{doubt} No label was found either: {HOW_TO_LABEL}.")
    unsure = [name for part in data.set_aside if part.why == UNSURE for name in part.names]
    unsure = [name for name in unsure if name not in in_use]
    if unsure and ASK_LAYOUT not in data.notes.get("Doubt", ""):
        topic = "Label" if "Label" in data.notes and "Doubt" not in data.notes else "Doubt"
        data.notes[topic] = (
            f"{data.notes.get(topic, '')} {listing(unsure, 10)} may be measured features, or "
            f"describe the samples. Name each with {option('keep')} or {option('ignore')}."
        ).lstrip()
    if "Doubt" in data.notes:
        if options.features:
            raise InputError(data.notes["Doubt"])
        data.y = None
        warnings.warn(data.notes["Doubt"], SetAsideWarning, stacklevel=4)


def _check_names(data: Dataset, options: Options, in_sheet: list[str]) -> None:
    """Refuse unknown names in the options, since a typo would leave in what was meant to go."""
    known = {*in_sheet, *filter(None, [data.X.index.name])}
    for part in data.set_aside:
        known.update(map(str, part.names))
        for path in map(PurePosixPath, part.names if part.what == "file" else ()):
            known.update((path.stem, *path.parts))
    if options.ids:
        for title in [options.ids] if options.ids in known else options.ids.split("+"):
            names.require(title, known, "column", "ids")
    for wanted in options.ignore:
        if wanted not in known:
            raise unknown(f"name in {option('ignore')}:", wanted, [*data.X.columns, *known])
    for wanted in options.keep:
        if not (wanted in data.X.columns or wanted in data.X.index or wanted == options.label):
            raise unknown(f"numeric column in {option('keep')}:", wanted, known - {wanted})


def _check_values(data: Dataset, name: str) -> None:
    """Refuse data without numbers or with +inf. The logarithm of zero, -inf, becomes missing."""
    values = data.X.to_numpy()
    if not values.size or np.isnan(high := np.fmax.reduce(values, axis=None)):
        raise _no_measurements(data, name)
    if np.fmin.reduce(values, axis=None) == -np.inf:
        data.X = data.X.mask(values == -np.inf)
    if high == np.inf:
        row, column = np.argwhere(values == high)[0]
        raise InputError(
            f"{name}: {data.X.columns[column]!r} is infinite in the sample {data.X.index[row]}."
        )


def _no_measurements(data: Dataset, name: str) -> InputError:
    aside = "; ".join(str(part) for part in data.set_aside if part.names)
    return InputError(f"{name} has no measurements.{aside and ' Set aside: '}{aside}")
