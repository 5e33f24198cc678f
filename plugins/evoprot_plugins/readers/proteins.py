"""The tables of proteomics software."""

import re
from typing import ClassVar

import pandas as pd

from evoprot import Dataset, Export, Grid, SetAside, Source

RAW_FILE = r"(.+\.(?:raw|d|mzml|wiff|dia))"
MAXQUANT_FLAGS = dict.fromkeys(
    ("Reverse", "Decoy", "Potential contaminant", "Contaminant", "Only identified by site"), r"\+"
)


class _Proteins(Export):
    noun = "protein"
    missing: ClassVar[float | None] = 0


class MaxQuant(_Proteins):
    """MaxQuant's proteinGroups.txt: LFQ intensities, else reporter or plain ones."""

    name = "maxquant"
    signature = ("Majority protein IDs",)
    features = ("Protein IDs", "Majority protein IDs")
    # A channel without an experiment is the total over all of them, if there are any.
    samples = (
        "LFQ intensity (.+)",
        r"Reporter intensity corrected (\d+ .+)",
        r"Reporter intensity corrected (\d+)",
        r"Reporter intensity (\d+ .+)",
        r"Reporter intensity (\d+)",
        "Intensity (.+)",
    )
    drop = MAXQUANT_FLAGS

    def sample_columns(self, grid: Grid) -> dict[int, str]:
        """With SILAC, a sample is one channel of one experiment. The other columns are totals."""
        samples = super().sample_columns(grid)
        totals = [one for one in grid.row(0) if re.fullmatch("(?i)Intensity.[LH]", one)]
        for channel in (r"[LMH][\W_].+", "[LMH]") if len(totals) == 2 else ():
            if found := {at: one for at, one in samples.items() if re.fullmatch(channel, one)}:
                return found
        return samples


class Perseus(_Proteins):
    """A Perseus matrix. Its main columns are the samples, and its annotation rows are kept."""

    features = ("Protein IDs", "Majority protein IDs", "Protein.Group", "Gene names", "Name")
    drop = MAXQUANT_FLAGS
    missing = None
    precedence = 10  # it may have any other tool's columns

    def accepts(self, source: Source) -> bool:
        if source.suffix not in self.suffixes:
            return False
        if not any({"typee", "typet", "typemain"} & cells for cells in source.glance):
            return False
        return any(one.startswith("#!{Type}") for one in source.grid().take(slice(12)).column(0))

    def cells(self, source: Source) -> Grid:
        grid = source.grid()
        notes = self._notes(grid)
        kinds = notes["Type"]
        is_main = [kind in ("E", "Main") for kind in kinds]
        # Text columns come first, so that one of them names the features if no known one does.
        order = sorted(
            range(len(kinds)), key=lambda column: (kinds[column] != "T", is_main[column])
        )
        rows = [not cell.startswith("#") for cell in grid.column(0)]
        table = grid.take(rows, order)
        table.nominal = [name for name, main in zip(grid.row(0), is_main, strict=True) if not main]
        return table

    def sample_columns(self, grid: Grid) -> dict[int, str]:
        return {at: name for at, name in enumerate(grid.row(0)) if name not in grid.nominal}

    def read_table(self, source: Source) -> Dataset:
        data, notes = super().read_table(source), self._notes(source.grid())
        is_main = [kind in ("E", "Main") for kind in notes.pop("Type")]
        known = {title[2:]: cells for title, cells in notes.items() if title[1:2] == ":"}
        data.annotations = pd.DataFrame(known, range(len(is_main)))[is_main].set_axis(data.X.index)
        categories = [title[2:] for title in notes if title.startswith("C:")]
        data.y = data.annotations[categories[0]] if len(categories) == 1 else None
        data.set_aside.append(SetAside("annotation", list(known), "they describe samples"))
        return data

    def _notes(self, grid: Grid) -> dict[str, list[str]]:
        """The rows such as "#!{C:Group}case", by what stands in the braces."""
        found = {row: re.match(r"#!\{(.+?)\}(.*)", one) for row, one in enumerate(grid.column(0))}
        return {one[1]: [one[2], *grid.row(row)[1:]] for row, one in found.items() if one}


class FragPipe(_Proteins):
    """FragPipe's combined tables: MaxLFQ intensities, else plain ones, else spectral counts."""

    name = "fragpipe"
    signature = ("Protein", "Protein ID")
    features = ("Modified Sequence", "Peptide Sequence", "Protein ID", "Protein")
    samples = (
        "(.+) Max(?: )?LFQ Intensity",
        "(.+) Razor Intensity",
        "(?!.* (?:Unique|Total) Intensity)(.+) Intensity",
        "(?!Combined|.* (?:Unique|Total) Spectral)(.+) Spectral Count",
    )
    drop: ClassVar = {"Protein": "(contam|cont|rev)_.*"}


class TmtIntegrator(_Proteins):
    """The abundance and ratio tables of FragPipe's TMT-Integrator."""

    signature = ("Index", "ReferenceIntensity")
    features = ("Index",)
    details = "NumberPSM|MaxPepProb|ReferenceIntensity|RefD?Int .*|Start|End|Spectrum Number"
    missing = None  # the values are logarithms


class Spectronaut(_Proteins):
    """Spectronaut's pivot report of protein groups."""

    signature: ClassVar[tuple[str, ...]] = ("PG.ProteinGroups|PG.ProteinAccessions|PG.Genes",)
    features = ("PG.ProteinGroups", "PG.ProteinAccessions", "PG.Genes")
    samples: ClassVar[tuple[str, ...]] = tuple(
        rf"(?:\[\d+\] |X\.\d+\.\.)?(.+) PG {quantity}"
        for quantity in ("Quantity", "MS2Quantity", "MS1Quantity")
    )


class SpectronautLong(Spectronaut):
    """Spectronaut's normal report, with a row for each run and protein or precursor."""

    signature = (*Spectronaut.signature, "R.FileName|R.Label")
    runs = ("R.FileName", "R.Label")
    samples = ("PG Quantity", "PG MS2Quantity", "PG MS1Quantity")
    label = "R.Condition"
    drop: ClassVar = {"EG.IsDecoy": "true"}


class ProteomeDiscoverer(_Proteins):
    """Proteome Discoverer's proteins: normalised abundances, else plain ones."""

    signature = ("Accession",)
    features = ("Accession",)
    # A sample is a file and perhaps a channel. Its type and study factors follow.
    samples = tuple(
        rf"{quantity} (F\d+(?: 1\d\d[NC]?D?| Light| Medium| Heavy)?)(?: .*)?"
        for quantity in ("Abundances? Normali[sz]ed", "Abundance")
    )
    drop: ClassVar = {"Contaminant": "true", "Master": ".*Candidate|None"}

    def read_table(self, source: Source) -> Dataset:
        data, grid = super().read_table(source), source.table()
        titles = [grid.row(0)[column] for column in self.sample_columns(grid)]
        factors = [
            re.split(r"(?:Sample|Control|Standard)\b[\W_]*", one, maxsplit=1) for one in titles
        ]
        known = {"column": titles, "study factors": ["".join(parts[1:]) for parts in factors]}
        data.annotations = pd.DataFrame(known, data.X.index)
        return data


class DiaNN(_Proteins):
    """DIA-NN's matrices of protein groups, precursors, genes or sites."""

    name = "dia_nn"
    signature: ClassVar[tuple[str, ...]] = (
        "First.Protein.Description|N.Proteotypic.Sequences|Precursor.Id",
    )
    features: ClassVar[tuple[str, ...]] = ("Precursor.Id", "Protein.Group", "Genes")
    details = (
        "Protein (Ids|Names)|First Protein Description|N (Proteotypic )?Sequences|Proteotypic"
        "|Precursor Charge|(Stripped|Modified) Sequence"
    )


class DiaNNGenes(DiaNN):
    """DIA-NN's matrices that have little but the raw files' names: of genes, and of sites."""

    name = "dia_nn_genes"
    signature = ("Genes|Residue",)
    features = ("Protein+Residue+Site", "Precursor.Id", "Protein.Group", "Genes")
    samples = (RAW_FILE,)
    precedence = 1


class DiaNNReport(_Proteins):
    """DIA-NN's main report, as text or Parquet: protein groups at the matrices' q-values."""

    name = "dia_nn_report"
    signature = ("Run|File.Name", "Protein.Group", "Precursor.Id")
    runs = ("Run", "File.Name")
    features = ("Protein.Group",)
    samples = ("PG MaxLFQ", "PG Normalised", "PG Quantity")
    drop: ClassVar = {"Decoy": 0, "Q.Value": 0.01, "PG.Q.Value": 0.05, "Global.PG.Q.Value": 0.01}
