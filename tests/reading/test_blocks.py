import numpy as np
import pandas as pd
import pytest

import evoprot
from tests.cohorts import known_truth


def tables(count=60, seed=0):
    """RNA, which has all three markers; proteins, in another order; and a sample sheet."""
    X, y = known_truth("two classes", count, seed, features=24)
    sheet = y.rename("diagnosis").rename_axis("sample").reset_index()
    proteins = X.iloc[::-1, 12:].set_axis(X.columns[:12], axis=1)
    return X.iloc[:, :12].rename_axis("sample"), proteins.rename_axis("sample"), sheet


def test_tables_are_joined_by_id_and_those_who_lack_one_are_named():
    rna, proteins, sheet = tables()
    with pytest.warns(UserWarning, match=r"lack rna in 1 sample \('s0-0'\) and protein in 2"):
        data = evoprot.read({"rna": rna[1:], "protein": proteins[2:]}, samples=sheet)
    assert data.X.shape == (60, 24) and "'s0-58', 's0-59'" in str(data)
    assert not [part for part in data.set_aside if part.what == "sheet row"]
    assert data.X.loc["s0-7", ["rna:P1", "protein:P1"]].tolist() == [
        table.loc["s0-7", "P1"] for table in (rna, proteins)
    ]
    assert data.X.isna().sum().sum() == 36
    assert data.y.to_dict() == sheet.set_index("sample")["diagnosis"].to_dict()


def test_the_outcome_may_stand_in_one_table_and_is_a_feature_in_none():
    rna, proteins, _ = tables()
    glucose = pd.Series(np.arange(60) / 7, rna.index)
    data = evoprot.read({"protein": proteins, "rna": rna.assign(glucose=glucose)}, label="glucose")
    assert data.y.to_numpy() == pytest.approx(glucose[data.X.index].to_numpy())
    known = evoprot.Dataset(proteins.assign(glucose=glucose))
    data = evoprot.read({"rna": rna.assign(glucose=glucose), "protein": known}, label="glucose")
    assert data.X.shape == (60, 24)


def test_what_cannot_be_joined_is_refused():
    rna, proteins, sheet = tables()
    y = sheet.set_index("sample")["diagnosis"]
    for blocks, options, cause in [
        ({"rna": rna, "protein": proteins.rename(index="x{}".format)}, {}, "share no sample id"),
        ({"a": rna.assign(label=y), "b": rna.assign(label=y.to_numpy()[::-1])}, {}, "disagree"),
        ({"rna": rna, "protein": proteins}, {"label": "stage"}, "In the block 'rna'"),
        ({"rna": rna, "protein": "none.csv"}, {"samples": sheet}, "'protein': There is no file"),
        ({"r:na": rna}, {}, "a name without"),
        ({"rna": rna}, {"features": ["protein:P1"]}, r"search again .* 'protein:\*'"),
    ]:
        with pytest.raises(evoprot.InputError, match=cause):
            evoprot.read(blocks, **options)


def test_patterns_choose_features_unless_they_are_names():
    features = evoprot.Features.named(["a:[M+H]", "a:M", "b:x", "HLA-A*02", "HLA-A*0102"])
    assert features.find(["a:*"], "exclude") == (0, 1)
    assert features.find("?:[M+H]", "exclude") == (0,)
    assert features.find("HLA-A*02", "exclude") == (3,)
    with pytest.raises(evoprot.InputError, match=r"c:\*"):
        features.find("c:*", "exclude")


def test_each_block_is_judged_alone_and_a_model_needs_only_its_own():
    rna, proteins, sheet = tables(300)
    data = evoprot.read({"rna": rna, "protein": proteins}, samples=sheet)
    analysis = evoprot.analyse(data, cv=3, repeats=1, baselines=False)
    alone = evoprot.assess(search := evoprot.PanelSearch(exclude="protein:*"), data, cv=3)
    assert analysis.by_block.index.tolist() == ["rna", "protein", "all together"]
    assert analysis.by_block["estimate"]["rna"] == alone.headline.estimate
    assert analysis.by_block["estimate"]["protein"] < alone.headline.low

    rna, proteins, sheet = tables(40, 1)
    model, only = search.fit(data.X, data.y), evoprot.read({"rna": rna}, samples=sheet)
    with pytest.warns(UserWarning, match="lack protein"):
        some = evoprot.read({"rna": rna, "protein": proteins[:20]}, samples=sheet)
    calls = evoprot.call(model, only)
    assert calls["call"].notna().mean() > 0.9 and calls.equals(evoprot.call(model, some))
    with pytest.warns(UserWarning, match="lack rna"):
        some = evoprot.read({"rna": rna[3:], "protein": proteins}, samples=sheet)
    assert evoprot.call(model, some)["call"][rna.index[:3]].isna().all()


def test_blocks_are_compared_beside_a_covariate():
    rna, proteins, sheet = tables()
    sheet["sex"] = np.resize(["f", "m"], 60)
    data = evoprot.read({"rna": rna, "protein": proteins}, samples=sheet)
    search = evoprot.PanelSearch(covariates="sex", max_features=3)
    found = evoprot.analyse(data, search, cv=2, repeats=1, baselines=False).by_block
    assert found["features"].tolist() == [12, 12, 24]
