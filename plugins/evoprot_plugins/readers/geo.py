"""The Gene Expression Omnibus: curated data sets (GDS) and series matrices (GSE)."""

import csv
import re
from collections import Counter
from pathlib import Path

import pandas as pd

from evoprot import Dataset, Grid, Reader, SetAside, Source

from .geo_download import download

ACCESSION = r"GDS\d+|GSE\d+(-GPL\d+)?"
TABLE_BEGIN = re.compile(rb"^!(dataset|series_matrix)_table_begin.*\n?", re.MULTILINE)
REPLICATE = re.compile(
    r"[\s_,.(-]*((biological|technical|biol?|tech)[\s_.]*)?(replicate|repeat|rep)?[\s_#.]*\d+\)?$",
    re.IGNORECASE,
)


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
        header, body = grid.row(0), grid.take(rows=slice(1, None))
        samples = [column for column, name in enumerate(header) if re.fullmatch(r"GSM\d+", name)]
        if not samples:
            raise grid.error("no column is named as a sample, such as GSM11815.", 0)
        grid.require_whole(samples[-1] + 1)
        ids, probes = [header[column] for column in samples], body.column(0)
        known = _subsets(above) if begin[1] == b"dataset" else _characteristics(above, source)
        known = known.reindex(ids).fillna("")
        y = _classes_in_titles(known)
        symbols = {"gene": body.column(1)} if header[1:2] == ["IDENTIFIER"] else None
        others = [name for name in header[1:] if name not in {*ids, "IDENTIFIER"}]
        return Dataset(
            pd.DataFrame(body.take(columns=samples).values().T, ids, probes, copy=False),
            y,
            annotations=known if y is None else known.join(y),
            feature_annotations=symbols and pd.DataFrame(symbols, probes),
            notes={"Layout": "samples in columns, features named by probe"},
            set_aside=[
                SetAside("annotation", list(known), "they describe samples"),
                SetAside("column", others, "they describe features"),
            ],
        )


def _subsets(lines: list[str]) -> pd.DataFrame:
    """A column for each type of subset, such as "disease state"."""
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
    """A column for each "key: value". A key need not stand on the same line for all samples."""
    with source.parsing("a series matrix"):
        rows = [
            next(csv.reader([one], delimiter="\t")) for one in lines if one.startswith("!Sample_")
        ]
    ids = next(
        (list(filter(None, row[1:])) for row in rows if row[0] == "!Sample_geo_accession"), []
    )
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


def _classes_in_titles(known: pd.DataFrame) -> pd.Series | None:
    """Where no characteristic tells the samples apart, "Control rep1" and "Drug rep1" may."""
    varies = known.drop(columns=["title", "source", "source (ch2)"], errors="ignore").nunique() > 1
    if "title" not in known or varies.any():
        return None
    stems = known["title"].str.replace(REPLICATE, "", regex=True).rename("title stem")
    return stems if stems.nunique() > 1 and stems.value_counts().min() > 1 else None
