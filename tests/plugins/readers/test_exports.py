"""The forms of tools' exports of which there is no file in tests/reading/inputs."""

import numpy as np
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


@pytest.mark.parametrize(("reader", "table", "expected"), TABLES, ids=[one[0] for one in TABLES])
@pytest.mark.parametrize("suffix", [".tsv", ".xlsx"])
def test_an_export_is_known_and_read(tmp_path, reader, table, expected, suffix):
    cells, path = pd.DataFrame(row.split("~") for row in table.split("\n")), tmp_path / f"t{suffix}"
    if suffix == ".xlsx":
        cells.to_excel(path, header=False, index=False)
    else:
        cells.to_csv(path, sep="\t", header=False, index=False)
    data = evoprot.read(path)
    assert (data.notes["Format"], data.X.to_dict("index")) == (reader, expected)


def test_gct_1_3_has_its_annotations_inside(tmp_path):
    text = "#1.3\n1~2~1~1\nid~symbol~a~b\nclass~na~ill~well\nP1~APOE~1.5~2.5\n"
    (tmp_path / "a.gct").write_text(text.replace("~", "\t"))
    data = evoprot.read(tmp_path / "a.gct")
    assert (data.X.to_dict("index"), data.y.tolist()) == (AB, ["ill", "well"])


def test_a_folder_of_stars_counts_on_the_strand_that_has_the_reads(tmp_path):
    for name, count in (("ill/a", 30), ("well/b", 60)):
        (path := tmp_path / f"{name}_ReadsPerGene.out.tab").parent.mkdir()
        text = f"N_unmapped~9~9~9\nN_noFeature~5~500~5\nG1~99~1~{count}\nG2~99~2~{100 - count}\n"
        path.write_text(text.replace("~", "\t"))
    data = evoprot.read(tmp_path)
    assert data.y.to_dict() == {"a": "ill", "b": "well"}
    np.testing.assert_allclose(data.X, [[3e5, 7e5], [6e5, 4e5]])
    assert evoprot.read(path).X.equals(data.X[1:])


@pytest.mark.parametrize(
    "text",
    [
        "G1~30\nG2~70\n__no_feature~9\n__alignment_not_unique~9\n",
        "# gene-model: GENCODE\ngene_id~gene_name~gene_type~unstranded~stranded_first"
        "~stranded_second~tpm_unstranded\nN_unmapped~~~9~9~9~\n"
        "G1~A~coding~30~20~21~1.5\nG2~B~coding~70~40~41~2.5\n",
    ],
)
def test_one_samples_counts_from_htseq_or_the_gdc(tmp_path, text):
    (tmp_path / "a.tsv").write_text(text.replace("~", "\t"))
    assert evoprot.read(tmp_path / "a.tsv").X.to_dict("index") == {"a": {"G1": 3e5, "G2": 7e5}}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("G1~30~41\nG2~70~5\n__alignment_not_unique~9~9\n", {}, "Put a header"),
        ("Run~Protein.Group~Precursor.Id~RT~IM\na~P1~AK2~1.5~2\n", {}, "--values"),
        (TABLES[0][1], {"values": "iBAQ"}, "--reader.*delimited"),
    ],
)
def test_an_export_in_another_form_is_not_guessed_at(tmp_path, text, options, message):
    (tmp_path / "a.tsv").write_text(text.replace("~", "\t"))
    with pytest.raises(evoprot.InputError, match=message):
        evoprot.read(tmp_path / "a.tsv", **options)
