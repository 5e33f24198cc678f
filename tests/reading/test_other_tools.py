"""The files in inputs/tables/, whose layouts no reader declares, and the answers to questions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import evoprot
from evoprot import InputError
from tests.reading.examples import CLASSES, IDS, SHEET, X, assert_cohort, long

TABLES = Path(__file__).parent / "inputs/tables"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(name, sheet=None, **options):
    return evoprot.read(TABLES / name, samples=sheet and TABLES / sheet, **options)


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("biocrates.csv", 29.78),
        ("metabolon.csv", 30.827),
        ("nightingale.csv", 18.262),
        ("progenesis.csv", 17.156),
        ("compound_discoverer.csv", 165370),
        ("nanostring.csv", 282),
        ("nmr_weight.csv", 30.849),
        ("skyline_pivot.csv", 14905),
    ],
)
def test_the_block_is_found(name, first):
    alone, joined = table(name), table(name, "sheet.csv")
    assert "Doubt" not in alone.notes and alone.X.equals(joined.X)
    assert (joined.X.shape, joined.X.iloc[0, 0]) == ((12, 6), first)
    assert joined.y.value_counts().to_dict() == {"case": 6, "control": 6}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("efs_gaps.tsv", (24, 5)),
        ("mothur.shared", (24, 6)),
        ("olink_neg_ids.tsv", (12, 3)),
        ("olink_sc_ids.tsv", (12, 3)),
        ("olink_wide_neg_ids.csv", (12, 3)),
        ("pd_scaled.txt", (4, 3)),
        ("pd_grouped.txt", (4, 3)),
        ("diann_globalq.tsv", (4, 2)),
        ("diann_plex.parquet", (6, 3)),
    ],
)
def test_tables_without_a_label(name, shape):
    data = table(name)
    assert (data.X.shape, data.y) == (shape, None)


@pytest.mark.parametrize(
    ("name", "keys", "how"),
    [
        ("qpcr_duplicates.txt", ("Cq", "Sample", "Detector"), "mean"),
        ("skyline_transitions.csv", ("Area", "Replicate", "Peptide"), "sum"),
    ],
)
def test_wells_are_averaged_and_transitions_summed(name, keys, how):
    rows = pd.read_csv(TABLES / name, sep=None, engine="python")
    np.testing.assert_allclose(table(name).X, rows.pivot_table(*keys, how))


def test_visits_are_not_averaged_as_wells(read):
    rows = long("sample", "gene", "conc")
    rows = pd.concat([rows.assign(visit="pre"), rows.assign(visit="post", conc=rows["conc"] * 3)])
    rows["well"] = [f"A{number}" for number in range(len(rows))]
    with pytest.raises(InputError, match=r"--combine.*--ids"):
        read(rows)
    np.testing.assert_allclose(read(rows, combine="mean").X, 2 * X)
    assert read(rows, ids="sample+visit").X.loc["S01 post", "A"] == 3 * X.loc["S01", "A"]


@pytest.mark.parametrize(
    ("name", "sheet", "options", "expected"),
    [
        ("futime.csv", None, {}, (40, 8, 20)),
        ("xena_matrix.tsv", "xena_survival.tsv", {}, (40, 8, 20)),
        ("cbio_matrix.txt", "cbio_clinical.txt", {}, (40, 8, 20)),
        ("cbio_matrix.txt", "clinical_not_available.tsv", {}, (38, 8, 18)),
        (
            "gdc_two_times.csv",
            None,
            {"time": "days_to_death", "event": "vital_status"},
            (40, 8, 20),
        ),
    ],
)
def test_survival(name, sheet, options, expected):
    data = table(name, sheet, **options)
    assert (*data.X.shape, data.y["event"].sum()) == expected


@pytest.mark.parametrize(
    "name", ["german_days.csv", "variant_surv_date-serial.csv", "variant_surv_thousands-points.csv"]
)
def test_a_time_is_parsed_as_a_feature_is(name):
    data = table(name, time="days", event="died")
    assert data.require_labels()["time"].max() == pytest.approx(3224, abs=0.5)
    assert data.X.shape == (16, 4)


@pytest.mark.parametrize("order", [["t", "e", *X], ["e", "t", *X], [*X, "t", "e"], ["e", *X, "t"]])
def test_a_yes_or_no_beside_a_time_is_a_question_under_any_names(read, order):
    times = np.random.default_rng(0).exponential(900, 12).round()
    rows = X.assign(t=times, e=[0, 1, 1] * 4)[order].reset_index(names="sample")
    with pytest.raises(InputError, match=r"'e' may be the event of the time 't'"):
        read(rows).require_labels()
    data = read(rows, time="t", event="e")
    assert list(data.X) == list(X) and data.require_labels()["time"].tolist() == list(times)


def test_the_living_are_not_lost_for_lack_of_a_time(read):
    rows = pd.read_csv(TABLES / "gdc_two_times.csv").rename(
        columns={"days_to_last_follow_up": "_x"}
    )
    with pytest.raises(InputError, match=r"no time where 'vital_status' is 'Alive'.*--time"):
        read(rows, time="days_to_death", event="vital_status")
    assert len(read(rows, time="days_to_death,_x", event="vital_status").y) == 40


def test_what_a_format_leaves_open_is_asked():
    with pytest.raises(InputError, match="'class by number' or 'class by first appearance'"):
        table("cls_order.gct").require_labels()
    assert table("cls_order.gct", label="class by number").y.iloc[0] == "normal"
    with pytest.raises(InputError, match="'dose' or 'time'"):
        table("cls_two_numeric.gct").require_labels()
    assert table("matrix.csv", "label_as_row.tsv").y.tolist() == ["1", "-1"] * 6
    pytest.importorskip("h5py")
    with pytest.raises(InputError, match="layers counts"):
        table("layers_only.h5ad")


def test_a_doubtful_column_is_settled_by_each_option_that_is_named(read):
    rows = X.T.reset_index(names="compound")
    rows.insert(1, "Zeta", X.mean().to_numpy() * np.linspace(0.7, 1.4, 8))
    with pytest.raises(InputError, match=r"'Zeta' may be samples.*--keep.*--ignore"):
        read(rows).require_labels()
    for answer in ({"ignore": "Zeta"}, {"start": "C2"}, {"columns": "S*"}, {"samples": SHEET}):
        data = read(rows, **answer)
        assert "Doubt" not in data.notes and data.X.index.tolist() == IDS
    assert len(read(rows, keep="Zeta").X) == 13
    assert list(read(rows, start="C2").corner)[:3] == [
        "A about features",
        "B about features",
        "C sample",
    ]


def test_of_several_tables_one_is_chosen_by_its_first_cell(read):
    rows = X.assign(diagnosis=CLASSES)
    text = f"Median\n{rows.assign(A=1.5).to_csv(index_label='sample')}\nResult\n"
    text += rows.to_csv(index_label="sample")
    with pytest.raises(InputError, match=r"B3 \(Median\), B18 \(Result\).*--start"):
        read(text).require_labels()
    assert_cohort(read(text, start="B18"))


def test_tables_of_one_compound_each_are_joined(read):
    parts = (pd.DataFrame({"RT": 1.5, "Area": X[name]}).to_csv(index_label="Name") for name in X)
    text = "".join(f"Compound 1: {name}\n\n{part}\n" for name, part in zip(X, parts, strict=True))
    assert_cohort(read(text, samples=SHEET))


def test_an_arrow_table():
    assert_cohort(evoprot.read(pa.table(X.assign(diagnosis=CLASSES).reset_index(names="sample"))))


def test_what_makers_flag_is_set_aside_unless_a_model_needs_it(read):
    text = "Protein FDR Confidence: Combined,Accession,Abundance: F1: Sample\nHigh,P1,2\nLow,P2,3\n"
    assert list(read(text).X) == ["P1"]
    assert list(read(text, features=["P2"], labelled=False).X) == ["P1", "P2"]
    text = "Alignment ID,Average Rt(min),Quant mass,Metabolite name,S1,S2\n0,5.5,73,Unknown,8,9\n"
    assert list(read(text).X) == ["73_5.5"]
    assert list(read(text, features=["0"], labelled=False).X) == ["0"]


@pytest.mark.parametrize(
    "head",
    [
        [["Sample", *["Amount"] * 8], ["", *["mg/L"] * 8], ["", *X]],
        [["", *"klmnopqr"], ["", *map(str, range(8))], ["", *"10301030"], ["Sample", *X]],
    ],
)
def test_the_names_may_stand_several_rows_below_other_words(read, head):
    text = "".join(",".join(row) + "\n" for row in head) + X.to_csv(header=False)
    pd.testing.assert_frame_equal(read(text, samples_in="rows").X, X, check_names=False)


def test_a_unit_that_all_titles_share_is_no_sample(read):
    rows = X.add_suffix(" [mg/l]").assign(diagnosis=CLASSES).reset_index(names="Probe")
    np.testing.assert_array_equal(read(rows).X, X)


def test_a_count_of_the_rows_names_no_feature_beside_an_accession(read):
    rows = X.T.reset_index(names="Accession")
    rows.insert(0, "Protein Group", range(1, 9))
    assert_cohort(read(rows, samples=SHEET))


def test_two_spellings_are_one_feature_unless_a_sample_has_both(read):
    rows = long("sample", "gene", "value")
    assert list(read(rows.replace({"gene": {"B": "a"}})).X)[:2] == ["A", "a"]
    rows.loc[0, "gene"] = "a."
    assert_cohort(read(rows))


def test_the_advice_on_an_unclear_event_favours_no_value(read):
    rows = X.assign(days=np.arange(12) * 7, censored=[0, 1, 1] * 4).reset_index(names="sample")
    with pytest.raises(InputError, match="'censored=0' or 'censored=1'"):
        read(rows, time="days", event="censored")
    assert read(rows, time="days", event="censored=0").y["event"].sum() == 4
    with pytest.raises(InputError, match="'soon' in the sample 'S02'"):
        read(rows.astype(str).replace({"days": {"7": "soon"}}), time="days", event="censored=0")


def test_the_titles_beside_the_values_may_stand_below_the_header(read):
    rows = [["File", "", *IDS], ["Density", "", *np.linspace(0.5, 1.6, 12)], ["Kind", "Name"]]
    rows += [["gene", name, *X[name]] for name in X]
    data = read(pd.DataFrame(rows).to_csv(index=False, header=False), samples=SHEET)
    assert_cohort(data)
    assert list(data.annotations) == ["Density", "diagnosis"]


@pytest.mark.parametrize(("title", "kept"), [("Probe type", "CDEFGH"), ("Polarity", "ABCDEFGH")])
def test_control_probes_are_set_aside_by_their_kind(read, title, kept):
    rows = X.T.reset_index(names="gene")
    rows.insert(1, title, ["Positive", "Negative", *["Other"] * 6])
    assert list(read(rows, samples=SHEET).X) == list(kept)
    assert "A" in read(rows, samples=SHEET, keep="A").X


def test_a_row_of_flags_names_the_label(read):
    header, body = X.to_csv(index_label="sample").split("\n", 1)
    data = read(f"{header}\nmeta,,,,,,,,class\n{body}")
    assert list(data.X) == list(X)[:-1] and data.y.tolist() == pytest.approx(X["H"].tolist())


@pytest.mark.parametrize(("column", "code"), [("A", -999), ("A", 9999), ("H", -9)])
def test_a_code_for_a_missing_value_is_asked_about(read, column, code):
    rows = X.reset_index(names="sample")
    rows.loc[3, column] = code
    with pytest.raises(InputError, match=rf"{code} lies far .* '{column}'.*--missing.*--keep"):
        read(rows, label="H").require_labels()
    for answer, count in (({"missing": code}, 0), ({"keep": column}, 1)):
        data = read(rows, label="H", **answer)
        assert (np.c_[data.X, data.require_labels()] == code).sum() == count


def test_a_count_that_is_999_by_chance_is_no_code(read):
    rows = X.round().clip(upper=99).assign(diagnosis=CLASSES).reset_index(names="sample")
    rows.loc[3, "C"] = 999
    assert "Doubt" not in read(rows).notes


def test_999_cycles_lie_above_the_limit(read):
    rows = long("sample", "gene", "Ct")
    rows.loc[0, "Ct"] = 999
    data = read(rows)
    assert X["A"][1:].max() < data.X.iloc[0, 0] == data.X.attrs["limits"]["A"][1] < 999


@pytest.mark.parametrize(("others", "expected"), [("ok", 0.001), ("<0.001", np.nan)])
def test_another_column_may_explain_a_gap(read, others, expected):
    rows = long("sample", "gene", "conc").assign(remark=others)
    rows.loc[0, ["conc", "remark"]] = np.nan, "<0.001"
    np.testing.assert_equal(read(rows, values="conc").X.iloc[0, 0], expected)


def test_the_sheet_names_samples_in_a_column_that_standards_leave_empty(read):
    rows = pd.concat([X, X[:2].set_axis(["", ""])]).reset_index(names="Description")
    rows.insert(0, "Type", [f"X{number}" for number in range(14)])
    assert_cohort(read(rows, samples=SHEET))


def test_an_event_among_genes_is_known_by_its_time(read):
    rows = pd.DataFrame(np.random.default_rng(0).integers(3, size=X.shape), IDS, X.columns)
    rows = rows.assign(OS=[0, 1] * 6, OS_time=np.arange(12) ** 2 + 9)
    data = read(rows.T.reset_index(names="gene"))
    assert list(data.X) == list(X) and data.y["event"].sum() == 6


def test_many_subjects_do_not_turn_a_table(read):
    rows = X.sample(1200, replace=True, random_state=0).assign(label=[0, 1] * 600)
    data = read(rows.set_axis([f"K{n}" for n in range(1200)]).reset_index(names="sample"))
    assert data.require_labels().shape == (1200,)


def test_a_perseus_sample_may_be_ignored(read):
    text = "T1\tT10\tN1\tName\n#!{Type}E\tE\tE\tT\n#!{C:Group}a\tb\tc\t\n1\t2\t3\tP1\n4\t5\t6\tP2\n"
    assert read(text, "perseus.txt", ignore="T10").y.to_dict() == {"T1": "a", "N1": "c"}


def test_a_table_without_samples_is_refused(read):
    with pytest.raises(InputError, match="no sample is left"):
        read("sample,A,B,C,D\ns1,1,2,3,4\n", ignore="s1")


def measured(titles):
    values = np.random.default_rng(0).lognormal(3, 0.3, (12, len(titles))).round(2)
    return pd.DataFrame(values, pd.Index([f"S{i}" for i in range(12)], name="sample"), titles)


def saved(frame, folder, **options):
    frame.assign(group=["a", "b"] * 6).to_csv(folder / "table.csv")
    return evoprot.read(folder / "table.csv", **options)


def test_every_negative_code_is_asked_about(tmp_path):
    frame = measured(["ALT", "AST", "CRP", "LDH"])
    frame.iloc[[2, 5, 7], 1] = [-99, -96, -96]
    assert "are -99, -96." in saved(frame, tmp_path).notes["Doubt"]
    assert "are -96." in saved(frame, tmp_path, missing=-99).notes["Doubt"]
    assert saved(frame, tmp_path, missing=[-99, -96]).X["AST"].isna().sum() == 3
    assert "Doubt" not in saved(frame, tmp_path, keep="AST").notes


def test_a_feature_named_like_its_neighbours_is_not_lost(tmp_path):
    ends = ["Area", "Axis", "Energy", "Entropy", "Skew", "Range", "Contrast", "Shade", "Id", "Idm"]
    frame = measured([f"image_{end}" for end in [*ends, "RunEntropy", "Busyness"]])
    data = saved(frame, tmp_path)
    assert list(data.X) == list(frame) and "Doubt" not in data.notes
    assert "image_Id" not in saved(frame.assign(image_Id=range(40, 4, -3)), tmp_path).X


@pytest.mark.parametrize("name", ["NEG_CTRL_1", "Positive control", "UNMAPPED"])
def test_a_feature_named_as_a_control_is_asked_about(name, tmp_path):
    frame = measured(["ALT", "AST", name, "CRP", "LDH"])
    assert name in saved(frame, tmp_path).notes["Doubt"]
    for answer, count in ({"ignore": name}, 4), ({"keep": name}, 5):
        data = saved(frame, tmp_path, **answer)
        assert data.X.shape[1] == count and data.y is not None


def test_descriptions_that_cross_make_no_long_table(tmp_path):
    kinds = [(kind, f"({n}:1)") for kind in ("PC", "PE", "SM") for n in range(30, 42, 2)]
    frame = measured(list(map("".join, kinds)))
    wide = frame.T.rename(columns="Area[{}]".format).rename_axis("LipidIon")
    wide.insert(0, "Class", [kind for kind, _ in kinds])
    wide.insert(1, "FattyAcid", [chain for _, chain in kinds])
    wide.to_csv(tmp_path / "table.csv")
    assert np.array_equal(evoprot.read(tmp_path / "table.csv").X, frame)
