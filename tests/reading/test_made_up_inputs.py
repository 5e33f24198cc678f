"""The files in inputs/, which are made up in the forms that tools write."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import evoprot
from evoprot import InputError

INPUTS = Path(__file__).parent / "inputs"
pytestmark = pytest.mark.filterwarnings("ignore:Set aside")


def read(name, sheet=None, **options):
    return evoprot.read(INPUTS / name, samples=sheet and INPUTS / sheet, **options)


# File: its sheet, features, missing values, and first value.
COHORTS = {
    "xcms.tsv": ("sheet.csv", 6, 0, 314912.3),
    "mzmine.csv": ("sheet.csv", 6, 0, 314912.3),
    "msdial.txt": (None, 6, 0, 314912.3),
    "perseus.txt": (None, 6, 0, 18.29),
    "mwtab.txt": (None, 6, 0, 314912.3),
    "somascan.adat": (None, 6, 0, 314912.3),
    "expression.gct": (None, 6, 0, 18.29),
    "featurecounts.txt": ("sheet.csv", 6, 0, 333),
    "star_counts.tsv": ("sheet.csv", 6, 0, 111),
    "diann2.gg_matrix.tsv": ("sheet.csv", 6, 0, 355667.6),
    "spectronaut_long.tsv": (None, 6, 0, 331120.3),
    "spectronaut_pivot.tsv": ("sheet.csv", 6, 2, 353866.6),
    "maf.tsv": ("maf_sheet.txt", 6, 0, 314912.3),
    "minus_inf.csv": ("sheet.csv", 6, 2, 17.8),
    "fragpipe_combined_protein.tsv": ("sheet.csv", 5, 2, 226250.8),
    "olink_wide.csv": ("sheet.csv", 4, 0, 22.732),
    "r_names.tsv": ("r_names_sheet.csv", 6, 0, 333),
    "repeated_genes.csv": ("sheet.csv", 6, 0, 333),
    "qc_blank.csv": (None, 6, 0, 20.04),
    "cohort.xls": (None, 6, 0, 20.04),
    "cohort.xlsb": (None, 6, 0, 20.04),
    "cohort.h5ad": (None, 6, 0, 20.04),
}


@pytest.mark.parametrize("name", COHORTS)
def test_twelve_samples_in_two_classes(name):
    if name.endswith("h5ad"):
        pytest.importorskip("h5py")
    sheet, features, missing, first = COHORTS[name]
    data = read(name, sheet, counts="raw")
    assert (data.X.shape, data.X.isna().sum().sum()) == ((12, features), missing)
    assert data.X.iloc[0, 0] == first and data.X.columns.is_unique
    assert data.require_labels().tolist() == ["case"] * 6 + ["control"] * 6


@pytest.mark.parametrize(
    ("name", "shape", "classes"),
    [
        ("names_last.tsv", (8, 5), [4, 4]),
        ("cohort.ods", (12, 2), [6, 6]),
        ("merged_right.xlsx", (12, 3), [6, 6]),
        ("weights.arff", (4, 2), [2, 2]),
        ("tabs.arff", (2, 2), [1, 1]),
        ("nominal_codes.arff", (12, 1), [6, 6]),
        ("mzml/zerosup", (4, 194_687), [2, 2]),
    ],
)
def test_other_shapes(name, shape, classes):
    data = read(name)
    assert (data.X.shape, data.y.value_counts().tolist()) == (shape, classes)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("empty_label_column.csv", "'diagnosis'.* is empty"),
        ("geo_key_twice_series_matrix.txt", r"any of 'group', 'group \(2\)'"),
        ("geo_no_keys_series_matrix.txt", r"any of 'characteristics', 'characteristics \(2\)'"),
        ("mzml/centroid", "lists of peaks.*--ppm"),
        ("mzml/mixed", "is a profile, and .* centroids"),
        ("mzml/polarity.mzML", "--polarity"),
    ],
)
def test_questions(name, message):
    with pytest.raises(InputError, match=message):
        read(name).require_labels()


def test_what_is_no_feature_is_named_or_kept():
    assert "weights are not used" in str(read("weights.arff"))
    assert set(read("nominal_codes.arff").annotations["colour"]) == {"1", "5", "9"}
    assert read("msdial.txt").annotations["Injection order"].iloc[-1] == "12"
    assert read("tmt").X.index.tolist() == [f"{n} {plex}" for plex in "AB" for n in range(1, 7)]


def test_an_empty_spot_stays_for_prediction():
    plate = read("mzml/empty_spot.mzML", labelled=False).X
    assert plate.any(axis=1).tolist() == [True, False, True]
    assert read("mzml/empty_spot.mzML").X.equals(plate.iloc[[0, 2]])


@pytest.mark.parametrize("name", ["plate_two_shots_notime", "plate_two_shots_per_spot"])
def test_shots_of_a_spot_are_replicates(name):
    assert [group[-2:] for group in read(f"mzml/{name}.mzML").groups] == ["A1", "A1", "A2", "A2"]


def test_samples_of_an_mzml_file():
    spots = read("mzml/plate_timsconvert.mzML").X.index
    assert [spot[-2:] for spot in spots] == ["A1", "A2", "A3", "A4"]
    for name in ("direct_infusion", "new_term", "trunc_zlib"):
        X = read(f"mzml/{name}.mzML").X
        assert X.shape == (1, 500) and X.columns[0] == "1000.0"
    signs = [read("mzml/polarity.mzML", polarity=sign).X for sign in ("positive", "negative")]
    assert [len(X) for X in signs] == [1, 1] and not signs[0].equals(signs[1])
    packed, plain = read("mzml/numpress.mzML"), read("mzml/numpress_plain_twin.mzML")
    np.testing.assert_allclose(packed.X, plain.X, rtol=1e-3)
    np.testing.assert_allclose(packed.mz, plain.mz)


def test_a_profile_without_its_zeros_is_zero_between_its_peaks():
    data = read("mzml/zerosup")
    assert (data.X == 0).mean(axis=None) > 0.9 and np.diff(data.mz).max() < 0.01
    alone = read("mzml/zerosup/b/s1.mzML", features=data.X.columns[::50], labelled=False).X
    np.testing.assert_allclose(alone, data.X.loc[["s1"], alone.columns], atol=1e-6)


def test_one_new_sample_is_scaled_as_it_was_among_the_others(tmp_path):
    data = read("featurecounts.txt")
    np.testing.assert_allclose(data.X.sum(axis=1), 1e6)
    lines = (INPUTS / "featurecounts.txt").read_text().splitlines()
    (tmp_path / "new.txt").write_text("\n".join("\t".join(line.split("\t")[:7]) for line in lines))
    new = evoprot.read(tmp_path / "new.txt", features=["G0"], labelled=False)
    assert new.X.equals(data.X[:1]) and data.origin.options == {"counts": "cpm"}
    with pytest.raises(InputError, match="only the model's genes"):
        evoprot.read(tmp_path / "new.txt", features=data.X.columns, labelled=False)


def test_a_cls_file_may_have_another_name(tmp_path):
    shutil.copy(INPUTS / "expression.gct", tmp_path / "a.gct")
    assert evoprot.read(tmp_path / "a.gct").y is None
    data = evoprot.read(tmp_path / "a.gct", samples=INPUTS / "expression.cls")
    assert data.y.tolist() == ["case"] * 6 + ["control"] * 6
    (tmp_path / "a.cls").write_text("3 2 1\n# a b\n0 1 1\n")
    with pytest.raises(InputError, match="3 labels, but there are 12 samples"):
        evoprot.read(tmp_path)
