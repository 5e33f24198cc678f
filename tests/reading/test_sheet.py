import pandas as pd
import pytest

from evoprot import InputError
from tests.reading.examples import CLEAN, IDS, SHEET, X, assert_cohort

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SHEET_TEXT = (
    "diagnosis,patient,file\nb,p2,C:\\runs\\S3.raw\na,p1,s1.raw\nb,p2,s2.raw\na,p9,s9.raw\n"
)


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
    decorated = [form.format(sample) for sample in IDS]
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


def test_a_sheet_is_not_joined_by_its_row_count(read, frame):
    frame["id"] = range(1, 13)
    sheet = frame[["id", "class"]][::-1].rename(columns={"id": "Proband"}).reset_index(drop=True)
    sheet.insert(0, "No", range(1, 13))
    with pytest.raises(InputError, match="'No', 'Proband' all match"):
        read(frame.drop(columns="class"), samples=sheet)
    data = read(frame.drop(columns="class"), samples=sheet, ids="Proband")
    assert data.y.tolist() == frame["class"].tolist()


@pytest.mark.parametrize(
    "table", [",x,y\ns1,1,2\ns2,3,4\ns3,5,6\n", ",s1,s2,s3\nx,1,3,5\ny,2,4,6\n"]
)
def test_a_sheet_is_joined_by_id(read, tmp_path, table):
    (tmp_path / "sheet.csv").write_text(
        SHEET_TEXT.replace(".raw", "").replace("C:\\runs\\", "") if "x,1" in table else SHEET_TEXT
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
