import pytest

import evoprot
from evoprot import InputError
from tests.reading.examples import CLEAN, cohort_with


def test_genotypes_that_differ_only_in_case_stay_apart(tmp_path):
    (tmp_path / "t.csv").write_text("id,class,CRP\ns1,AA,1.5\ns2,Aa,2.5\ns3,aa,3.5\n")
    assert evoprot.read(tmp_path / "t.csv").y.tolist() == ["AA", "Aa", "aa"]


@pytest.mark.parametrize("classes", [["+", "-"], ["+", "-", "++"]])
def test_minus_beside_plus_is_a_class(read, frame, classes):
    frame["class"] = classes * (12 // len(classes))
    assert read(frame).y.tolist() == frame["class"].tolist()


def test_the_label_is_found_only_where_there_is_no_doubt(read):
    assert (
        read(cohort_with(tissue=["a", "b"] * 6, sex=["f"] * 5 + ["m"] * 7).to_csv()).y.name
        == "tissue"
    )
    assert read(cohort_with(AD=[0, 1] * 6).to_csv()).y.tolist() == ["0", "1"] * 6
    doubtful = read(cohort_with(tissue=["a", "b"] * 6, drug=["x", "y", "z"] * 4).to_csv())
    with pytest.raises(InputError, match=r"any of 'tissue', 'drug'.*--label"):
        doubtful.require_labels()


def test_subjects_become_groups_unasked(read):
    data = read(
        cohort_with(label=["a", "b"] * 6, PatientID=["001", "1", "2"] * 4).to_csv(index=False)
    )
    assert data.groups.tolist() == ["001", "1", "2"] * 4


def test_samples_without_a_label_go_with_a_warning_unless_they_are_to_be_predicted(read):
    text = CLEAN.replace("s3,cancer", "s3,NA")
    with pytest.warns(UserWarning, match="1 sample .*'s3'"):
        assert len(read(text).X) == 3
    assert (
        len(read(text, labelled=False).X) == len(read(text, label="class", labelled=False).X) == 4
    )


def test_classes_that_look_like_other_things_stay(read):
    data = read("class,a,b\nSD,1,2.5\nNone,3,4\nND,5,6\nSD,7,8\n")
    assert data.y.tolist() == ["SD", "None", "ND", "SD"]
