import gzip

import pytest

from evoprot import InputError
from tests.reading.examples import CLEAN, FRAME, assert_clean

GERMAN = CLEAN.replace(",", ";").replace(".", ",")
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
REFUSED = {
    "line 5: 3 fields, but the header has 5": CLEAN[:-8],
    "line 3: 6 fields": CLEAN.replace("2.5", "2,5"),
    "line 4: 'ca. 3' in field 3 is not a number.*--missing.*--ignore": CLEAN.replace(
        "3.5", "ca. 3"
    ),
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


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_it_is_really_saved_reads_like_a_clean_one(read, how):
    assert_clean(read(SAVED[how]))


@pytest.mark.parametrize("message", REFUSED)
def test_a_faulty_file_is_named_with_its_cause(read, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read(REFUSED[message])


def test_options_settle_what_is_ambiguous(read):
    text = "id;a;b\ns1;1,234;7\ns2;2,345;8\n"
    assert read(text, decimal=",").X["a"].tolist() == [1.234, 2.345]
    assert read(text, decimal=".").X["a"].tolist() == [1234, 2345]
    assert list(read(CLEAN.replace("3.5", "ca. 3"), ignore="APOE").X) == ["CRP", "IL6"]
    assert read(CLEAN.replace("3.5", "ca. 3"), missing=["ca. 3", 1300]).X.isna().sum().sum() == 3
    assert read(CLEAN, ignore="s2").X.index.tolist() == ["s1", "s3", "s4"]
    assert read(CLEAN.replace("s3", "s1"), group="id").groups.tolist() == ["s1", "s2", "s1", "s4"]
    russian = CLEAN.replace("contrôle", "здоров").encode("cp1251")
    assert read(russian, encoding="cp1251").y.iloc[1] == "здоров"
    assert read(",a,b,c\nu,1,2,3\nv,4,5,6\n", samples_in="columns").X.shape == (3, 2)


@pytest.mark.parametrize("option", ["label", "group", "batch", "ids", "ignore", "keep"])
def test_a_misspelt_name_is_refused(read, option):
    with pytest.raises(InputError, match=f"--{option}.*'clas'"):
        read(CLEAN, **{option: "clas"})


def test_a_table_of_two_columns_is_no_spectrum(read):
    assert read("CRP,ill\n1.5,0\n2.5,1\n", label="ill").X["CRP"].tolist() == [1.5, 2.5]
    assert read("a,b\n1.5,0\n2.5,1\n", features=["b", "a"]).X.shape == (2, 2)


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
