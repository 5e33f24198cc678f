"""Files with one spectrum each: two columns of text, and Bruker's flex format."""

import csv
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from evoprot import Grid, Reader, Source, Spectrum
from evoprot.utils import FloatArray

# A line that starts with a number, but not one such as "10 shots" or "2024-05-01".
POINT = re.compile(
    rb'^[ ,;\t"]*(?:[+-]|\xe2\x88\x92)?\.?\d[\d.]*(?:[eE][+-]?\d+)?"?'
    rb'(?: *[,;\t|]| +"?[-+.\d]|\xc2\xa0).*',
    re.MULTILINE,
)
# Lines between the header and the first valid point that look like points themselves.
DAMAGED = re.compile(rb"(?i)\b(?:m.?z|mass)\b.*intens.*\n((?:(?!# )(?=.*[,;\t]).*\d\W?\n)+)\Z")
# A header that has the intensity before the m/z.
SWAPPED = re.compile(rb"(?i)intens.*[,;\t ]\W*(m.?z|mass)\W*\Z")
# The titles of the columns of m/z and intensity.
COLUMNS = (re.compile(r"(?i)\W*(m.?z|mass)\W*"), re.compile(r"(?i)\W*int(ens(ity)?)?\W*"))
# Words that show a header to be that of a table of samples.
TABLE_WORDS = re.compile(r"(?i)class|label|sample|group|patient|diagnosis|target|\bid\b")

SPOT = re.compile(r"\d+_\w+")
POLARITIES = {"LD+": "positive", "LD-": "negative"}
NOT_APPLIED = "Bruker's high-precision calibration is not applied, since its formula is not public"


class TextSpectrum(Reader):
    """A spectrum as text, with an m/z and an intensity on each line, below any header."""

    suffixes = (".csv", ".tsv", ".tab", ".txt", ".dat", ".asc", ".xy")

    def accepts(self, source: Source) -> bool:
        if source.suffix not in self.suffixes:
            return False
        text = source.head()
        first = POINT.search(text)
        if first is None or len(first[0]) > 200:
            return False
        above = text[: first.start()].rstrip().rpartition(b"\n")[2].decode()
        if _named_columns(above) and not TABLE_WORDS.search(above):
            return True
        given = {*source.options.named_columns, *source.options.features[:2]}
        is_table = TABLE_WORDS.search(above) or given.intersection(re.split(r'["\t,;]', above))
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
        named = _named_columns(text[:start].rstrip(b"\n").rpartition(b"\n")[2].decode())
        columns = None if named else _read_plain_points(source, start)
        if columns is None:
            columns = _read_checked_points(source.grid_from(start), named)
        mz, intensity = columns[::-1] if not named and SWAPPED.search(above) else columns
        yield Spectrum(np.array(mz), np.array(intensity))


def _names_mz(header: str) -> bool:
    return bool(re.search(r"\bm.?z\b|mass", header, re.IGNORECASE))


def _named_columns(header: str) -> list[int]:
    """Return the columns of m/z and intensity, if the header also names others such as S/N."""
    titles = re.split(r"[\t,;]", header)
    found = [[i for i, title in enumerate(titles) if name.fullmatch(title)] for name in COLUMNS]
    is_clear = len(titles) > 2 and all(len(places) == 1 for places in found)
    return [places[0] for places in found] if is_clear else []


def _read_plain_points(source: Source, start: int) -> list[FloatArray] | None:
    """Return the points if each line is just two plain numbers, and else None.

    Arrow reads these in one call without the GIL, so the files of a folder share the cores.
    """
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


def _read_checked_points(grid: Grid, named: list[int]) -> list[FloatArray]:
    """Return the points from the `named` columns, or else from the only two."""
    if named:
        if max(named) >= grid.shape[1]:
            raise grid.error("there are fewer fields than the header names.", 0)
        grid = grid.take(columns=named)
    return list(_two_columns(grid).values().T)


def _two_columns(grid: Grid) -> Grid:
    """Drop comments and empty rows. Any other row that is not a pair of numbers raises an error."""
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


class Bruker(Reader):
    """Bruker flex spectra, on their calibrated m/z axis.

    They lie in folders such as sample/0_A1/1/1SLin, each with the files fid and acqu.
    """

    def accepts(self, source: Source) -> bool:
        return source.path.name.lower() == "fid"

    def sample_of(self, place: PurePosixPath) -> PurePosixPath:
        is_usual = len(place.parts) > 3 and SPOT.fullmatch(place.parts[-4])
        sample = place.parents[3] if is_usual else place.parent
        return sample if sample.name else PurePosixPath("spot")

    def read_spectra(self, source: Source) -> Iterator[Spectrum]:
        settings = source.beside("acqu") or source.beside("acqus")
        if settings is None:
            raise source.error("its calibration is in the file acqu, which is not beside it.")
        text = settings.content().decode("latin-1")
        entries = re.findall(r"##[$.]([\w ]+)=(.*)", text)
        acqu = {key: value.strip("<> \r") for key, value in entries}
        if acqu.get("SPType") == "2" or acqu.get("TLift", "0") not in ("0", "0.0"):
            raise source.error(
                "this is a LIFT spectrum of fragments, which is no sample's profile."
            )
        content = source.content()
        with settings.parsing("Bruker's settings"):
            count = int(acqu["TD"])
            if len(content) < 4 * count:
                raise source.error(f"it should have {count:,} points, so it is cut short.")
            intensity = np.frombuffer(content, ">i4" if acqu["BYTORDA"] == "1" else "<i4", count)
            mz = _calibrated_mz(float(acqu["DELAY"]) + float(acqu["DW"]) * np.arange(count), acqu)
        spot, run = acqu.get("SPOTNO") or acqu.get("PATCHNO", ""), "1"
        if len(parts := source.path.parts) > 3 and SPOT.fullmatch(parts[-4]):
            spot, run = parts[-4].removeprefix("0_"), parts[-3]
        has_hpc = acqu.get("HPClUse") == "yes" and acqu.get("HPClOrd", "0") != "0"
        yield Spectrum(
            mz,
            intensity.astype(float),
            spot if run == "1" else f"{spot} ({run})",
            is_profile=True,
            polarity=POLARITIES.get(acqu.get("IONIZATION MODE", ""), ""),
            spot=spot,
            note=NOT_APPLIED if has_hpc else "",
        )


def _calibrated_mz(times: FloatArray, acqu: dict[str, str]) -> FloatArray:
    """Convert times of flight to m/z.

    The time is a quadratic in the square root of m/z, or a cubic with Bruker's enhanced
    calibration.
    """
    constants = [acqu["ML2"], acqu["ML1"], acqu["ML3"], "0", "0"]
    enhanced = acqu.get("NTBCal", "").partition("V1.0CTOF2CalibrationConstants")[2].split()
    start, scale, square, cube, offset = map(float, enhanced[2:7] or constants)
    flight = np.polynomial.Polynomial([start, np.sqrt(1e12 / scale), square, cube])
    root = np.zeros(len(times))
    # The polynomial is nearly a line, so eight steps of Newton's method are ample.
    for _ in range(8):
        root -= (flight(root) - times) / flight.deriv()(root)
    return np.asarray(root * np.abs(root) - offset)
