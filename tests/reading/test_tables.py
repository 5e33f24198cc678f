import gzip
import io

import numpy as np
import pandas as pd
import pytest

import evoprot
from evoprot import InputError

CLEAN = """id,class,APOE,CRP,IL6
s1,cancer,1.5,-2.25,1300
s2,contrôle,2.5,,1400
s3,cancer,3.5,4e-3,1500
s4,contrôle,1234.5,5,1600
"""
VALUES = [[1.5, -2.25, 1300], [2.5, np.nan, 1400], [3.5, 0.004, 1500], [1234.5, 5, 1600]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.read_csv(io.StringIO(CLEAN), index_col=0)


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return evoprot.read(tmp_path / name, **options)

    return read


def assert_clean(data):
    assert data.X.index.tolist() == ["s1", "s2", "s3", "s4"]
    assert data.X.columns.tolist() == ["APOE", "CRP", "IL6"]
    assert data.y.tolist() == ["cancer", "contrôle"] * 2
    np.testing.assert_array_equal(data.X, VALUES)


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "semicolons and decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234,5", "1.234,5").replace("1300", "1.300"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Study 7, second cohort\nExported,2024-05-01\n\n" + CLEAN,
    "title with commas": "Study 7, serum, May, second run\n" + CLEAN,
    "footnote": CLEAN + "\nAll values in mg/L\n",
    "separator line": "sep=;\n" + GERMAN,
    "comments": "# from the core facility\n" + CLEAN.replace("s3", "# second day\ns3"),
    "empty rows": CLEAN.replace("s3", "\n,,,,\n  \ns3") + ",,,,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "padding": CLEAN.replace(",", " , "),
    "units": CLEAN.replace("s1", ",,mg/L,mg/L,pg/mL\ns1"),
    "no units": CLEAN.replace("s1", ",,-,-,-\ns1"),
    "totals": CLEAN + "Total,,1242,2.754,5800\n",
    "spellings": CLEAN.replace("s3,cancer", "s3,Cancer "),
    "typographic minus": CLEAN.replace("-2.25", "\u22122.25"),
    "R": FRAME.to_csv(quoting=2, na_rep="NA"),
    "R without a corner": FRAME.to_csv(sep="\t", index_label=False),
    "samples in columns": FRAME.T.to_csv(),
    "samples in columns, R": FRAME.T.to_csv(sep="\t", index_label=False, na_rep="NA"),
    **{na: CLEAN.replace(",,", f",{na},") for na in ("NA", "n/a", "NaN", "#N/A", "?", "-", "n.d.")},
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_it_is_really_saved_reads_like_a_clean_one(read, how):
    assert_clean(read(SAVED[how]))


REFUSED = {
    "line 5: 3 fields, but the header has 5": CLEAN[:-8],
    "line 3: 6 fields": CLEAN.replace("2.5", "2,5"),
    "line 4: '<3' in field 3 is not a number.*--ignore": CLEAN.replace("3.5", "<3"),
    "line 4: 'inf'": CLEAN.replace("3.5", "inf"),
    "line 4: a quote opens and never closes": CLEAN.replace("s3", '"s3'),
    "line 6: a NUL byte": CLEAN + "\0" * 9,
    "line 2: the comma in '1,234'.*--decimal": "id;a;b\ns1;1,234;7\ns2;2,345;8\n",
    "line 4: the sample 's1' stands twice.*--group": CLEAN.replace("s3", "s1"),
    "line 3: 4 fields, but the header has 5. Is a value left out": CLEAN.replace(",,", ","),
    "line 1: this looks like data": CLEAN.partition("\n")[2],
    "no row below it": CLEAN.partition("\n")[0],
    "empty": "",
    "truncated or corrupt": gzip.compress(CLEAN.encode())[:-20],
    "no column holds a sample": "m/z\n1.5\n2.5\n",
    "no measurements": "id,class\ns1,a\ns2,b\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_faulty_file_is_named_with_its_cause(read, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read(REFUSED[message])


def test_options_settle_what_is_ambiguous(read):
    text = "id;a;b\ns1;1,234;7\ns2;2,345;8\n"
    assert read(text, decimal=",").X["a"].tolist() == [1.234, 2.345]
    assert read(text, decimal=".").X["a"].tolist() == [1234, 2345]
    assert list(read(CLEAN.replace("3.5", "<3"), ignore="APOE").X) == ["CRP", "IL6"]
    assert read(CLEAN, ignore="s2").X.index.tolist() == ["s1", "s3", "s4"]
    assert read(CLEAN.replace("s3", "s1"), group="id").groups.tolist() == ["s1", "s2", "s1", "s4"]
    russian = CLEAN.replace("contrôle", "здоров").encode("cp1251")
    assert read(russian, encoding="cp1251").y.iloc[1] == "здоров"
    assert read(",a,b,c\nu,1,2,3\nv,4,5,6\n", samples_in="columns").X.shape == (3, 2)


@pytest.mark.parametrize("option", ["label", "group", "batch", "ids", "ignore", "keep"])
def test_a_misspelt_name_is_refused(read, option):
    with pytest.raises(InputError, match=f"--{option}.*'clas'"):
        read(CLEAN, **{option: "clas"})


def cohort(**columns):
    rng = np.random.default_rng(0)
    measured = {name: rng.normal(size=12) for name in ("ID1", "MHC class I", "CRP", "p", "q", "r")}
    return pd.DataFrame({**measured, **columns})


def test_ids_annotations_and_outcomes_never_become_features_silently(read):
    rng = np.random.default_rng(1)
    others = {name: rng.normal(size=12) for name in ("Age (years)", "OS_months", "_tau", "LabID")}
    others |= {"n": np.arange(12) * 3, "sick": rng.integers(2, size=12), "code": [30, 70] * 6}
    table = cohort(diagnosis=["a", "b"] * 6, **others).to_csv()
    data = read(table)
    assert list(data.X) == list(cohort())
    assert {name for part in data.set_aside for name in part.names} >= set(others) - {"LabID"}
    assert "Age (years)" in read(table, keep="Age (years)").X


def test_the_label_is_found_only_where_there_is_no_doubt(read):
    assert (
        read(cohort(tissue=["a", "b"] * 6, sex=["f"] * 5 + ["m"] * 7).to_csv()).y.name == "tissue"
    )
    assert read(cohort(AD=[0, 1] * 6).to_csv()).y.tolist() == ["0", "1"] * 6
    doubtful = read(cohort(tissue=["a", "b"] * 6, drug=["x", "y", "z"] * 4).to_csv())
    with pytest.raises(InputError, match=r"any of 'tissue', 'drug'.*--label"):
        doubtful.require_labels()


def test_subjects_become_groups_unasked(read):
    data = read(cohort(label=["a", "b"] * 6, PatientID=["001", "1", "2"] * 4).to_csv(index=False))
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


def test_a_class_named_like_a_column_does_not_make_its_row_the_header(read, tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "tube,arm\ns1,patient\ns2,control\ns3,patient\ns4,control\n"
    )
    data = read(FRAME.drop(columns="class").to_csv(), samples=tmp_path / "sheet.csv")
    assert data.y.tolist() == ["patient", "control"] * 2


def test_numbers_can_be_names(read):
    assert list(read("0,1,2\n5,3.5,4\n1,2,9\n").X) == ["0", "1", "2"]
    assert read("9.5,3.5,kind\n" + "1,2,a\n3,4,b\n" * 2).mz.tolist() == [9.5, 3.5]


def test_a_table_of_two_columns_is_no_spectrum(read):
    assert read("CRP,ill\n1.5,0\n2.5,1\n", label="ill").X["CRP"].tolist() == [1.5, 2.5]
    assert read("a,b\n1.5,0\n2.5,1\n", features=["b", "a"]).X.shape == (2, 2)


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


def test_the_summary_tells_how_the_file_was_understood(read):
    summary = str(read("Cohort 2\n" + SAVED["spellings"]))
    for fact in (
        "4 samples x 3",
        "cancer 2, contrôle 2",
        "in rows",
        "'cancer' = 'Cancer'",
        "Cohort 2",
    ):
        assert fact in summary


def test_workbooks(tmp_path):
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as writer:
        pd.DataFrame(["Read me"]).to_excel(writer, sheet_name="notes", index=False, header=False)
        FRAME.to_excel(writer, sheet_name="data", startrow=2, startcol=1)
    assert_clean(evoprot.read(book))
    with pd.ExcelWriter(book) as writer:
        FRAME.drop(columns="class").to_excel(writer, sheet_name="data")
        FRAME[["class"]][::-1].to_excel(writer, sheet_name="who")
    with pytest.raises(InputError, match=r"'data', 'who'.*--sheet"):
        evoprot.read(book)
    assert_clean(evoprot.read(book, sheet="data", samples="who"))
    book.write_bytes(book.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"book\.xlsx.*truncated"):
        evoprot.read(book)


def test_a_class_in_merged_cells_holds_for_all_of_them(tmp_path):
    FRAME.reset_index().set_index(["class", "id"]).sort_index().to_excel(tmp_path / "merged.xlsx")
    assert evoprot.read(tmp_path / "merged.xlsx").y.tolist() == ["cancer"] * 2 + ["contrôle"] * 2


SHEET = "diagnosis,patient,file\nb,p2,C:\\runs\\S3.raw\na,p1,s1.raw\nb,p2,s2.raw\na,p9,s9.raw\n"


@pytest.mark.parametrize(
    "table", [",x,y\ns1,1,2\ns2,3,4\ns3,5,6\n", ",s1,s2,s3\nx,1,3,5\ny,2,4,6\n"]
)
def test_a_sheet_is_joined_by_id(read, tmp_path, table):
    (tmp_path / "sheet.csv").write_text(
        SHEET.replace(".raw", "").replace("C:\\runs\\", "") if "x,1" in table else SHEET
    )
    data = read(table, samples=tmp_path / "sheet.csv")
    assert data.y.to_dict() == {"s1": "a", "s2": "b", "s3": "b"}
    assert data.groups.tolist() == ["p1", "p2", "p2"]
    assert "1 sheet row (no such sample)" in str(data)


@pytest.mark.parametrize(
    ("table", "ids", "message"),
    [
        (CLEAN, ["a", "b", "c", "d"], "'a', 'b'.*'s1', 's2'.*never joined by position"),
        (CLEAN, ["s1", "s1", "s2", "s3"], "differing rows for the sample 's1'"),
        ("a,b,c\n1,2,3\n4,5,6\n", ["1", "2", "3", "4"], "no ids.*--ids"),
    ],
)
def test_a_sheet_that_does_not_fit_is_refused(read, table, ids, message):
    with pytest.raises(InputError, match=message):
        read(table, samples=pd.DataFrame({"id": ids, "label": ["x", "y"] * 2}))
