"""Tables of gene expression: GCT, and the counts of featureCounts, STAR and HTSeq."""

import re
from pathlib import PurePosixPath
from typing import ClassVar

import numpy as np
import pandas as pd

from evoprot import Dataset, Export, Grid, Reader, Source
from evoprot.data import SetAside

# The rows in which STAR and HTSeq count the reads that belong to no gene.
COUNTERS = "N_(unmapped|multimapping|noFeature|ambiguous)|__[a-z_]+"


class Gct(Reader):
    """GCT 1.2 and 1.3. The classes are in the CLS file of the same name, or in one given."""

    suffixes = (".gct",)
    companions = (".cls",)

    def read_table(self, source: Source) -> Dataset:
        grid = Grid.from_text(source.utf8(), "\t", str(source), source.options.decimal)
        grid = grid.take(rows=grid.is_filled.any(axis=1))
        sizes = " ".join(grid.row(1)).split() if grid.shape[0] > 3 else []
        if len(sizes) not in (2, 4) or not "".join(sizes).isdecimal():
            raise source.error("the numbers of rows and of samples should stand here.", 2)
        height, width, left, top = map(int, sizes if len(sizes) == 4 else [*sizes, "1", "0"])
        samples = slice(1 + left, 1 + left + width)
        header, body = grid.row(2), grid.take(rows=slice(3 + top, None))
        found = (body.shape[0], len(list(filter(None, header[1 + left :]))))
        if found != (height, width):
            raise source.error(f"it declares {height} x {width}, but has {found[0]} x {found[1]}.")
        grid.take(rows=slice(2, None)).require_whole()
        ids, genes = header[samples], body.column(0)
        annotations = {grid.row(row)[0]: grid.row(row)[samples] for row in range(3, 3 + top)}
        cls = Source(source.companion) if source.companion else source.beside(f"{source.stem}.cls")
        annotations |= (labels := _labels(cls, width) if cls else {})
        notes = {"Layout": "samples in columns"} | ({"Joined": f"{cls}, in order"} if cls else {})
        if len(labels) > 1 and not source.options.label:
            choices = " or ".join(map(repr, labels))
            notes["Label"] = f"{cls} may mean {choices}. Choose with label= (--label)."
        details = {header[column]: body.column(column) for column in range(1, 1 + left)}
        return Dataset(
            pd.DataFrame(body.take(columns=samples).values().T, ids, genes, copy=False),
            annotations=pd.DataFrame(annotations, ids),
            feature_annotations=pd.DataFrame(details, genes),
            notes=notes,
        )


def _labels(source: Source, count: int) -> dict[str, list[str]]:
    """Read a CLS file: its profiles of numbers, or its classes in each possible reading."""
    lines = [line.strip() for line in source.utf8().decode().split("\n") if line.strip()]
    if len(lines) < 3:
        raise source.error("a CLS file has three lines: sizes, classes and labels.")
    titles, labels = lines[1].lstrip("# ").split(), " ".join(lines[2:]).split()
    found = {"class": labels}
    if "numeric" in lines[0]:
        profiles = [part.partition("\n") for part in "\n".join(lines).split("\n#")[1:]]
        found = (
            {name.strip(): cells.split() for name, _, cells in profiles} if profiles[1:] else found
        )
    if wrong := [len(cells) for cells in found.values() if len(cells) != count]:
        raise source.error(f"it has {wrong[0]} labels, but there are {count} samples.")
    if "numeric" in lines[0] or set(labels) <= set(titles):
        return found
    distinct, ways = list(dict.fromkeys(labels)), {}
    if set(distinct) <= set(map(str, range(len(titles)))):  # as GenePattern reads them
        ways["class by number"] = [titles[int(label)] for label in labels]
    if len(distinct) == len(titles):  # as GSEA does
        ways["class by first appearance"] = [titles[distinct.index(label)] for label in labels]
    if not ways:
        raise source.error(f"it names {len(titles)} classes, but uses {len(distinct)}.")
    return ways if len(set(map(tuple, ways.values()))) > 1 else {"class": ways.popitem()[1]}


class FeatureCounts(Export):
    """The table of featureCounts. Samples are named after their BAM files."""

    name = "featurecounts"
    signature = ("Geneid", "Chr", "Strand", "Length")
    features = ("Geneid",)
    counts = True
    noun = "gene"


class StarCounts(Export):
    """Counts of STAR or HTSeq with a column for each sample, without the unassigned reads."""

    counts = True
    MARKS: ClassVar = {"nunmapped", "nnofeature", "nofeature", "alignmentnotunique"}

    def accepts(self, source: Source) -> bool:
        return source.suffix in self.suffixes and any(
            self.MARKS & row for row in source.preview[1:]
        )

    def sample_columns(self, grid: Grid) -> dict[int, str]:
        if grid.is_number[0, 1:].all() and not re.search("(?i)^$|gene|id$", grid.row(0)[0]):
            raise grid.error(
                "this looks like data. Put a header with the samples' names above it.", 0
            )
        return {column: name for column, name in super().sample_columns(grid).items() if column}

    def read_table(self, source: Source) -> Dataset:
        return _without_counters(super().read_table(source))


class Star(Reader):
    """One sample's counts from STAR (also as the GDC has them) or HTSeq, or a folder of such."""

    suffixes = (".tab", ".tsv", ".txt", ".counts")
    one_sample = True
    # It outranks `StarCounts`, which accepts the same files.
    precedence = 3
    GDC = b"\tunstranded\tstranded_first\tstranded_second"
    STRANDS = ("unstranded", "first read's strand", "second read's strand")

    def accepts(self, source: Source) -> bool:
        if source.suffix not in self.suffixes:
            return False
        head = source.head(300)
        if re.match(rb"\S+\t\d+\n", head) and b"\n__alignment_not_unique\t" in source.utf8()[-99:]:
            return True  # HTSeq's
        return head.startswith(b"N_unmapped\t") or self.GDC in head

    def sample_of(self, place: PurePosixPath) -> PurePosixPath:
        name = re.sub(r"[._]?ReadsPerGene\.out$", "", place.name)
        return place.with_name(name) if name else place.parent

    def read_table(self, source: Source) -> Dataset:
        grid = Grid.from_text(source.utf8().rstrip(), "\t", str(source), ".")
        if self.GDC in source.head(300):
            grid = source.table()
            if "unstranded" not in grid.row(0)[:-2]:
                raise grid.error("the header lacks the three columns of counts.", 0)
            first = grid.row(0).index("unstranded")
            grid = grid.take(slice(1, None), [0, first, first + 1, first + 2])
        elif (is_wrong := grid.widths != (2 if grid.widths[0] == 2 else 4)).any():
            raise grid.error("this is not a gene and its counts.", int(is_wrong.argmax()))
        counts = grid.take(columns=slice(1, None)).values().T
        data = _without_counters(Dataset(pd.DataFrame(counts, columns=grid.column(0))))
        stranded = data.X.sum(axis=1).tolist()[1:]
        # In a stranded library nearly all reads lie on one strand, and otherwise about half do.
        best = 1 + int(np.argmax(stranded)) if stranded and max(stranded) > 4 * min(stranded) else 0
        name = self.sample_of(PurePosixPath(source.path.parent.name, source.stem)).name
        data.X = data.X.iloc[[best]].set_axis([name])
        data.notes = {"Values": self.STRANDS[best] if stranded else "as counted", "Counts": "raw"}
        return data


def _without_counters(data: Dataset) -> Dataset:
    is_counter = data.X.columns.str.fullmatch(COUNTERS)
    data.set_aside.append(SetAside("row", data.X.columns[is_counter].tolist(), "no genes"))
    data.X = data.X.loc[:, ~is_counter]
    if data.feature_annotations is not None:
        data.feature_annotations = data.feature_annotations[~is_counter]
    return data
