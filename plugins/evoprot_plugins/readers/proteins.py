"""Tables of proteins: the exports of mass spectrometry software, Olink and SomaScan."""

import re
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import pandas as pd

from evoprot import Dataset, Export, Grid, Reader, Source
from evoprot.data import SetAside

RAW_FILE = r"(.+\.(?:raw|d|mzml|wiff|dia))"
MAXQUANT_FLAGS = dict.fromkeys(
    ("Reverse", "Decoy", "Potential contaminant", "Contaminant", "Only identified by site"), r"\+"
)

# The ids that Olink gives its control samples, by kind. Patients may have the short ones too.
OLINK_CONTROLS = {
    "QC": (r"control.sample.as.*|sample.control.*", r"SC\d*"),
    "negative control": (r"neg(ative)?.(control|ctrl).*", r"NEG\d*"),
    "plate control": (r"plate.control.*|IPC\d*", "IPC"),
}
# The first cells of the rows that Olink adds below the samples.
OLINK_SUMMARIES = r"(max |plate ?)?lod|missing data freq.*|normali[sz]ation|[lu]loq|assay warning"


class _Proteins(Export):
    """An export of proteins, in which a zero means that the protein was not quantified."""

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
        """With SILAC, keep the columns of one channel in one experiment. The others are totals."""
        samples = super().sample_columns(grid)
        totals = [title for title in grid.row(0) if re.fullmatch("(?i)Intensity.[LH]", title)]
        for channel in (r"[LMH][\W_].+", "[LMH]") if len(totals) == 2 else ():
            found = {place: name for place, name in samples.items() if re.fullmatch(channel, name)}
            if found:
                return found
        return samples


class Perseus(_Proteins):
    """A Perseus matrix. Its main columns are the samples, and its annotation rows are kept."""

    features = ("Protein IDs", "Majority protein IDs", "Protein.Group", "Gene names", "Name")
    drop = MAXQUANT_FLAGS
    missing = None
    precedence = 10  # the highest, since it may have any other tool's columns

    def accepts(self, source: Source) -> bool:
        if source.suffix not in self.suffixes:
            return False
        if not any({"typee", "typet", "typemain"} & cells for cells in source.preview):
            return False
        return any(cell.startswith("#!{Type}") for cell in source.grid().take(slice(12)).column(0))

    def cells(self, source: Source) -> Grid:
        grid = source.grid().take(source.grid().is_filled.any(axis=1))
        if grid.row(0)[0].startswith("#"):
            raise grid.error("the columns' titles should stand here.", 0)
        notes = self._notes(grid)
        kinds = notes["Type"]
        is_main = [kind in ("E", "Main") for kind in kinds]
        # Text columns come first, so that one of them names the features if no known one does.
        order = np.lexsort((is_main, [kind != "T" for kind in kinds]))
        rows = [not cell.startswith("#") for cell in grid.column(0)]
        table = grid.take(rows, order)
        table.nominal = [name for name, main in zip(grid.row(0), is_main, strict=True) if not main]
        return table

    def sample_columns(self, grid: Grid) -> dict[int, str]:
        return {column: name for column, name in enumerate(grid.row(0)) if name not in grid.nominal}

    def read_table(self, source: Source) -> Dataset:
        grid = source.grid().take(source.grid().is_filled.any(axis=1))
        data, notes = super().read_table(source), self._notes(grid)
        annotations = {title[2:]: cells for title, cells in notes.items() if title[1:2] == ":"}
        by_column = pd.DataFrame(annotations, grid.row(0))
        # Some columns may have been left out, and a sample's name may be a part of its title.
        used = [min((t for t in by_column.index if name in t), key=len) for name in data.X.index]
        data.annotations = by_column.groupby(level=0).first().loc[used].set_axis(data.X.index)
        categories = [title[2:] for title in notes if title.startswith("C:")]
        data.y = data.annotations[categories[0]] if len(categories) == 1 else None
        data.set_aside.append(SetAside("annotation", list(annotations), "they describe samples"))
        return data

    def _notes(self, grid: Grid) -> dict[str, list[str]]:
        """Return the rows such as "#!{C:Group}case", by what stands in their braces."""
        found = {row: re.match(r"#!\{(.+?)\}(.*)", cell) for row, cell in enumerate(grid.column(0))}
        return {match[1]: [match[2], *grid.row(row)[1:]] for row, match in found.items() if match}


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
    samples = (
        *(
            rf"{quantity} (F\d+(?: 1\d\d[NC]?D?| Light| Medium| Heavy)?)(?: .*)?"
            for quantity in ("Abundances? Normali[sz]ed", "Abundance", "Abundances Scaled")
        ),
        "Abundances Grouped (?!CV|Count|Standard)(.+)",
    )
    drop: ClassVar = {
        "Contaminant": "true",
        "Master": ".*Candidate|None",
        "Protein FDR Confidence: Combined": "Low",
        "Protein FDR Confidence": "Low",
    }

    def read_table(self, source: Source) -> Dataset:
        data = super().read_table(source)
        assert data.annotations is not None
        titles = data.annotations.get("column", data.X.index.to_series())
        factors = titles.str.extract(r"(?:Sample|Control|Standard)\b[\W_]*(.*)")
        data.annotations["study factors"] = factors[0].fillna("")
        return data


class DiaNN(_Proteins):
    """DIA-NN's matrices of protein groups, precursors, genes or sites."""

    name = "dia_nn"
    signature: ClassVar[tuple[str, ...]] = (
        "First.Protein.Description|N.Proteotypic.Sequences|Precursor.Id",
    )
    features: ClassVar[tuple[str, ...]] = ("Precursor.Id", "Protein.Group", "Genes")
    details = "N (Proteotypic )?Sequences|Proteotypic|Precursor Charge"


class DiaNNGenes(DiaNN):
    """DIA-NN's matrices of genes and of sites, which are recognised by their raw files' names."""

    name = "dia_nn_genes"
    signature = ("Genes|Residue",)
    features = ("Protein+Residue+Site", "Precursor.Id", "Protein.Group", "Genes")
    samples = (RAW_FILE,)
    # Its signature is vague, so any other export that fits goes first.
    precedence = 1


class DiaNNReport(_Proteins):
    """DIA-NN's main report, as text or Parquet. Protein groups are filtered as in its matrices."""

    name = "dia_nn_report"
    signature = ("Run|File.Name", "Protein.Group", "Precursor.Id")
    runs = ("Run+Channel", "Run", "File.Name")
    features = ("Protein.Group",)
    samples = ("PG MaxLFQ", "PG Normalised", "PG Quantity")
    drop: ClassVar = {
        "Decoy": 0,
        "Q.Value": 0.01,
        "Global.Q.Value": 0.01,
        "PG.Q.Value": 0.05,
        "Global.PG.Q.Value": 0.01,
    }


class Olink(Reader):
    """Olink's wide NPX table, without its limits of detection and its control assays.

    Features are named by their assay, or by their OlinkID if two panels share an assay.
    """

    suffixes = Export.suffixes

    def accepts(self, source: Source) -> bool:
        marks = {"olinkid", "oid"}
        return source.suffix in self.suffixes and any(map(marks.issubset, source.preview))

    def read_table(self, source: Source) -> Dataset:
        grid = source.grid()
        grid = grid.take(columns=grid.is_filled.any(axis=0))
        first = grid.column(0)
        plain = [cell.replace(" ", "").lower() for cell in first]
        if not {"assay", "olinkid"} <= set(plain):
            raise grid.error("Olink's rows 'Assay' and 'OlinkID' are not both there.")
        last = plain.index("olinkid")
        assays, codes = grid.row(plain.index("assay")), grid.row(last)
        columns = [column for column, code in enumerate(codes) if code.startswith("OID")]
        if not columns:
            raise grid.error("no column has an OlinkID such as OID00471.", last)
        # Two panels may measure one protein.
        titles = assays if len({assays[column] for column in columns}) == len(columns) else codes
        details = {row[0]: row for row in map(grid.row, range(last + 1)) if row[columns[-1]]}
        below = [row for row in range(last + 1, len(first)) if first[row]]
        summaries = [row for row in below if re.fullmatch(OLINK_SUMMARIES, first[row], re.I)]
        is_remark = grid.is_filled.sum(axis=1) == 1
        is_remark[-1] &= not grid.is_cut_in(-1)
        rows = [row for row in below if row not in summaries and not is_remark[row]]
        grid = grid.take([plain.index("assay"), *rows])
        grid.require_whole(columns[-1] + 1)
        header = [
            "sample",
            *(titles[c] if c in columns else assays[c] for c in range(1, len(codes))),
        ]
        data = self.panel(grid, header, columns, details, source)
        assert data.annotations is not None
        controls = _olink_controls(ids := data.X.index.tolist())
        data.annotations["Olink sample type"] = [
            next((kind for kind in controls if re.fullmatch(controls[kind], name, re.I)), "sample")
            for name in ids
        ]
        data.set_aside.append(SetAside("row", [first[row] for row in summaries], "no samples"))
        return data


def _olink_controls(ids: list[str]) -> dict[str, str]:
    """Return the pattern of each kind of control. Short ids count beside plate controls only."""
    plate = re.compile(OLINK_CONTROLS["plate control"][0], re.IGNORECASE)
    count = 1 + any(map(plate.fullmatch, ids))
    return {kind: "|".join(patterns[:count]) for kind, patterns in OLINK_CONTROLS.items()}


class OlinkLong(Export):
    """Olink's long NPX table, as text or Parquet, without its control samples and assays."""

    signature = ("SampleID", "OlinkID", "NPX")
    runs = ("SampleID",)
    features = ("Assay", "OlinkID")
    samples = ("NPX",)
    drop: ClassVar = {"SampleType": ".*control", "AssayType": ".*ctrl"}

    def flags(self, grid: Grid) -> Mapping[str, str | float]:
        """Go by the samples' ids only if their types are not declared."""
        titles = [re.sub("[^a-z]", "", title.lower()) for title in grid.row(0)]
        if "sampletype" in titles:
            return self.drop
        ids = grid.factorize(titles.index("sampleid"))[1]
        return {**self.drop, "SampleID": "|".join(_olink_controls(ids).values())}


class SomaScan(Reader):
    """SomaScan's ADAT. Features are named by their SeqId. Control probes are set aside."""

    name = "somascan"
    suffixes = (".adat",)
    DETAILS = ("EntrezGeneSymbol", "Target", "TargetFullName", "UniProt", "Type")
    CONTROLS = re.compile("Hybridi[sz]ation Control.*|Non-Biotin|Non-cleavable|Spuriomer", re.I)

    def read_table(self, source: Source) -> Dataset:
        text = source.utf8()
        if (begin := re.search(rb"(?m)^\^TABLE_BEGIN.*\n", text)) is None:
            raise source.error("it has no ^TABLE_BEGIN, so it is no ADAT file or is cut short.")
        line = text.count(b"\n", 0, begin.end()) + 1
        grid = Grid.from_text(text[begin.end() :], "\t", str(source), ".", line)
        grid = grid.take(rows=grid.is_filled.any(axis=1))
        if not grid.shape[0]:
            raise source.error("nothing follows ^TABLE_BEGIN, so it is cut short.")
        # The rows that describe the features are indented by the number of columns that describe
        # the samples. The titles of those columns come in the row below them.
        corner, header = int(grid.is_filled[0].argmax()), int(grid.is_filled[:, 0].argmax())
        details = {grid.row(row)[corner]: grid.row(row) for row in range(header)}
        titles = grid.row(header)[:corner]
        if "SeqId" not in details or "SampleId" not in titles:
            raise source.error("its table lacks the row SeqId or the column SampleId.")
        seq_ids, kinds = details["SeqId"], details.get("Type", [""] * grid.shape[1])
        columns = [column for column in range(corner + 1, len(seq_ids)) if seq_ids[column]]
        grid = grid.take([0, *range(header + 1, grid.shape[0])])
        grid.require_whole(max(columns, default=0) + 1)
        kept = {*source.options.keep, *source.options.features}
        controls = {
            c for c in columns if self.CONTROLS.fullmatch(kinds[c]) and seq_ids[c] not in kept
        }
        grid.set_aside.append(SetAside("probe", [seq_ids[c] for c in sorted(controls)], "controls"))
        first = titles.index("SampleId")
        order = [first, *(c for c in range(corner) if c != first)]
        order += [column for column in columns if column not in controls]
        details = {
            title: [cells[column] for column in order]
            for title, cells in details.items()
            if title in (*self.DETAILS, "SeqId")
        }
        names = ["sample", *(titles[c] if c < corner else seq_ids[c] for c in order[1:])]
        features = range(corner, len(order))
        return self.panel(grid.take(columns=order), names, features, details, source)
