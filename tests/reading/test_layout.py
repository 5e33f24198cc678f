import numpy as np
import pandas as pd
import pytest

from evoprot import InputError
from tests.reading.examples import CLASSES, FRAME, LEVELS, SHEET, X, assert_cohort

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("corner", "extra"),
    [("id", {}), ("id", {"kind": list("uv") * 4}), ("name", {"class": ["PC", "TG"] * 4})],
)
def test_a_layout_that_nothing_settles_is_shown_but_not_used(read, corner, extra):
    # Ids such as S01 would settle it.
    ids = [sample.replace("S", "K") for sample in X.index]
    table = X.set_axis(ids).T.assign(**extra).rename_axis(corner).reset_index()
    with pytest.warns(UserWarning, match="--samples-in"):
        data = read(table)
    assert "Doubt" in str(data)
    with pytest.raises(InputError, match="--samples-in"):
        data.require_labels()
    assert_cohort(read(table, samples=SHEET.assign(sample=ids)))


def test_classes_that_differ_in_every_feature_raise_no_doubt(read):
    table = X / LEVELS + 9 * (np.array(CLASSES) == "ill")[:, None]
    assert read(table.assign(group=CLASSES).reset_index(names="id")).y.tolist() == CLASSES


def test_diluted_samples_raise_no_doubt_beside_a_diagnosis(read):
    table = (X / LEVELS * np.logspace(0, 3, 12)[:, None]).assign(diagnosis=CLASSES)
    assert read(table.reset_index(names="id")).y.tolist() == CLASSES


def test_several_quantities_of_each_sample_are_asked_about(read):
    table = pd.concat([X.T.add_suffix(" area"), (X.T / 7).add_suffix(" height")], axis=1)
    table = table.assign(snr=3.5).reset_index(names="compound")
    with pytest.raises(InputError, match=r"'area', 'height'.*--values"):
        read(table, features=["A"], labelled=False)
    assert_cohort(read(table, samples=SHEET, values="area"))


@pytest.mark.parametrize("title", ["class", ""])
def test_rows_above_the_names_describe_the_samples(read, title):
    above = f"{title},{','.join(CLASSES)}\nrun order,{','.join(map(str, range(12)))}\n"
    data = read(above + X.T.to_csv(index_label="protein"))
    assert_cohort(data)
    assert data.annotations["run order"].iloc[-1] == "11"


@pytest.mark.parametrize(
    ("corner", "count"),
    [("ensembl_gene_id", 20), ("PG.ProteinGroups", 20), ("miRNA", 20), ("Name", 1200)],
)
def test_features_in_rows_under_their_usual_titles(read, corner, count):
    table = pd.DataFrame(np.random.default_rng(0).random((count, 4)), columns=list("abcd"))
    table.insert(0, corner, [f"F{number}" for number in range(count)])
    assert read(table).X.shape == (4, count)


def test_a_class_named_like_a_column_does_not_make_its_row_the_header(read, tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "tube,arm\ns1,patient\ns2,control\ns3,patient\ns4,control\n"
    )
    data = read(FRAME.drop(columns="class").to_csv(), samples=tmp_path / "sheet.csv")
    assert data.y.tolist() == ["patient", "control"] * 2


def test_numbers_can_be_names(read):
    assert list(read("0,1,2\n5,3.5,4\n1,2,9\n").X) == ["0", "1", "2"]
    assert read("9.5,3.5,kind\n" + "1,2,a\n3,4,b\n" * 2).mz.tolist() == [9.5, 3.5]


def test_rows_of_annotations_may_outnumber_the_features(read):
    data = read(",s1,s2,s3\nclass,a,b,a\npatient,p,p,q\nCRP,1,2,3.5\n")
    assert (data.X["CRP"].tolist(), data.groups.tolist()) == ([1, 2, 3.5], ["p", "p", "q"])


def test_features_in_rows_keep_their_details_apart(read):
    data = read("Gene,Length,Description,s1,s2\nAPOE,317,lipids,1,2\nCRP,224,acute,3,4\n")
    assert data.X.to_dict("index") == {"s1": {"APOE": 1, "CRP": 3}, "s2": {"APOE": 2, "CRP": 4}}
    assert data.feature_annotations.loc["CRP", "Description"] == "acute"


@pytest.mark.parametrize("turn", [False, True])
def test_mz_names_give_the_axis_and_the_orientation(read, turn):
    mz = np.arange(1000.5, 1012)
    table = pd.DataFrame(np.random.default_rng(0).random((3, 12)), ["a", "b", "c"], mz)
    data = read((table.T if turn else table).to_csv(sep=";", decimal=","))
    np.testing.assert_array_equal(data.mz, mz)
    np.testing.assert_array_equal(data.X, table)


def test_a_models_features_settle_the_orientation_and_stay_features(read):
    data = read(",new\nage,61\nCRP,2.5\n", features=["age", "CRP"], labelled=False)
    assert data.X.to_dict("index") == {"new": {"age": 61, "CRP": 2.5}}
