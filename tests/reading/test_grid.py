import numpy as np
import pandas as pd
import pytest

import evoprot


@pytest.mark.parametrize("samples_in", ["rows", "columns"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_large_table_is_packed_where_it_lies(monkeypatch, tmp_path, suffix, samples_in):
    monkeypatch.setattr("evoprot.reading.grid.MIN_VALUES_IN_PLACE", 5)
    monkeypatch.setattr("evoprot.reading.typed_tables.VALUES_AT_ONCE", 20_000)
    X = pd.DataFrame(np.random.default_rng(0).random((400, 300)).round(3))
    X = X.add_prefix("P").add_prefix("s", axis=0)
    getattr(X if samples_in == "rows" else X.T, f"to_{suffix}")(path := tmp_path / f"X.{suffix}")
    found = evoprot.read(path, samples_in=samples_in, ignore=["s7", "P150"]).X
    assert found.equals(X.drop(index="s7", columns="P150"))
    assert found.to_numpy().flags.forc
