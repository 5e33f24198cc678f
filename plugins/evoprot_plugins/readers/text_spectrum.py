"""A spectrum as two columns of text."""

import csv
import re
from collections.abc import Iterator

import numpy as np

from evoprot import FloatArray, Grid, Reader, Source, Spectrum

# A line that starts with a number, unlike "10 shots" or "2024-05-01".
POINT = re.compile(
    rb'^[ ,;\t"]*(?:[+-]|\xe2\x88\x92)?\.?\d[\d.]*(?:[eE][+-]?\d+)?"?'
    rb'(?: *[,;\t|]| +"?[-+.\d]|\xc2\xa0).*',
    re.MULTILINE,
)
DAMAGED = re.compile(rb"(?i)\b(?:m.?z|mass)\b.*intens.*\n((?:(?!# )(?=.*[,;\t]).*\d\W?\n)+)\Z")
SWAPPED = re.compile(rb"(?i)intens.*[,;\t ]\W*(m.?z|mass)\W*\Z")
COLUMNS = (re.compile(r"(?i)\W*(m.?z|mass)\W*"), re.compile(r"(?i)\W*int(ens(ity)?)?\W*"))
OF_A_TABLE = re.compile(r"(?i)class|label|sample|group|patient|diagnosis|target|\bid\b")


class TextSpectrum(Reader):
    """m/z and intensity, a point a line, below any header or comments."""

    suffixes = (".csv", ".tsv", ".tab", ".txt", ".dat", ".asc", ".xy")

    def accepts(self, source: Source) -> bool:
        if source.suffix not in self.suffixes:
            return False
        text = source.head()
        first = POINT.search(text)
        if first is None or len(first[0]) > 200:
            return False
        above = text[: first.start()].rstrip().rpartition(b"\n")[2].decode()
        if _among_others(above) and not OF_A_TABLE.search(above):
            return True
        given = {*source.options.named_columns, *source.options.features[:2]}
        is_table = OF_A_TABLE.search(above) or given.intersection(re.split(r'["\t,;]', above))
        is_header = len(re.split(r"[\t,;]", above)) == 2 and not above.startswith("#")
        if is_table and is_header and not _names_mz(above):
            return False
        separator, line = source.separator(), first[0].decode()
        line = line.replace("\t", " ") if separator == " " else line
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        fields = [field for field in map(str.strip, fields) if field]
        if len(fields) == 1:  # a first point without its intensity, to be refused with its line
            return is_header and _names_mz(above)
        return len(fields) == 2 and (_names_mz(above) or not fields[1][0].isalpha())

    def read_spectra(self, source: Source) -> Iterator[Spectrum]:
        text = source.utf8()
        first = POINT.search(text)
        if first is None:
            raise source.error("no line holds an m/z and an intensity.")
        above = text[: first.start()]
        # A damaged first point must not pass for a line of the header.
        damaged = DAMAGED.search(above)
        start = damaged.start(1) if damaged else first.start()
        named = _among_others(text[:start].rstrip(b"\n").rpartition(b"\n")[2].decode())
        columns = None if named else _clean_columns(source, start)
        if columns is None:
            columns = _checked_columns(source.grid_from(start), named)
        mz, intensity = columns[::-1] if not named and SWAPPED.search(above) else columns
        yield Spectrum(np.array(mz), np.array(intensity))


def _names_mz(header: str) -> bool:
    return bool(re.search(r"\bm.?z\b|mass", header, re.IGNORECASE))


def _among_others(header: str) -> list[int]:
    """Where m/z and intensity are in a header that names more, such as an index or S/N."""
    titles = re.split(r"[\t,;]", header)
    found = [[at for at, title in enumerate(titles) if name.fullmatch(title)] for name in COLUMNS]
    is_clear = len(titles) > 2 and all(len(places) == 1 for places in found)
    return [places[0] for places in found] if is_clear else []


def _clean_columns(source: Source, start: int) -> list[FloatArray] | None:
    """The points, if each line is just two plain numbers.

    Arrow reads these in one call without the GIL, so the files of a folder share the cores.
    """
    import pyarrow as pa
    from pyarrow import csv as arrow

    if source.separator() == ";" or source.options.decimal == ",":  # a point may mark thousands
        return None
    types = dict.fromkeys(("mz", "intensity"), pa.float64())
    try:
        table = arrow.read_csv(
            pa.py_buffer(source.utf8()).slice(start),
            arrow.ReadOptions(use_threads=False, column_names=list(types)),
            arrow.ParseOptions(delimiter=source.separator(), quote_char=False),
            arrow.ConvertOptions(column_types=types, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.to_numpy() for column in table.columns]
    return columns if all(np.isfinite(column).all() for column in columns) else None


def _checked_columns(grid: Grid, named: list[int]) -> list[FloatArray]:
    if named:
        if max(named) >= grid.shape[1]:
            raise grid.error("there are fewer fields than the header names.", 0)
        grid = grid.take(columns=named)
    return list(_two_columns(grid).values().T)


def _two_columns(grid: Grid) -> Grid:
    """Without comments and empty rows. Whatever else is not a pair of numbers is an error."""
    wanted = np.asarray(grid.is_filled.any(axis=1))
    for row in np.flatnonzero(grid.is_text[:, 0]).tolist():
        wanted[row] = not grid.row(row)[0].startswith("#")
    grid = grid.take(rows=wanted)
    if (wrong := grid.is_filled.sum(axis=1) != 2).any():
        row = int(np.argmax(wrong))
        is_cut = grid.is_cut_in(row) and grid.is_filled[row].sum() < 2
        cause = " Is the file cut short?" if is_cut else ""
        raise grid.error(f"this is not an m/z and an intensity.{cause}", row)
    grid = grid.take(columns=grid.is_filled[0])
    if (missing := np.isnan(grid.values()).any(axis=1)).any():
        raise grid.error("a value is missing.", int(np.argmax(missing)))
    return grid
