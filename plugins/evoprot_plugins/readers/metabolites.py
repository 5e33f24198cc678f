"""The tables of metabolomics software and repositories."""

import re

import numpy as np
import pandas as pd

from evoprot import Dataset, Export, Grid, Source
from evoprot.data import SetAside


class MZmine(Export):
    """MZmine's feature list: peak areas, else heights."""

    name = "mzmine"
    signature = ("row ID|id", "row m/z|mz")
    # Features are named by m/z and time, since a row's id means another compound in the next list.
    features = ("row m/z+row retention time", "mz+rt", "row m/z", "mz")
    samples = ("(.+) Peak area", "(.+) Peak height", "datafile (.+) area", "datafile (.+) height")
    missing = 0


class Xcms(Export):
    """The peak tables and difference reports of XCMS and CAMERA."""

    signature = ("mzmed|mzmin", "rtmed|rtmin", "rtmax|npeaks|mzmed")
    features = ("name", "Row.names", "mzmed+rtmed", "mz+rt")
    details = (
        "X|(mz|rt)(med|min|max)|npeaks|peakidx|ms level|fold|log2fold|tstat|[pq]value|anova"
        "|isotopes|adduct|pcgroup|metlin|featureidx|maxint|(mean|sd)[0-9]"
    )
    missing = 0

    def sample_columns(self, grid: Grid) -> dict[int, str]:
        """Leave out the columns after `npeaks`, which count each class's samples with a peak."""
        samples, header = super().sample_columns(grid), grid.row(0)
        column = header.index("npeaks") if "npeaks" in header else len(header)
        while (column := column + 1) in samples:
            counts = grid.body.take(columns=[column]).values()
            if not np.isin(counts, np.arange(len(samples))).all():
                break
            del samples[column]
        return samples


class MsDial(Export):
    """MS-DIAL's alignment table, with the classes, file types and batches above its header."""

    signature = ("Alignment ID", "Average Mz|Quant mass")
    features = (
        "Metabolite name",
        "Average Mz+Average Rt(min)",
        "Quant mass+Average Rt(min)",
        "Alignment ID",
    )
    label = "Class"
    missing = 0


class MetaboLights(Export):
    """A metabolite assignment file (MAF) of MetaboLights. Its s_*.txt is the sample sheet."""

    name = "metabolights"
    signature = ("database_identifier", "metabolite_identification")
    features = ("metabolite_identification", "mass_to_charge+retention_time", "chemical_shift")


class MzTabM(Export):
    """The small molecules of an mzTab-M file. Its assays are the samples."""

    name = "mztab"
    suffixes = (".mztab",)
    features = ("chemical_name", "database_identifier", "theoretical_neutral_mass", "SML_ID")
    samples = (r"abundance (assay\[\d+\])",)

    def accepts(self, source: Source) -> bool:
        return source.suffix in self.suffixes

    def cells(self, source: Source) -> Grid:
        grid = Grid.from_text(source.utf8(), "\t", str(source), ".")
        if "SML" not in (first := grid.column(0)):
            raise source.error("it has no small molecules (SML), so it is no mzTab-M file.")
        return grid.take(np.isin(first, ("SMH", "SML")), slice(1, None))

    def read_table(self, source: Source) -> Dataset:
        data = super().read_table(source)
        known = dict(re.findall(r"(?m)^MTD\t([^\t\n]+)\t([^\t\n]*)", source.utf8().decode()))
        variables = [key for key in known if re.fullmatch(r"study_variable\[\d+\]", key)]
        rows = {
            assay: {
                "study variable": " | ".join(
                    known[key] for key in variables if assay in known.get(f"{key}-assay_refs", "")
                ),
                "subject": known.get(f"{assay}-sample_ref", ""),
            }
            for assay in data.X.index
        }
        data.X.index = pd.Index([known.get(assay) or assay for assay in rows])
        data.annotations = pd.DataFrame(list(rows.values()), data.X.index)
        classes = data.annotations["study variable"]
        data.y = classes if classes.nunique() > 1 else None
        return data


class MwTab(Export):
    """The Metabolomics Workbench's mwTab. The combination of its factors is the class."""

    name = "mwtab"
    suffixes = (".txt", ".mwtab")
    label = "Factors"
    TABLE = re.compile(rb"^((?:MS|NMR)_(?:METABOLITE|BINNED)_DATA)_START.*\n", re.MULTILINE)

    def accepts(self, source: Source) -> bool:
        return source.suffix in self.suffixes and b"#METABOLOMICS WORKBENCH" in source.head(200)

    def cells(self, source: Source) -> Grid:
        text = source.utf8()
        if (start := self.TABLE.search(text)) is None:
            raise source.error("it has no table of metabolites. Read the study's results file.")
        if (end := text.find(start[1] + b"_END", start.end())) < 0:
            raise source.error("the table never ends, so the file is cut short.")
        rows = [line.split("\t") for line in text[start.end() : end].decode().splitlines()]
        rows = [row + [""] * (len(rows[0]) - len(row)) for row in rows]  # pad short rows
        return Grid.from_rows(rows, str(source), ".", text.count(b"\n", 0, start.end()) + 1)

    def sample_columns(self, grid: Grid) -> dict[int, str]:
        return {column: name for column, name in enumerate(grid.row(0)) if column and name}

    def read_table(self, source: Source) -> Dataset:
        data = super().read_table(source)
        assert data.annotations is not None
        in_table = data.annotations.get("Factors", {})
        annotations = {sample: {"Factors": cell} for sample, cell in in_table.items()}
        for line in re.findall(r"(?m)^SUBJECT_SAMPLE_FACTORS\s*?\t(.*)", source.utf8().decode()):
            subject, sample, factors, more, *_ = map(str.strip, [*line.split("\t"), "", "", ""])
            annotations[sample] = {"Factors": factors, "subject": subject, **_pairs(more, ";", "=")}
        titles: set[str] = set()
        for cells in annotations.values():
            cells |= (levels := _pairs(cells["Factors"], "|", ":"))
            titles.update(levels)
        table = pd.DataFrame.from_dict(annotations, "index").reindex(data.X.index).fillna("")
        varying = [name for name in titles if name in table and table[name].nunique() > 1]
        data.y = table[varying[0] if len(varying) == 1 else "Factors"] if varying else None
        data.annotations = table
        data.set_aside = [part for part in data.set_aside if part.what != "annotation"]
        data.set_aside.append(SetAside("annotation", list(table), "they describe samples"))
        return data


def _pairs(text: str, between: str, within: str) -> dict[str, str]:
    """Split text such as "a:1 | b:2" into a dict."""
    pairs = (pair.partition(within) for pair in text.split(between))
    return {key.strip(): value.strip() for key, mark, value in pairs if mark}
