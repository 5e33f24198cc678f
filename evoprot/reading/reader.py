"""The base classes of file formats: `Reader`, and `Export` for a tool's table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import ClassVar

import numpy as np
import pandas as pd

from ..data.dataset import Dataset, SetAside
from ..evolve.component import Component
from ..utils.arrays import BoolArray
from ..utils.errors import listing
from . import names
from .extent import trim_to_table
from .grid import Grid
from .headers import KEPT_DETAILS, UNNAMED
from .layout import read_panel, split, turned
from .long_tables import KeyColumn, pivot, value_column
from .options import Options, option
from .quantities import chosen_columns
from .source import PREVIEW_LINES, TYPED_SUFFIXES, Source
from .spectra import Spectrum


class Reader(Component):
    """Base class for a file format.

    A subclass lists its `suffixes` and implements `read_table` or `read_spectra`. `evoprot.read`
    does the rest for every format alike: unpacking, size limits, folders, sample sheets, labels and
    a common m/z axis.

    Attributes
    ----------
    suffixes : tuple of str
        The file suffixes of the format, in lower case and with their dot.
    companions : tuple of str
        The suffixes of files that accompany one of this format, as a CLS file does a GCT file.
    one_sample : bool
        Whether each table holds a single sample, so that a folder of them is one data set.
    """

    kind = "reader"
    suffixes: ClassVar[tuple[str, ...]] = ()
    companions: ClassVar[tuple[str, ...]] = ()
    one_sample: ClassVar[bool] = False

    @property
    def precedence(self) -> int:
        """The rank of this reader. Of those that accept a file, the highest reads it."""
        return int(self.overrides(Reader, "accepts"))

    def accepts(self, source: Source) -> bool:
        """Tell whether a file is in this format. Readers that override this are asked first.

        Parameters
        ----------
        source : Source
            The file. `source.head()` shows its start without loading all of it.

        Returns
        -------
        bool
            By default, whether the file has one of the `suffixes`.
        """
        return source.suffix in self.suffixes

    def read_table(self, source: Source) -> Grid | Dataset:
        """Read the table in the file `source`.

        Return a `Grid` of the bare cells if evoprot is to find their layout, or a `Dataset` if the
        format fixes it.
        """
        raise NotImplementedError(
            "implement read_table(self, source) or read_spectra(self, source)"
        )

    def read_spectra(self, source: Source) -> Iterable[Spectrum]:
        """Return a `Spectrum` for each sample in `source`. Several threads may call it at once."""
        raise NotImplementedError("implement read_spectra(self, source)")

    def panel(
        self, grid: Grid, titles: list[str], features: Sequence[int],
        details: dict[str, list[str]], source: Source,
    ) -> Dataset:  # fmt: skip
        """Make the `Dataset` of a table whose format fixes a row for each sample.

        Parameters
        ----------
        grid
            A header, and the samples' rows with their ids in the first column.
        titles, features
            The columns' names, and the positions of the features. The others are annotations.
        details
            Rows that describe the columns, by their titles.
        source
            The file.
        """
        return read_panel(grid, titles, features, details, source.options)

    def sample_of(self, place: PurePosixPath) -> PurePosixPath:
        """Name the sample that a file in a folder belongs to.

        Parameters
        ----------
        place : PurePosixPath
            The file's path within the folder, without its suffix.

        Returns
        -------
        PurePosixPath
            The sample's folders and name. By default they are those of the file.
        """
        return place

    def fetch(self, name: str) -> Path | None:
        """Download a data set by its accession.

        Parameters
        ----------
        name : str
            What the user gave in place of a path.

        Returns
        -------
        Path or None
            A local copy, or None if `name` is not an accession of this format.
        """
        return None


class Export(Reader):
    """Base class for the table that a tool exports, which a subclass describes by declaration.

    The table has a row for each feature, or for each sample and feature. Column titles are compared
    by their letters alone, since R changes the rest. A pattern is a regular expression for a whole
    title or cell, in which a space stands for any punctuation.

    Attributes
    ----------
    signature : tuple of str
        The columns by which the export is recognised. "A|B" stands for either of two.
    features : tuple of str
        The columns that may name a feature. The first that is present and filled is used, and "A+B"
        joins two.
    samples : tuple of str
        Patterns for the columns of values, whose group captures the sample's name. The first
        pattern that matches any column is used. Without this and `details`, the samples are found
        by the table's structure.
    details : str
        A pattern for numeric columns that are not samples.
    runs : tuple of str
        In a long table, the columns that may name the sample. "A+B" joins two.
    label : str
        The annotation that holds the classes. It is used if it has more than one value.
    drop : mapping
        The rows to leave out. Each column maps to a pattern that its cell matches, or to a limit
        that its number exceeds.
    missing : float or None
        The number that stands for a missing value.
    counts : bool
        Whether the values are read counts.
    noun : str
        What the summary calls a feature, such as "protein".

    Examples
    --------
    >>> class Quanta(Export):
    ...     signature = ("Quanta ID",)
    ...     features = ("Compound", "Quanta ID")
    ...     samples = ("Area (.+)",)
    ...     drop = {"Decoy": "yes"}
    ...     missing = 0
    """

    suffixes: ClassVar[tuple[str, ...]] = (".txt", ".tsv", ".csv", ".tab", *TYPED_SUFFIXES)
    signature: ClassVar[tuple[str, ...]] = ()
    features: ClassVar[tuple[str, ...]] = ()
    samples: ClassVar[tuple[str, ...]] = ("(.+)",)
    details: ClassVar[str] = ""
    runs: ClassVar[tuple[str, ...]] = ()
    label: ClassVar[str] = ""
    drop: ClassVar[Mapping[str, str | float]] = {}
    missing: ClassVar[float | None] = None
    counts: ClassVar[bool] = False
    noun: ClassVar[str] = "feature"

    @property
    def precedence(self) -> int:
        return 1 + len(self.signature)

    def accepts(self, source: Source) -> bool:
        if source.suffix not in self.suffixes or not any(map(self._is_header, source.preview)):
            return False
        row = self._header_row(grid := self.cells(source))
        return row is not None and bool(self.runs or self._matching(grid.row(row)))

    def cells(self, source: Source) -> Grid:
        """Return the `Grid` of the table in `source`, perhaps with other rows above its header.

        Override this where the table is only a part of the file.
        """
        return source.grid()

    def sample_columns(self, grid: Grid) -> dict[int, str]:
        """Find the columns of values. Override this where the patterns are not enough.

        Parameters
        ----------
        grid : Grid
            The table, from its header on.

        Returns
        -------
        dict
            Each sample's name by the position of its column.
        """
        found = self._matching(grid.row(0))
        is_text = grid.is_mostly_text & ~grid.is_value[1:].any(axis=0)
        return {column: name for column, name in found.items() if not is_text[column]}

    def read_table(self, source: Source) -> Dataset:
        cells, options = self.cells(source), source.options
        grid = self._without_dropped(trim_to_table(cells, self._header_row(cells)), options)
        samples = self.sample_columns(grid)
        if not (self.runs or samples):
            raise grid.error(
                f"no column holds a sample's quantities in the format {self.name}. Read it as a "
                f"plain table with {option('reader')} delimited."
            )
        data = (self._long if self.runs else self._wide)(grid, samples, options)
        stems = [names.file_stem(sample) for sample in data.X.index]
        assert data.annotations is not None
        if len(set(stems)) == len(stems):
            data.X.index = data.annotations.index = pd.Index(stems, name=data.X.index.name)
        if self.missing is not None:
            if (is_missing := data.X.to_numpy() == self.missing).any():
                values = np.where(is_missing, np.nan, data.X.to_numpy())
                data.X = pd.DataFrame(values, data.X.index, data.X.columns, copy=False)
            data.notes["Layout"] += f"; {self.missing:g} is missing"
        label = self.label and names.find(self.label, data.annotations)
        if label and data.annotations[label].nunique() > 1:
            data.y = data.annotations[label]
        if self.counts:
            data.notes["Counts"] = "raw"
        return data

    def _is_header(self, cells: set[str]) -> bool:
        choices = (map(names.letters_only, titles.split("|")) for titles in self.signature)
        return bool(self.signature) and not any(map(cells.isdisjoint, choices))

    def _header_row(self, grid: Grid) -> int | None:
        rows = range(min(PREVIEW_LINES, grid.shape[0]) if self.signature else 0)
        return next((row for row in rows if self._is_header(set(_titles(grid, row)))), None)

    def _matching(self, header: list[str]) -> dict[int, str]:
        """Return the sample names that the first matching pattern captures, by column."""
        own = {names.letters_only(title) for title in re.split("[|+]", "|".join(self.features))}
        details = _pattern(self.details)
        titles = {
            column: title
            for column, title in enumerate(header)
            if title and not details.fullmatch(title) and not _is_among(title, own)
        }
        for pattern in map(_pattern, self.samples):
            matches = zip(titles, map(pattern.fullmatch, titles.values()), strict=True)
            if found := {column: match[match.lastindex or 0] for column, match in matches if match}:
                return found
        return {}

    def flags(self, grid: Grid) -> Mapping[str, str | float]:
        """Return `drop`. Override this where the rules depend on the table in `grid`."""
        return self.drop

    def _without_dropped(self, grid: Grid, options: Options) -> Grid:
        """Leave out the rows that `drop` describes, and record them."""
        titles, body = _titles(grid), grid.body
        is_dropped: BoolArray = np.zeros(grid.shape[0], bool)
        flags = []
        for title, rule in self.flags(grid).items():
            if names.letters_only(title) not in titles:
                continue
            column = titles.index(names.letters_only(title))
            if isinstance(rule, str):
                codes, texts = body.factorize(column)
                pattern = _pattern(rule)
                found = np.array([bool(pattern.fullmatch(text)) for text in texts])[codes]
            else:
                found = body.take(columns=[column]).values()[:, 0] > rule
            is_dropped[1:] |= found
            if found.any():
                flags.append(title)
        if flags and not self.runs and (kept := [*options.keep, *options.features]):
            is_dropped[1:] &= ~np.isin(self._names(grid, options.features), kept)
        if is_dropped.all(where=np.arange(len(is_dropped)) > 0):
            raise grid.error(f"every row is flagged in {listing(flags)}.")
        if flags:
            dropped = self._names(grid.take(rows=np.r_[True, is_dropped[1:]]))
            noun = "row" if self.runs else self.noun
            grid.set_aside.append(SetAside(noun, dropped, f"flagged in {listing(flags)}"))
        return grid.take(rows=~is_dropped)

    def _names(self, grid: Grid, needed: Sequence[str] = ()) -> list[str]:
        """Name each row's feature from the first of the columns in `features` that is filled.

        A way of naming is passed over if only the others give the names that a model has `needed`.
        """
        ways = _columns_of(self.features, grid) or [[0]]
        found = _joined(grid.body, ways)
        for way in ways if len(ways) > 1 and not set(needed) <= set(found) else ():
            if set(needed) <= set(other := _joined(grid.body, [w for w in ways if w != way])):
                return other
        return found

    def _wide(self, grid: Grid, samples: dict[int, str], options: Options) -> Dataset:
        """Read a table with a row for each feature and a column for each sample."""
        header, family = grid.row(0), {name: column for column, name in samples.items()}
        if "" in family or len(family) < len(samples):
            twice = [name for column, name in samples.items() if family[name] != column]
            problem = f"the sample {twice[0]!r} stands twice" if twice else "a sample has no name"
            raise grid.error(f"{problem}.", 0)
        if is_chosen := bool(options.values or options.columns):
            family = chosen_columns(grid, header, ~grid.is_mostly_text, options, True) or family
        naming = (_columns_of(self.features, grid) or [[0]])[0][0]
        table = turned(grid, (naming, self._names(grid, options.features)), family)
        is_declared = self.details or self.samples != Export.samples or is_chosen
        is_declared = is_declared or self.overrides(Export, "sample_columns")
        grid.samples_in = "columns"
        data = split(table._replace(is_declared=bool(is_declared)), grid, options)
        if (details := data.feature_annotations) is not None:
            is_kept = details.columns.str.contains(KEPT_DETAILS) | (details.dtypes == "float64")
            data.feature_annotations = details = details.loc[:, is_kept]
        if not data.X.columns.is_unique:  # a protein's quantity may be repeated for each peptide
            wanted = ~data.X.T.reset_index().duplicated().to_numpy()
            data.X = data.X.loc[:, wanted]
            data.feature_annotations = None if details is None else details[wanted]
        data.notes["Layout"] = "samples in columns"
        # What stands around the sample's name, such as "LFQ intensity", names the quantity.
        name, column = next(iter(family.items()))
        around = [part for part in map(names.words, header[column].split(name)) if len(part) > 3]
        if around and len(self.samples) > 1:
            data.notes["Quantity"] = around[0]
        return data

    def _long(self, grid: Grid, samples: dict[int, str], options: Options) -> Dataset:
        """Read a table with a row for each sample and feature."""
        header, body, runs = grid.row(0), grid.body, _columns_of(self.runs, grid)
        ways = [KeyColumn.of(body, header, way[0]) for way in _columns_of(self.features, grid)]
        if not runs or not ways:
            raise grid.error(f"it needs one of {listing(self.features if runs else self.runs)}.")
        # The column with the most names wins, so that two assays of one protein stay apart.
        feature = max(ways, key=lambda way: len(way.names))
        column = value_column(grid, list(samples), options)
        return pivot(grid, KeyColumn.of(body, header, *runs[0]), feature, column, options)


def _columns_of(ways: Iterable[str], grid: Grid) -> list[list[int]]:
    """Return the columns of each of the `ways`, such as "A" or "A+B", that the table has."""
    titles = _titles(grid)
    wanted = [list(map(names.letters_only, way.split("+"))) for way in ways]
    return [list(map(titles.index, way)) for way in wanted if set(way) <= set(titles)]


def _joined(body: Grid, ways: list[list[int]]) -> list[str]:
    """Name each row from the first of the `ways` whose columns are filled."""
    found = np.full(body.shape[0], "", object)
    for columns in ways:
        lacking = np.flatnonzero(pd.Series(found).isin(UNNAMED))
        parts = [body.take(lacking).column(column) for column in columns]
        if len(parts) > 1 and body.decimal == ",":
            parts = [[cell.replace(",", ".") for cell in part] for part in parts]
        found[lacking] = list(map("_".join, zip(*parts, strict=True)))
    return [name or "unnamed" for name in found.tolist()]


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text.replace(" ", r"[\W_]+"), re.IGNORECASE)


def _titles(grid: Grid, row: int = 0) -> list[str]:
    return list(map(names.letters_only, grid.row(row)))


def _is_among(title: str, compact: set[str]) -> bool:
    """Tell whether a title is one of these. Digits count, since a sample may be called "Name1"."""
    return names.letters_only(title) in compact and not re.search(r"\d", title)
