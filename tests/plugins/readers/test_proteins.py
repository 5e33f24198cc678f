import numpy as np

import evoprot
from tests.reading.examples import saved


def test_maxquant(tmp_path):
    text = (
        "Protein IDs,Majority protein IDs,Gene names,Peptides a,Intensity a,"
        "LFQ intensity a,LFQ intensity b,Reverse,Potential contaminant\n"
        "P1;P2,P1,APOE,3,9,10,0,,\nREV__P3,P3,,1,9,1,1,+,\nCON__P4,P4,,1,9,1,1,,+\n"
    )
    data = evoprot.read(saved(tmp_path, "proteinGroups.txt", text.replace(",", "\t")))
    np.testing.assert_array_equal(data.X.loc[["a", "b"]], [[10], [np.nan]])
    assert data.feature_annotations["Gene names"].to_dict() == {"P1;P2": "APOE"}
    assert "2 proteins (flagged" in str(data)


def test_dia_nn_with_its_sheet_in_one_folder(tmp_path):
    text = "Protein.Group,Genes,First.Protein.Description,N.Sequences,D:\\a.raw,D:\\b.raw\n"
    text += "P1,A,x,4,1.5,2\n"
    saved(tmp_path, "report.pg_matrix.tsv", text.replace(",", "\t"))
    saved(tmp_path, "samples.csv", "run,condition\nb.raw,well\nD:\\a.raw,ill\n")
    data = evoprot.read(tmp_path)
    assert (data.X["P1"].to_dict(), data.y.tolist()) == ({"a": 1.5, "b": 2}, ["ill", "well"])
