import pandas as pd
import pytest

import evoprot

# A reader, its table with ~ between the cells, and the values by sample and feature.
AB = {"a": {"P1": 1.5}, "b": {"P1": 2.5}}
TABLES = [
    (
        "maxquant",
        "Majority protein IDs~Intensity~Intensity a~Intensity b~Decoy\nP1~4~1.5~2.5~\nP2~2~1~1~+",
        AB,
    ),
    (
        "maxquant",
        "Majority protein IDs~Ratio H/L~Intensity~Intensity L~Intensity H~Intensity a"
        "~Intensity L a~Intensity H a\nP1~2~9~3~6~4~1.5~2.5",
        {"L a": {"P1": 1.5}, "H a": {"P1": 2.5}},
    ),
    (
        "fragpipe",
        "Protein~Protein ID~a Spectral Count~a Total Intensity~a Intensity~b Intensity\n"
        "sp|P1~P1~3~9~1.5~2.5",
        AB,
    ),
    (
        "fragpipe",
        "protein~protein id~a intensity~a max lfq intensity~b max lfq intensity\nP~P1~9~1.5~2.5",
        AB,
    ),
    (
        "tmt_integrator",
        "Index~NumberPSM~Gene~MaxPepProb~ReferenceIntensity~a~b\nP1~3~APOE~1~20~1.5~2.5",
        AB,
    ),
    (
        "proteome_discoverer",
        "Master~Accession~Contaminant~Abundance: F1: 126, Sample"
        "~Abundances (Normalized): F1: 126, Sample, ill~Abundances (Normalized): F1: 127N, Sample\n"
        "Master Protein~P1~False~7~1.5~2.5\nMaster Protein~P2~True~1~1~1",
        {"F1: 126": {"P1": 1.5}, "F1: 127N": {"P1": 2.5}},
    ),
    (
        "dia_nn",
        "Protein.Group~Proteotypic~Precursor.Charge~Precursor.Id~a.raw~b.raw\nQ~1~2~P1~1.5~2.5",
        AB,
    ),
    ("dia_nn_genes", "Genes~/d/a.mzML~/d/b.mzML\nP1~1.5~2.5", AB),
    (
        "dia_nn_report",
        "Run~Protein.Group~Precursor.Id~PG.MaxLFQ~Q.Value\n"
        "a~P1~AK2~1.5~0\na~P1~CK2~1.5~0\nb~P1~AK2~2.5~0\nb~P2~DK2~7~0.2",
        AB,
    ),
    (
        "olink_long",
        "SampleID~OlinkID~Assay~LOD~NPX\na~OID1~P1~1~1.5\nb~OID1~P1~1~2.5\n"
        "CONTROL_SAMPLE_AS 1~OID1~P1~1~3",
        AB,
    ),
    (
        "xcms",
        "name~fold~pvalue~mzmed~rtmed~npeaks~KO~WT~a~b~isotopes~pcgroup\nP1~2~0.1~9~8~2~1~1~1.5~2.5~~1",
        AB,
    ),
    (
        "mzmine",
        "id~area~mz~rt~datafile:a.mzML:area~datafile:a.mzML:height~datafile:b.mzML:area\n"
        "7~9~150.5~1.25~1.5~8~2.5",
        {"a": {"150.5_1.25": 1.5}, "b": {"150.5_1.25": 2.5}},
    ),
    (
        "ms_dial",
        "~~~~Class~x~y~NA\n~~~~Batch ID~1~1~Average\n"
        "Alignment ID~Average Mz~Metabolite name~Fill %~MS/MS spectrum~a~b~x\n0~99~P1~1~~1.5~2.5~2",
        AB,
    ),
]


@pytest.mark.parametrize(("reader", "table", "expected"), TABLES, ids=[case[0] for case in TABLES])
@pytest.mark.parametrize("suffix", [".tsv", ".xlsx"])
def test_an_export_is_known_and_read(tmp_path, reader, table, expected, suffix):
    cells, path = pd.DataFrame(row.split("~") for row in table.split("\n")), tmp_path / f"t{suffix}"
    if suffix == ".xlsx":
        cells.to_excel(path, header=False, index=False)
    else:
        cells.to_csv(path, sep="\t", header=False, index=False)
    data = evoprot.read(path)
    assert (data.notes["Format"], data.X.to_dict("index")) == (reader, expected)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("G1~30~41\nG2~70~5\n__alignment_not_unique~9~9\n", {}, "Put a header"),
        ("Run~Protein.Group~Precursor.Id~RT~IM\na~P1~AK2~1.5~2\n", {}, "--values"),
        (TABLES[0][1], {"values": "iBAQ"}, "--values.*iBAQ"),
    ],
)
def test_an_export_in_another_form_is_not_guessed_at(tmp_path, text, options, message):
    (tmp_path / "a.tsv").write_text(text.replace("~", "\t"))
    with pytest.raises(evoprot.InputError, match=message):
        evoprot.read(tmp_path / "a.tsv", **options)
