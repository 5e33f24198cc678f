"""Public files as their authors saved them."""

import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot import InputError

# Path: shape, sizes of the classes, number of groups, first value.
EXPECTED = {
    "files/label-in-second-row.csv": ((86, 152), [43, 43], None, 6799),
    "files/pancreas.arff": ((78, 100), [39, 39], None, 5.98652),
    "files/colon.mat": ((62, 2000), [22, 40], None, 2),
    "files/geo/GDS507.soft.gz": ((17, 22_645), [8, 9], 10, 4254),
    "files/geo/GSE42872_series_matrix.txt.gz": ((6, 33_297), [3, 3], None, 7.24559),
    "files/seldi-replicates": ((40, 11_883), [20, 20], 20, 1.2407839),
    "files/maldi-resistance": ((29, 25_114), [10, 19], None, 437),
    "suite/maldi-species.npz": ((96, 20_882), [24] * 4, 32, 2669),
    "suite/golub.npz": ((72, 7129), [25, 47], None, -342),
    "suite/arcene.npz": ((200, 10_000), [88, 112], None, 0),
    "suite/singh.npz": ((102, 12_600), [50, 52], None, -9),
    "suite/mtbls404.npz": ((184, 120), [83, 101], None, 33_714),
}


@pytest.mark.parametrize("path", EXPECTED)
def test_files_that_need_no_option(real_data, path):
    data = evoprot.read(real_data / path)
    n_groups = None if data.groups is None else data.groups.nunique()
    assert (data.X.shape, sorted(data.y.value_counts()), n_groups, data.X.iloc[0, 0]) == EXPECTED[
        path
    ]


def test_ovarian(ovarian):
    assert ovarian.X.shape == (253, 15_154)
    assert ovarian.y.value_counts().to_dict() == {"Ovarian Cancer": 162, "Control": 91}
    assert ((ovarian.mz > 1500).sum(), ovarian.X.loc["Control daf-0181"].iloc[0]) == (
        11_003,
        4.1689291,
    )


def test_alzheimer(real_data):
    path = real_data / "files/Alzheimer.xlsx"
    assert evoprot.read(path).y is None
    with pytest.warns(UserWarning, match="13 samples"):
        data = evoprot.read(path, label="_primary biochemical AD classification")
    assert (data.X.shape, sorted(data.y.value_counts())) == ((197, 1542), [88, 109])
    assert (data.X.isna().sum().sum(), data.X.iloc[0, 0]) == (64_352, 61673.89453125)
    assert data.y[data.batches == "Kiel"].unique().tolist() == ["biochemical control"]


def test_dia_nn(real_data):
    matrix, sheet = (
        real_data / "files/dia-nn" / name for name in ("report.pg_matrix.tsv", "sample_info.xlsx")
    )
    X = evoprot.read(matrix).X
    assert (X.shape, X.isna().sum().sum(), X.iloc[0, 0]) == ((40, 3502), 38_166, 7086.61)
    with pytest.raises(InputError, match=r"'62_1'.*'62_Slot1-54_1_2674'"):
        evoprot.read(matrix, samples=sheet)
    mended = pd.read_excel(sheet, engine="calamine")
    runs = pd.Series(X.index, X.index.str.split("_").str[0])
    names = runs.index + "_" + (runs.groupby(level=0).cumcount() + 1).astype(str).to_numpy()
    mended["name"] = mended["name"].map(dict(zip(names, runs, strict=True)))
    data = evoprot.read(matrix, samples=mended)
    assert (data.y.value_counts().tolist(), data.groups.nunique()) == ([20, 20], 10)


def test_maxquant(real_data):
    X = evoprot.read(real_data / "files/proteinGroups.txt").X
    assert (X.shape, X.index[0]) == ((36, 120), "CG1407.01")
    assert X.isna().any().any() and not (X == 0).any().any()


def test_geo_keeps_probes_as_names_and_symbols_beside_them(real_data):
    data = evoprot.read(real_data / "files/geo/GDS507.soft.gz")
    assert data.X.loc["GSM11815", "200000_s_at"] == 4254
    assert data.feature_annotations.loc["200012_x_at", "gene"] == "RPL21"
    assert evoprot.read(real_data / "files/geo/GSE42872_series_matrix.txt.gz").mz is None


def test_mzxml(real_data):
    X = evoprot.read(real_data / "files/mzxml").X
    assert (X.shape, X.iloc[:, 0].tolist()) == ((2, 22_431), [11_278, 12_139])


@pytest.mark.parametrize("form", ["", "-compressed", "-centroided"])
def test_mzml(real_data, form):
    data = evoprot.read(real_data / f"files/mzml/tiny1{form}.mzML1.1.mzML")
    assert data.mz.tolist() == [1, 2, 3, 4, 5]
    assert data.X.to_numpy().tolist() == [[6, 7, 8, 9, 10], [10, 9, 8, 7, 6]]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("geo/GSE99709_series_matrix.txt.gz", "table is empty"),
        ("mzml/1min.mzML", "LC-MS.*Quantify it first"),
        ("mzml/tiny.pwiz.1.1.mzML", "LC-MS.*Quantify it first"),
    ],
)
def test_files_without_samples(real_data, path, message):
    with pytest.raises(InputError, match=message):
        evoprot.read(real_data / "files" / path)


def test_spectra_from_other_instruments_are_prepared_like_the_training_ones(real_data):
    folder = real_data / "files/maldi-resistance"
    X = evoprot.read(folder).X
    step = evoprot.MzRange().fit(X)
    for sample in ("2s", "4s", "22s"):
        alone = evoprot.read(folder / f"{sample}.txt").X
        np.testing.assert_allclose(step.transform(alone), X.loc[[sample]], atol=1e-6)


# Path: its sheet, the label, the shape, and the sizes of the classes.
EXPORTS = {
    "exports/mzmine_FeatureMatrix.csv": ("mzmine_MetaData.txt", "Sample", (12, 3726), [3] * 4),
    "exports/MTBLS1846_maf.tsv": ("s_MTBLS1846.txt", "Antibiotic", (15, 43), [4, 11]),
    "exports/ST000017_AN000035.txt": (None, None, (42, 319), [9, 9, 12, 12]),
    "exports/spectronaut_einprot.tsv": (None, None, (6, 200), None),
    "exports/mq_pg_tmt.csv": (None, None, (150, 4), None),
    "exports/perseus_matrix2.txt": (None, None, (14, 11), [3, 4, 7]),
    "exports/npx_data1.xlsx": ("npx_data1_meta.csv", "Treatment", (156, 184), [69, 87]),
    "exports/example_data10.adat": (None, "Sex", (9, 5238), [3, 6]),
    "exports/Leukemia.gct.gz": (None, None, (48, 12_564), [24, 24]),
    "studies/ST000496.xlsx": (None, None, (100, 69), [50, 50]),
    "studies/ST001047.xlsx": (None, None, (123, 149), [40, 40, 43]),
    "studies/chemotherapy/discovery.csv": (None, "Chemotherapy response", (142, 138), [43, 99]),
    "tables/biocrates.xlsx": (None, None, (74, 862), None),
    "tables/nightingale.xlsx": (None, None, (50, 15), None),
    "tables/compound_discoverer.xlsx": (None, None, (21, 320), None),
    "tables/progenesis.txt": (None, None, (2, 907), None),
    "tables/MTBLS263.mztab": (None, None, (6, 17), [3, 3]),
    "tables/skyline_long.csv": ("skyline_sheet.csv", None, (44, 101), [11] * 4),
    "tables/skyline_pivot.csv": ("skyline_sheet.csv", None, (6, 19), [3, 3]),
    "tables/nanostring_matrix.csv": ("nanostring_samples.csv", None, (42, 451), [14] * 3),
    "tables/qpcr.txt": (None, None, (4, 25), None),
    "tables/taqman.txt": (None, None, (8, 96), None),
}


@pytest.mark.parametrize("path", EXPORTS)
def test_exports(real_data, path):
    (sheet, label, *expected), path = EXPORTS[path], real_data / path
    data = evoprot.read(path, label, samples=sheet and path.parent / sheet)
    assert "Doubt" not in data.notes
    assert [data.X.shape, None if data.y is None else sorted(data.y.value_counts())] == expected


def test_bruker_folders_equal_their_conversion(real_data):
    ours, theirs = (evoprot.read(real_data / path) for path in ("exports/bruker", "files/mzxml"))
    np.testing.assert_array_equal(ours.X, theirs.X)
    np.testing.assert_allclose(ours.mz, theirs.mz, rtol=1e-7)


def test_survival_in_tables_of_the_cancer_genome_atlas(real_data):
    data = evoprot.read(real_data / "tables/colon_survival.txt")
    assert (data.X.shape, data.y["event"].sum()) == ((355, 29), 64)
    folder = real_data / "tables/cbio"
    options = {"samples": folder / "data_clinical_patients.txt", "event": "OS_STATUS"}
    with pytest.warns(UserWarning, match="Set aside"):
        data = evoprot.read(folder / "data_expression_median.txt", time="OS_MONTHS", **options)
    assert (data.X.shape, data.y["event"].sum()) == ((524, 6), 63)


def test_no_plate_of_cancerseek_keeps_its_own_floor(real_data):
    path = real_data / "studies/cancerseek.xlsx"
    data = evoprot.read(path, "Tumor type", sheet="Table S6", control="Normal")
    assert (data.X.shape, (data.y == "control").sum()) == ((1817, 39), 812)
    cells = pd.read_excel(path, "Table S6", header=2, nrows=1817, engine="calamine", dtype=str)
    cells = cells[data.X.columns].set_axis(data.X.index)
    is_floored = cells.apply(lambda column: column.str.match(r"\*\d", na=False))
    assert data.X[is_floored].nunique().max() == 1
    bare = cells.apply(lambda column: column.str.lstrip("*")).astype(float)
    for X, leaks in ((bare, True), (data.X, False)):
        assert ("limits" in [finding.kind for finding in evoprot.audit(X, data.y)]) == leaks
