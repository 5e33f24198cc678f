"""The Gene Expression Omnibus: its data sets (GDS) and series (GSE), and their download."""

import csv
import gzip
import os
import re
import tempfile
import time
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from evoprot import Dataset, Grid, InputError, Reader, Source
from evoprot.data import SetAside

ACCESSION = r"GDS\d+|GSE\d+(-GPL\d+)?"
TABLE_BEGIN = re.compile(rb"^!(dataset|series_matrix)_table_begin.*\n?", re.MULTILINE)
# The end of a sample's title that numbers it, such as ", biological rep 2".
REPLICATE = re.compile(
    r"[\s_,.(-]*((biological|technical|biol?|tech)[\s_.]*)?(replicate|repeat|rep)?[\s_#.]*\d+\)?$",
    re.IGNORECASE,
)

SERVER = "https://ftp.ncbi.nlm.nih.gov/geo"
BUSY = (429, 502, 503, 504)  # the HTTP statuses after which it is worth asking again
# Seconds to wait before each retry, unless the server names a time. They grow so as to spare it.
PAUSES = (1, 3, 9)


class Geo(Reader):
    """GEO's SOFT data sets and series matrices, as files or by accession."""

    suffixes = (".soft",)

    def accepts(self, source: Source) -> bool:
        if source.suffix == ".txt":
            return source.head(100).lstrip().startswith((b"!Series_", b"^DATABASE"))
        return source.suffix in self.suffixes

    def fetch(self, name: str) -> Path | None:
        return download(name.upper()) if re.fullmatch(ACCESSION, name, re.I) else None

    def read_table(self, source: Source) -> Dataset:
        text = source.utf8()
        begin = TABLE_BEGIN.search(text)
        if begin is None:
            is_family = b"\n^SERIES" in text or b"\n^PLATFORM" in text
            why = "It is a family file: use the series matrix." if is_family else "Is it cut short?"
            raise source.error(f"it has no table of a data set or series. {why}")
        end = text.find(b"\n!%s_table_end" % begin[1], begin.end() - 1)
        if end < 0:
            raise source.error("the table never ends, so the file is cut short.", text.count(b"\n"))
        above = text[: begin.start()].decode().split("\n")
        table = text[begin.end() : end + 1].replace(b'"', b"")
        if table.count(b"\n") < 2:
            raise source.error(
                "its table is empty. GEO keeps the values of such series, as for most sequencing, "
                "in supplementary files: read one of those."
            )
        grid = Grid.from_text(table, "\t", str(source), ".", len(above) + 1)
        header, body = grid.row(0), grid.body
        samples = [column for column, name in enumerate(header) if re.fullmatch(r"GSM\d+", name)]
        if not samples:
            raise grid.error("no column is named as a sample, such as GSM11815.", 0)
        grid.require_whole(samples[-1] + 1)
        ids, probes = [header[column] for column in samples], body.column(0)
        annotations = _subsets(above) if begin[1] == b"dataset" else _characteristics(above, source)
        annotations = annotations.reindex(ids).fillna("")
        y = _classes_in_titles(annotations)
        symbols = {"gene": body.column(1)} if header[1:2] == ["IDENTIFIER"] else None
        others = [name for name in header[1:] if name not in {*ids, "IDENTIFIER"}]
        return Dataset(
            pd.DataFrame(body.take(columns=samples).values().T, ids, probes, copy=False),
            y,
            annotations=annotations if y is None else annotations.join(y),
            feature_annotations=symbols and pd.DataFrame(symbols, probes),
            notes={"Layout": "samples in columns, features named by probe"},
            set_aside=[
                SetAside("annotation", list(annotations), "they describe samples"),
                SetAside("column", others, "they describe features"),
            ],
        )


def _subsets(lines: list[str]) -> pd.DataFrame:
    """Return a data set's annotations: a column for each type of subset, such as "tissue"."""
    blocks: list[dict[str, str]] = [{}]
    for line in lines:
        if line.startswith("^"):
            blocks.append({})
        elif line.startswith("!subset_"):
            field, _, value = line.removeprefix("!subset_").partition("=")
            blocks[-1][field.strip()] = value.strip()
    columns: dict[str, dict[str, str]] = {}
    for block in blocks:
        kind, description = block.get("type", "other"), block.get("description", "")
        for sample in re.findall(r"GSM\d+", block.get("sample_id", "")):
            columns.setdefault(kind, {})[sample] = description
    return pd.DataFrame(columns)


def _characteristics(lines: list[str], source: Source) -> pd.DataFrame:
    """Return a series' annotations: a column for the key of each "key: value".

    A key need not stand on the same line for all the samples.
    """
    with source.parsing("a series matrix"):
        lines = [line for line in lines if line.startswith("!Sample_")]
        rows = [next(csv.reader([line], delimiter="\t")) for line in lines]
    accessions = (row[1:] for row in rows if row[0] == "!Sample_geo_accession")
    ids = list(filter(None, next(accessions, [])))
    columns: dict[str, dict[str, str]] = {}
    n_rows, n_keys = Counter[str](), Counter[tuple[str, str]]()
    for field, *values in rows:
        is_uneven = len(values) < len(ids) or any(values[len(ids) :])
        if ids and is_uneven and field.startswith(("!Sample_characteristics", "!Sample_title")):
            raise source.error(f"a line {field} has {len(values)} values for {len(ids)} samples.")
        n_rows[field] += any(value and ":" not in value for value in values)
        for sample, value in zip(ids, values, strict=False):
            key, colon, rest = value.partition(":")
            if field.startswith("!Sample_characteristics") and value:
                key, value = (key, rest) if colon else ("characteristics", value)
            elif field in ("!Sample_title", "!Sample_source_name_ch1", "!Sample_source_name_ch2"):
                key = field.split("_")[1]
            else:
                continue
            # The second channel, often a common reference, has the same keys as the first.
            title = key.strip() + (" (ch2)" if field.endswith("_ch2") else "")
            n_keys[title, sample] += 1
            # Nothing is overwritten: a key that stands twice is numbered, as are rows without one.
            number = n_rows[field] if key == "characteristics" else n_keys[title, sample]
            title += f" ({number})" if number > 1 else ""
            columns.setdefault(title, {})[sample] = value.strip()
    return pd.DataFrame(columns)


def _classes_in_titles(annotations: pd.DataFrame) -> pd.Series | None:
    """Take the classes from titles such as "Control rep1", if no characteristic varies."""
    characteristics = annotations.drop(columns=["title", "source", "source (ch2)"], errors="ignore")
    if "title" not in annotations or (characteristics.nunique() > 1).any():
        return None
    stems = annotations["title"].str.replace(REPLICATE, "", regex=True).rename("title stem")
    return stems if stems.nunique() > 1 and stems.value_counts().min() > 1 else None


def address(accession: str) -> str:
    """Return the path of an accession on GEO's server.

    >>> address("GDS4100")
    'datasets/GDS4nnn/GDS4100/soft/GDS4100.soft.gz'
    >>> address("GSE781-GPL96")
    'series/GSEnnn/GSE781/matrix/GSE781-GPL96_series_matrix.txt.gz'
    """
    series = accession.partition("-")[0]
    folder = f"{series[:3]}{series[3:-3]}nnn/{series}"
    if accession.startswith("GDS"):
        return f"datasets/{folder}/soft/{accession}.soft.gz"
    return f"series/{folder}/matrix/{accession}_series_matrix.txt.gz"


def download(accession: str) -> Path:
    """Return the cached file of an accession.

    Only a complete and valid download enters the cache.
    """
    from http.client import HTTPException

    from platformdirs import user_cache_dir

    url = f"{os.environ.get('EVOPROT_GEO_SERVER', SERVER).rstrip('/')}/{address(accession)}"
    cache = Path(os.environ.get("EVOPROT_CACHE") or user_cache_dir("evoprot")) / "geo"
    target = cache / url.rpartition("/")[2]
    if target.exists():
        return target
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            partial = Path(folder, target.name)
            with _open_url(url) as response, partial.open("wb") as file:
                while piece := response.read(1 << 20):
                    Source(Path(accession)).check_bytes(file.tell() + len(piece))
                    file.write(piece)
            with gzip.open(partial) as packed:
                packed.read(1)  # fails on a proxy's login page
            Source(partial).content()
            partial.replace(target)
    except (OSError, EOFError, HTTPException, zlib.error, InputError) as error:
        hint = "Download the file yourself, and give its path."
        if getattr(error, "code", None) == 404:
            hint = _platforms_hint(url) or "Check the accession."
        raise InputError(f"{accession} could not be fetched from {url}: {error}. {hint}") from error
    return target


def _open_url(url: str) -> Any:
    """Open a URL with retries, since GEO's server is often busy for a moment."""
    from urllib.error import HTTPError
    from urllib.request import urlopen

    for pause in PAUSES:
        try:
            return urlopen(url, timeout=60)
        except HTTPError as error:
            if error.code not in BUSY:
                raise
            asked = error.headers.get("Retry-After", "")
            error.close()
            time.sleep(min(int(asked), 60) if asked.isdigit() else pause)
    return urlopen(url, timeout=60)


def _platforms_hint(url: str) -> str:
    """Return a hint that lists the platforms of a series, each of which has its own matrix."""
    try:
        with _open_url(url.rpartition("/")[0] + "/") as response:
            page = response.read(1 << 20).decode(errors="ignore")
    except OSError:
        return ""
    found = sorted(set(re.findall(r"(GSE\d+(?:-GPL\d+)?)_series_matrix", page)))
    return f"Name one of the series' platforms: {', '.join(found)}." if found else ""
