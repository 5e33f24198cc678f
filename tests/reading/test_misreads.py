"""Ordinary files that could pass for something else."""

import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot import InputError

FEATURES = ["APOE", "CRP", "IL6"]


@pytest.fixture
def frame():
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(2, size=(12, 3)), columns=FEATURES)
    frame.insert(0, "class", ["ill", "well"] * 6)
    frame.insert(0, "id", [f"s{number}" for number in range(12)])
    return frame


@pytest.fixture
def read(tmp_path):
    def read(frame, **options):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return evoprot.read(tmp_path / "table.csv", **options)

    return read


def test_valid_utf8_is_utf8_however_odd_it_looks(read, frame):
    names = ["=1+1", "<script>x</script>", "$\\frac{$", "[red]a\x1b[31m", "@x", "样本"]
    frame = frame.drop(columns=FEATURES).assign(**dict.fromkeys(names, 1.5))
    assert list(read(frame).X) == names


@pytest.mark.parametrize("given", ["ascii", "no such encoding"])
def test_a_given_encoding_is_never_replaced_by_a_guess(read, frame, given):
    with pytest.raises(InputError, match=f"not text in {given}"):
        read(frame.rename(columns={"CRP": "Größe"}), encoding=given)


@pytest.mark.parametrize("classes", [["+", "-"], ["+", "-", "++"]])
def test_minus_beside_plus_is_a_class(read, frame, classes):
    frame["class"] = classes * (12 // len(classes))
    assert read(frame).y.tolist() == frame["class"].tolist()


@pytest.mark.parametrize(
    ("row", "text", "without"),
    [(0, "<LOD", "class"), (0, "failed", []), (5, "failed", "class")],
)
def test_a_failed_sample_is_neither_units_nor_a_row_of_classes(read, frame, row, text, without):
    frame = frame.astype(object).drop(columns=without)
    frame.loc[row, FEATURES] = text
    with pytest.raises(InputError, match=f"line {row + 2}: '{text}'"):
        read(frame, labelled=False)


def test_more_ids_and_outcomes_are_no_features_but_their_lookalikes_are(read, frame):
    others = ["No.", "#", "Lab number", "DSS.time", "T stage", "survival (weeks)", "Label_encoded"]
    alike = ["NO", "NR", "Total T", "EID1"]
    data = read(frame.assign(**dict.fromkeys(others + alike, frame["CRP"])))
    assert list(data.X) == FEATURES + alike


@pytest.mark.parametrize("subject", ["id", "patient"])
def test_a_long_table_is_pivoted(read, frame, subject):
    long = frame.rename(columns={"id": subject}).melt([subject, "class"], var_name="protein")
    data = read(long)
    np.testing.assert_array_equal(data.X.loc[frame["id"], FEATURES], frame[FEATURES])
    assert data.y.tolist() == frame["class"].tolist()


def test_treatments_of_each_donor_are_no_long_table_once_named(read, frame):
    frame = frame.rename(columns={"class": "compound"}).assign(donor=np.arange(12) // 2)
    assert read(frame, label="compound").X.shape == (12, 3)


@pytest.mark.parametrize(
    ("corner", "count"),
    [("ensembl_gene_id", 20), ("PG.ProteinGroups", 20), ("miRNA", 20), ("Name", 1200)],
)
def test_features_in_rows_under_their_usual_titles(read, corner, count):
    table = pd.DataFrame(np.random.default_rng(0).random((count, 4)), columns=list("abcd"))
    table.insert(0, corner, [f"F{number}" for number in range(count)])
    assert read(table).X.shape == (4, count)


def test_a_sheet_is_not_joined_by_its_row_count(read, frame):
    frame["id"] = range(1, 13)
    sheet = frame[["id", "class"]][::-1].rename(columns={"id": "Proband"}).reset_index(drop=True)
    sheet.insert(0, "No", range(1, 13))
    with pytest.raises(InputError, match="'No', 'Proband' all match"):
        read(frame.drop(columns="class"), samples=sheet)
    data = read(frame.drop(columns="class"), samples=sheet, ids="Proband")
    assert data.y.tolist() == frame["class"].tolist()


@pytest.mark.parametrize("separator", ",\t")
def test_a_spectrum_may_have_further_columns(tmp_path, separator):
    spectrum = pd.DataFrame({"Intens.": [7.0, 8, 9], "S/N": 3, "m/z": [1000.5, 1001.5, 1002.5]})
    for name in "ab":
        spectrum.to_csv(tmp_path / f"{name}.txt", sep=separator)
    data = evoprot.read(tmp_path, labelled=False)
    assert data.mz.tolist() == [1000.5, 1001.5, 1002.5]
    assert data.X.to_numpy().tolist() == [[7, 8, 9]] * 2


def test_points_that_may_mark_thousands_are_not_guessed(tmp_path):
    path, text = tmp_path / "counts.csv", "id;class;a;b\ns1;ill;24.472;3\ns2;well;{};4\n"
    path.write_text(text.format("987"))
    with pytest.raises(InputError, match=r"line 2: the point in '24\.472'"):
        evoprot.read(path)
    assert evoprot.read(path, decimal=",").X["a"].tolist() == [24472, 987]
    for other in ("9.87", "0.987", "1987.125", "9.8765", "9.875", "0"):
        path.write_text(text.format(other))
        assert evoprot.read(path).X["a"].tolist() == [24.472, float(other)]
