"""Tables that no declaration describes: doubts, long forms, joins, legends and objects."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import evoprot
from evoprot import InputError

IDS = [f"S{number:02}" for number in range(1, 13)]
CLASSES = ["ill", "well"] * 6
SHEET = pd.DataFrame({"sample": IDS, "diagnosis": CLASSES})
LEVELS = np.logspace(1, 4, 8)
X = pd.DataFrame(
    (np.random.default_rng(0).lognormal(0, 0.3, (12, 8)) * LEVELS).round(2), IDS, list("ABCDEFGH")
)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def read(tmp_path):
    def read(table, **options):
        text = table if isinstance(table, str) else table.to_csv(index=False)
        (tmp_path / "table.csv").write_text(text)
        return evoprot.read(tmp_path / "table.csv", **options)

    return read


def assert_cohort(data):
    np.testing.assert_array_equal(data.X, X)
    assert (list(data.X), data.require_labels().tolist()) == (list(X), CLASSES)


@pytest.mark.parametrize(
    ("corner", "extra"),
    [("id", {}), ("id", {"pathway": list("uv") * 4}), ("lipid", {"class": ["PC", "TG"] * 4})],
)
def test_a_layout_that_nothing_settles_is_shown_but_not_used(read, corner, extra):
    table = X.T.assign(**extra).rename_axis(corner).reset_index()
    with pytest.warns(UserWarning, match="--samples-in"):
        data = read(table)
    assert "Doubt" in str(data)
    with pytest.raises(InputError, match="--samples-in"):
        data.require_labels()
    assert_cohort(read(table, samples=SHEET))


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


def long(sample, feature, value):
    table = X.assign(diagnosis=CLASSES, age=range(40, 52)).reset_index(names=sample)
    return table.melt([sample, "diagnosis", "age"], var_name=feature, value_name=value)


@pytest.mark.parametrize("titles", [("sample", "gene", "value"), ("Probe_Nr", "Stoff", "Wert")])
def test_a_long_table_under_any_titles(read, titles):
    data = read(long(*titles))
    assert_cohort(data)
    assert data.annotations["age"].iloc[0] == "40"
    assert read(long(*titles)[1:]).X.isna().sum().sum() == 1


def test_a_long_table_with_other_spellings_in_some_rows(read):
    table = long("sample", "gene", "value")
    table.loc[12, "diagnosis"], table.loc[25, "sample"] = "ILL", "s02"
    assert_cohort(read(table))


def test_what_a_long_table_leaves_open_is_asked(read):
    bare = long("u", "v", "w")[["u", "v", "w"]]
    with pytest.raises(InputError, match=r"a row for each .*--ids"):
        read(bare)
    assert_cohort(read(bare, samples=SHEET))
    table = long("sample", "gene", "first").assign(second=np.arange(96) / 7)
    with pytest.raises(InputError, match=r"'first', 'second'.*--values"):
        read(table)
    assert_cohort(read(table, values="first"))
    with pytest.raises(InputError, match="'S01' has several values of 'A'"):
        read(pd.concat([table, table[:1].assign(first=1)]), values="first")


def test_one_new_sample_in_a_long_table(read):
    new = read(long("sample", "gene", "value").query("sample == 'S02'"), labelled=False)
    np.testing.assert_array_equal(new.X, X.loc[["S02"]])


def test_subjects_at_several_visits_are_no_long_table(read):
    table = X.assign(patient=np.repeat(list("pqrstu"), 2), visit=["before", "after"] * 6)
    assert read(table, label="visit").X.shape == (12, 8)


@pytest.mark.parametrize(
    "form",
    [
        "{}.mzML Peak area",
        "/data/bam/{}.bam",
        "X.data.bam.{}.bam",
        "out/{}/Aligned.out.bam",
        "Intensity {}",
    ],
)
def test_a_sheet_joins_through_decorations_on_either_side(read, form):
    decorated = [form.format(one) for one in IDS]
    table = X.T.reset_index(names="gene")
    assert_cohort(read(table.set_axis(["gene", *decorated], axis=1), samples=SHEET))
    assert_cohort(read(table, samples=SHEET.assign(sample=decorated)))


@pytest.mark.parametrize("typed", ["S3", "SO3", "S03b", "3"])
def test_a_join_that_would_lose_a_sample_stops(read, typed):
    table, sheet = X.reset_index(names="id"), SHEET.replace({"S03": typed})
    with pytest.raises(InputError, match=f"probably belong.*'S03'.*'{typed}'"):
        read(table, samples=sheet)
    assert len(read(table, samples=sheet, ignore="S03").X) == 11
    assert len(read(table, samples=SHEET.replace({"S03": "S33"})).X) == 11


def test_a_column_that_the_sheet_has_too_is_kept(read):
    data = read(X.assign(site="a").reset_index(names="id"), samples=SHEET.assign(site="b"))
    assert data.annotations[["site", "site (in the data)"]].iloc[0].tolist() == ["b", "a"]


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


def test_parquet_and_objects(tmp_path):
    table = X.assign(diagnosis=pd.Categorical(CLASSES), age=[61, None] * 6)
    table.to_parquet(tmp_path / "wide.parquet")
    long("sample", "gene", "value").to_parquet(tmp_path / "long.parquet")
    adata = SimpleNamespace(
        X=sparse.csr_array(X), shape=X.shape, obs=table[["diagnosis", "age"]],
        var=pd.DataFrame(index=X.columns), obs_names=X.index, var_names=X.columns,
    )  # fmt: skip
    for source in (tmp_path / "wide.parquet", tmp_path / "long.parquet", table, adata):
        assert_cohort(data := evoprot.read(source))
    assert data.annotations["age"].tolist() == ["61", ""] * 6
    np.testing.assert_array_equal(evoprot.read(sparse.csr_array(X)).X, X)


def test_a_plain_table_is_scaled_only_if_it_holds_read_counts(read):
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.poisson(rng.lognormal(3, 2.5, (3000, 1)), (3000, 3)), None, IDS[:3])
    genes = {"gene": [f"G{number}" for number in range(3000)]}
    np.testing.assert_allclose(read(counts.assign(**genes)).X.sum(axis=1), 1e6)
    np.testing.assert_array_equal(read(counts.assign(**genes), counts="raw").X, counts.T)
    for other in (counts * 1000, counts % 3, counts / 7):
        np.testing.assert_array_equal(read(other.assign(**genes)).X, other.T)
