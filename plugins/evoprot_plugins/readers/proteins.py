"""The protein tables of MaxQuant and DIA-NN."""

import re
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from evoprot import Dataset, Grid, Reader, SetAside, Source

TEXT = (".txt", ".tsv", ".csv")


def _words(name: str) -> str:
    """R turns the spaces in these names into dots."""
    return re.sub(r"[\W_]+", " ", name).strip().lower()


def _has_columns(source: Source, *wanted: str) -> bool:
    if source.suffix == ".xlsx":
        header = " ".join(source.grid().row(0))
    elif source.suffix in TEXT:
        header = source.utf8()[:4096].partition(b"\n")[0].decode(errors="ignore")
    else:
        return False
    return all(name in _words(header[:4096]) for name in wanted)


def _proteins(grid: Grid, naming: str, samples: dict[int, str], details: set[str]) -> Dataset:
    """The columns `samples` of a table with a row for each protein."""
    header, body = grid.row(0), grid.take(rows=slice(1, None))
    if not samples:
        raise grid.error("no column holds a sample's quantities.")
    ids = body.column(list(map(_words, header)).index(naming))
    values = body.take(columns=list(samples)).values().T
    X = pd.DataFrame(np.where(values == 0, np.nan, values), list(samples.values()), ids)
    if not X.index.is_unique:
        raise grid.error(f"the sample {X.index[X.index.duplicated()][0]!r} stands twice.", 0)
    known = {name: body.column(i) for i, name in enumerate(header) if _words(name) in details}
    others = [name for i, name in enumerate(header) if i not in samples and _words(name) != naming]
    return Dataset(
        X,
        feature_annotations=pd.DataFrame(known, ids),
        notes={**grid.notes, "Layout": "samples in columns; 0 is missing"},
        set_aside=[*grid.set_aside, SetAside("column", others, "no sample's quantities")],
    )


class MaxQuant(Reader):
    """MaxQuant's proteinGroups.txt: LFQ intensities, or plain ones if it has none."""

    name = "maxquant"
    FLAGS = ("reverse", "potential contaminant", "contaminant", "only identified by site")

    def accepts(self, source: Source) -> bool:
        return _has_columns(source, "majority protein ids")

    def read_table(self, source: Source) -> Dataset:
        grid = source.table()
        header = grid.row(0)
        for quantity in (r"LFQ.intensity", r"Reporter.intensity.corrected", r"Intensity"):
            matches = (re.fullmatch(rf"{quantity}[ ._](.+)", name) for name in header)
            if samples := {column: found[1] for column, found in enumerate(matches) if found}:
                break
        naming = "protein ids" if "protein ids" in map(_words, header) else "majority protein ids"
        data = _proteins(grid, naming, samples, {"protein names", "gene names"})
        data.notes["Values"] = f"the columns {quantity.replace('.', ' ')!r}"
        is_flagged = np.zeros(data.X.shape[1], bool)
        for column in (index for index, name in enumerate(header) if _words(name) in self.FLAGS):
            is_flagged |= np.array(grid.column(column)[1:]) == "+"
        why = "flagged as reverse, contaminant or only identified by site"
        data.set_aside.append(SetAside("protein", data.X.columns[is_flagged].tolist(), why))
        data.X = data.X.loc[:, ~is_flagged]
        return data


class DiaNN(Reader):
    """DIA-NN's matrix of protein groups. Samples are named after their raw files."""

    name = "dia_nn"
    DETAILS = frozenset(
        {"protein ids", "protein names", "genes", "first protein description"}
        | {"n sequences", "n proteotypic sequences"}
    )

    def accepts(self, source: Source) -> bool:
        return _has_columns(source, "protein group", "first protein description")

    def read_table(self, source: Source) -> Dataset:
        grid = source.table()
        header = grid.row(0)
        if "precursor id" in map(_words, header):
            raise source.error("these are precursors. Read the proteins in report.pg_matrix.tsv.")
        runs = {
            column: name
            for column, name in enumerate(header)
            if _words(name) not in {*self.DETAILS, "protein group"}
        }
        short = {
            column: re.sub(r"\.(d|raw|mzml|wiff|dia)$", "", PureWindowsPath(name).name, flags=re.I)
            for column, name in runs.items()
        }
        samples = short if len(set(short.values())) == len(short) else runs
        return _proteins(grid, "protein group", samples, set(self.DETAILS))
