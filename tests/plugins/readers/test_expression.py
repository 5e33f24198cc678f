import numpy as np
import pytest

import evoprot

# A reader, its table with ~ between the cells, and the values by sample and feature.
AB = {"a": {"P1": 1.5}, "b": {"P1": 2.5}}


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
