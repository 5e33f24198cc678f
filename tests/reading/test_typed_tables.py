from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import sparse

import evoprot
from evoprot import InputError
from tests.reading.examples import (
    CLASSES,
    FRAME,
    X,
    assert_clean,
    assert_cohort,
    long,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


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


def test_a_far_cell_that_is_only_formatted_does_no_harm(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "CRP"], ["s1", 1.5]):
        book.active.append(row)
    book.active["XFD1000000"].number_format = "0.0"
    book.save(tmp_path / "styled.xlsx")
    assert evoprot.read(tmp_path / "styled.xlsx", samples_in="rows").X.shape == (1, 1)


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
