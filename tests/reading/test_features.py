import numpy as np
import pandas as pd
import pytest

import evoprot
from tests.reading.examples import CLASSES, FEATURES, IDS, X, assert_cohort, cohort_with

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_second_sheet_names_the_features(tmp_path):
    codes = [f"M{number}" for number in range(8)]
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        table = X.set_axis(codes, axis=1).assign(Class=CLASSES, PISA=X["A"])
        table.to_excel(writer, sheet_name="Data", index_label="SampleID")
        legend = pd.DataFrame({"Name": codes, "Label": list(X), "RSD": 9.5})
        legend.to_excel(writer, sheet_name="Peak", index=False)
    data = evoprot.read(book)
    assert_cohort(data)
    assert data.feature_annotations.loc["B", "code"] == "M1" and "PISA" in data.annotations
    assert list(evoprot.read(book, features=["M1"], labelled=False).X) == codes


def test_a_plain_table_is_scaled_only_if_it_holds_read_counts(read):
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.poisson(rng.lognormal(3, 2.5, (3000, 1)), (3000, 3)), None, IDS[:3])
    genes = {"gene": [f"G{number}" for number in range(3000)]}
    np.testing.assert_allclose(read(counts.assign(**genes)).X.sum(axis=1), 1e6)
    np.testing.assert_array_equal(read(counts.assign(**genes), counts="raw").X, counts.T)
    for other in (counts * 1000, counts % 3, counts / 7):
        np.testing.assert_array_equal(read(other.assign(**genes)).X, other.T)


@pytest.mark.parametrize(("most", "dtype"), [(11, "float32"), (12, "float64")])
def test_a_large_float32_matrix_is_not_widened(tmp_path, monkeypatch, most, dtype):
    monkeypatch.setattr("evoprot.reading.features.MAX_FLOAT64_VALUES", most)
    np.savez(tmp_path / "X.npz", X=np.ones((3, 4), "float32"))
    assert evoprot.read(tmp_path / "X.npz").X.to_numpy().dtype == dtype


def test_more_ids_and_outcomes_are_no_features_but_their_lookalikes_are(read, frame):
    others = ["No.", "#", "Lab number", "DSS.time", "T stage", "survival (weeks)", "Label_encoded"]
    alike = ["NO", "NR", "Total T", "EID1"]
    data = read(frame.assign(**dict.fromkeys(others + alike, frame["CRP"])))
    assert list(data.X) == FEATURES + alike


def test_ids_annotations_and_outcomes_never_become_features_silently(read):
    rng = np.random.default_rng(1)
    others = {name: rng.normal(size=12) for name in ("Age (years)", "OS_months", "_tau", "LabID")}
    others |= {"n": np.arange(12) * 3, "sick": rng.integers(2, size=12), "code": [30, 70] * 6}
    table = cohort_with(diagnosis=["a", "b"] * 6, **others).to_csv()
    data = read(table)
    assert list(data.X) == list(cohort_with())
    assert {name for part in data.set_aside for name in part.names} >= set(others) - {"LabID"}
    assert "Age (years)" in read(table, keep="Age (years)").X
