"""A tool's export, as a declaration over one reader of tables."""

import re
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import pandas as pd

from ..core.arrays import BoolArray
from ..core.dataset import Dataset, SetAside
from ..core.errors import listing
from . import names
from .grid import Grid
from .layout import described_above, trim
from .long import Key, pivoted, value_column
from .options import Options, option
from .reader import Reader
from .source import GLANCE_LINES, TYPED, Source

# Columns that a reader of the report would want beside a marker.
WORTH_KEEPING = re.compile(
    r"gene|symbol|name|descr|identifi|formula|adduct|m.?z\b|mzmed|mass|rtmed|retention|rt\("
    r"|protein.ids|accession|uniprot",
    re.IGNORECASE,
)
UNNAMED = ("", "unknown", "Unknown", "na", "NA", "null")


class Export(Reader):
    """A table that a tool writes, with a row for each feature, or for each sample and feature.

    Titles of columns are compared by their letters, whatever R has made of the rest. Patterns are
    regular expressions for a whole title or cell, in which a space stands for any punctuation.

    >>> class Quanta(Export):
    ...     signature = ("Quanta ID",)
    ...     features = ("Compound", "Quanta ID")
    ...     samples = ("Area (.+)",)
    ...     drop = {"Decoy": "yes"}
    ...     missing = 0
    """

    suffixes: ClassVar[tuple[str, ...]] = (".txt", ".tsv", ".csv", ".tab", *TYPED)
    # The columns by which the export is known. "A|B" is either of two.
    signature: ClassVar[tuple[str, ...]] = ()
    # Where a feature's name is: the first that is there and filled. "A+B" joins two columns.
    features: ClassVar[tuple[str, ...]] = ()
    # Patterns of the columns of values, whose group is the sample. The first that occurs counts.
    samples: ClassVar[tuple[str, ...]] = ("(.+)",)
    details: ClassVar[str] = ""  # a pattern of numeric columns that are no samples
    runs: ClassVar[tuple[str, ...]] = ()  # in a long table, the columns that may name the sample
    label: ClassVar[str] = ""  # the annotation that holds the classes, if it varies
    drop: ClassVar[Mapping[str, str | float]] = {}  # rows that go: a cell's pattern, or its limit
    missing: ClassVar[float | None] = None  # the number that means missing
    counts: ClassVar[bool] = False  # whether the values are read counts
    noun: ClassVar[str] = "feature"

    @property
    def precedence(self) -> int:
        return 1 + len(self.signature)

    def accepts(self, source: Source) -> bool:
        if source.suffix not in self.suffixes or not any(map(self._is_header, source.glance)):
            return False
        row = self._header_row(grid := self.cells(source))
        return row is not None and bool(self.runs or self._matching(grid.row(row)))

    def cells(self, source: Source) -> Grid:
        """The cells of the file. Override this where the table is only a part of it."""
        return source.grid()

    def sample_columns(self, grid: Grid) -> dict[int, str]:
        """By its column in the table, each sample's name."""
        found = self._matching(grid.row(0))
        is_text = grid.is_mostly_text & ~grid.is_number[1:].any(axis=0)
        return {column: name for column, name in found.items() if not is_text[column]}

    def read_table(self, source: Source) -> Dataset:
        cells = self.cells(source)
        grid = self._without_dropped(trim(cells, self._header_row(cells)))
        samples = self.sample_columns(grid)
        if not self.runs and (not samples or source.options.values):
            problem = "the values are fixed" if samples else "no column holds a sample's quantities"
            raise grid.error(
                f"{problem} in the format {self.name}. Read it as a plain table with "
                f"{option('reader')} delimited, and choose with {option('values')}."
            )
        data = self._long(grid, samples, source.options) if self.runs else self._wide(grid, samples)
        stems = [names.file_stem(one) for one in data.X.index]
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
        choices = (map(names.compact, titles.split("|")) for titles in self.signature)
        return bool(self.signature) and not any(map(cells.isdisjoint, choices))

    def _header_row(self, grid: Grid) -> int | None:
        rows = range(min(GLANCE_LINES, grid.shape[0]) if self.signature else 0)
        return next((one for one in rows if self._is_header(set(_titles(grid, one)))), None)

    def _matching(self, header: list[str]) -> dict[int, str]:
        own = {names.compact(one) for one in re.split("[|+]", "|".join(self.features))}
        details = _pattern(self.details)
        titles = {
            column: title
            for column, title in enumerate(header)
            if not details.fullmatch(title) and title and not _is_among(title, own)
        }
        for pattern in map(_pattern, self.samples):
            matches = {column: pattern.fullmatch(title) for column, title in titles.items()}
            if found := {at: one[one.lastindex or 0] for at, one in matches.items() if one}:
                return found
        return {}

    def _without_dropped(self, grid: Grid) -> Grid:
        titles, body = _titles(grid), grid.take(rows=slice(1, None))
        goes: BoolArray = np.zeros(grid.shape[0], bool)
        flags = []
        for title, rule in self.drop.items():
            if names.compact(title) not in titles:
                continue
            column = titles.index(names.compact(title))
            if isinstance(rule, str):
                codes, texts = body.coded(column)
                found = np.array([bool(one) for one in map(_pattern(rule).fullmatch, texts)])[codes]
            else:
                found = body.take(columns=[column]).values()[:, 0] > rule
            goes[1:] |= found
            if found.any():
                flags.append(title)
        if goes.all(where=np.arange(len(goes)) > 0):
            raise grid.error(f"every row is flagged in {listing(flags)}.")
        if flags:
            gone = self._names(grid.take(rows=np.r_[True, goes[1:]]))
            noun = "row" if self.runs else self.noun
            grid.set_aside.append(SetAside(noun, gone, f"flagged in {listing(flags)}"))
        return grid.take(rows=~goes)

    def _naming(self, grid: Grid) -> list[list[int]]:
        """The columns of each way to name the features that this table allows."""
        titles = _titles(grid)
        ways = [list(map(names.compact, way.split("+"))) for way in self.features]
        return [list(map(titles.index, way)) for way in ways if set(way) <= set(titles)]

    def _names(self, grid: Grid) -> list[str]:
        body = grid.take(rows=slice(1, None))
        found = np.full(body.shape[0], "", object)
        for columns in self._naming(grid) or [[0]]:
            lacking = np.flatnonzero(pd.Series(found).isin(UNNAMED))
            parts = [body.take(lacking).column(column) for column in columns]
            if len(parts) > 1 and body.decimal == ",":
                parts = [[one.replace(",", ".") for one in part] for part in parts]
            found[lacking] = list(map("_".join, zip(*parts, strict=True)))
        return [name or "unnamed" for name in found.tolist()]

    def _wide(self, grid: Grid, samples: dict[int, str]) -> Dataset:
        header, columns, ids = grid.row(0), list(samples), pd.Index(samples.values())
        if "" in ids:
            raise grid.error("a sample has no name.", 0)
        if not ids.is_unique:
            raise grid.error(f"the sample {ids[ids.duplicated()][0]!r} stands twice.", 0)
        known, cells = described_above(grid, columns), grid.take(columns=columns)
        start = 1
        while start + 1 < grid.shape[0] and cells.take([start]).is_text.mean() > 0.5:
            title = next(filter(None, grid.row(start)))  # a row of classes
            known[title], start = cells.row(start), start + 1
        end = grid.shape[0] - bool(names.SUMMARY.fullmatch(names.words(grid.row(-1)[0])))
        grid.set_aside.append(SetAside("row", grid.take(slice(end, None)).column(0), "a summary"))
        grid = grid.take(rows=np.r_[0, start:end])
        body, features = grid.take(rows=slice(1, None)), self._names(grid)
        X = pd.DataFrame(body.take(columns=columns).values().T, ids, features, copy=False)
        naming = (self._naming(grid) or [[0]])[0]
        others = [one for one in range(len(header)) if one not in samples and [one] != naming]
        details = {
            header[one]: body.column(one) for one in others if WORTH_KEEPING.search(header[one])
        }
        data = Dataset(X, annotations=pd.DataFrame(known, ids), set_aside=grid.set_aside)
        data.feature_annotations = pd.DataFrame(details, features)
        if not X.columns.is_unique:  # a protein's quantity may be repeated for each peptide
            wanted = ~X.T.reset_index().duplicated().to_numpy()
            data.X, data.feature_annotations = X.loc[:, wanted], data.feature_annotations[wanted]
        data.notes = grid.notes | {"Layout": "samples in columns"}
        data.notes["Values"] = f"columns such as {header[columns[0]]!r}"
        around = [one for one in map(names.words, header[columns[0]].split(ids[0])) if len(one) > 3]
        if around and len(self.samples) > 1:
            data.notes["Quantity"] = around[0]
        data.set_aside += [
            SetAside("annotation", list(known), "they describe samples"),
            SetAside("column", [header[one] for one in others], "no sample's quantities"),
        ]
        return data

    def _long(self, grid: Grid, samples: dict[int, str], options: Options) -> Dataset:
        header, titles, body = grid.row(0), _titles(grid), grid.take(rows=slice(1, None))
        runs = [titles.index(one) for one in map(names.compact, self.runs) if one in titles]
        ways = [Key.of(body, header, columns[0]) for columns in self._naming(grid)]
        if not runs or not ways:
            raise grid.error(f"it needs one of {listing(self.features if runs else self.runs)}.")
        # Two assays of one protein need their own ids.
        feature = max(ways, key=lambda way: len(way.names))
        column = value_column(grid, list(samples), options)
        return pivoted(grid, Key.of(body, header, runs[0]), feature, column)


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text.replace(" ", r"[\W_]+"), re.IGNORECASE)


def _titles(grid: Grid, row: int = 0) -> list[str]:
    return list(map(names.compact, grid.row(row)))


def _is_among(title: str, compact: set[str]) -> bool:
    """A sample may be called "Name1"."""
    return names.compact(title) in compact and not re.search(r"\d", title)
