"""Olink's and SomaScan's panels, whose tables have several rows of names above the samples."""

import re
from collections import Counter
from typing import ClassVar

import pandas as pd

from evoprot import Dataset, Export, Grid, Reader, SetAside, Source

OLINK_CONTROLS = {
    "QC": r"control.sample.as.*|sample.control.*|SC\d*",
    "negative control": r"neg(ative)?.(control|ctrl).*|NEG\d*",
    "plate control": r"plate.control.*|IPC\d*",
}
OLINK_SUMMARIES = r"(max |plate ?)?lod|missing data freq.*|normali[sz]ation|[lu]loq|assay warning"


def _panel(
    body: Grid, ids: list[str], features: dict[int, str], details: dict[str, list[str]],
    described: dict[int, str],
) -> Dataset:  # fmt: skip
    """The columns `features` of the samples' rows. The columns `described` are annotations."""
    seen, known = Counter[str](), {}
    for column, title in described.items():
        if any(cells := body.column(column)):
            seen[title] += 1  # each of Olink's panels has its plate
            known[title if seen[title] == 1 else f"{title} ({seen[title]})"] = cells
    return Dataset(
        pd.DataFrame(body.take(columns=list(features)).values(), ids, list(features.values())),
        annotations=pd.DataFrame(known, ids),
        feature_annotations=pd.DataFrame(details).iloc[list(features)],
        notes=body.notes | {"Layout": "samples in rows"},
        set_aside=[*body.set_aside, SetAside("annotation", list(known), "they describe samples")],
    )


class Olink(Reader):
    """Olink's wide NPX table, without its limits of detection and control assays."""

    suffixes = Export.suffixes

    def accepts(self, source: Source) -> bool:
        return source.suffix in self.suffixes and any(
            {"olinkid", "oid"} <= cells for cells in source.glance
        )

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
        titles = assays if len({assays[one] for one in columns}) == len(columns) else codes
        details = {
            first[row]: grid.row(row) for row in range(last + 1) if grid.row(row)[columns[-1]]
        }
        below = [row for row in range(last + 1, len(first)) if first[row]]
        summaries = [row for row in below if re.fullmatch(OLINK_SUMMARIES, first[row], re.I)]
        is_remark = grid.is_filled.sum(axis=1) == 1
        is_remark[-1] &= not grid.is_cut_in(-1)
        rows = [row for row in below if row not in summaries and not is_remark[row]]
        grid.take([plain.index("assay"), *rows]).require_whole(columns[-1] + 1)
        ids = [first[row] for row in rows]
        described = {at: name for at, name in enumerate(assays) if at and at not in columns}
        data = _panel(grid.take(rows), ids, {at: titles[at] for at in columns}, details, described)
        assert data.annotations is not None
        data.annotations["Olink sample type"] = list(map(_olink_type, ids))
        data.set_aside.append(SetAside("row", [first[row] for row in summaries], "no samples"))
        return data


def _olink_type(sample: str) -> str:
    kinds = (kind for kind, name in OLINK_CONTROLS.items() if re.fullmatch(name, sample, re.I))
    return next(kinds, "sample")


class OlinkLong(Export):
    """Olink's long NPX table, as text or Parquet, without its control samples and assays."""

    signature = ("SampleID", "OlinkID", "NPX")
    runs = ("SampleID",)
    features = ("Assay", "OlinkID")
    samples = ("NPX",)
    drop: ClassVar = {
        "SampleID": "|".join(OLINK_CONTROLS.values()),
        "SampleType": ".*control",
        "AssayType": ".*ctrl",
    }


class SomaScan(Reader):
    """SomaScan's ADAT. Features are named by their SeqId, and their targets are kept."""

    name = "somascan"
    suffixes = (".adat",)
    DETAILS = ("EntrezGeneSymbol", "Target", "TargetFullName", "UniProt", "Type")

    def read_table(self, source: Source) -> Dataset:
        text = source.utf8()
        if (begin := re.search(rb"(?m)^\^TABLE_BEGIN.*\n", text)) is None:
            raise source.error("it has no ^TABLE_BEGIN, so it is no ADAT file or is cut short.")
        line = text.count(b"\n", 0, begin.end()) + 1
        grid = Grid.from_text(text[begin.end() :], "\t", str(source), ".", line)
        grid = grid.take(rows=grid.is_filled.any(axis=1))
        if not grid.shape[0]:
            raise source.error("nothing follows ^TABLE_BEGIN, so it is cut short.")
        # The features' rows are indented by the samples' columns, whose names come below them.
        corner, header = int(grid.is_filled[0].argmax()), int(grid.is_filled[:, 0].argmax())
        details = {grid.row(row)[corner]: grid.row(row) for row in range(header)}
        described = dict(enumerate(grid.row(header)[:corner]))
        if "SeqId" not in details or "SampleId" not in described.values():
            raise source.error("its table lacks the row SeqId or the column SampleId.")
        features = {at: one for at, one in enumerate(details["SeqId"]) if at > corner and one}
        body = grid.take(rows=slice(header + 1, None))
        grid.take([0, *range(header + 1, grid.shape[0])]).require_whole(
            max(features, default=0) + 1
        )
        naming = next(at for at, title in described.items() if title == "SampleId")
        del described[naming]
        details = {title: details[title] for title in (*self.DETAILS, "SeqId") if title in details}
        return _panel(body, body.column(naming), features, details, described)
