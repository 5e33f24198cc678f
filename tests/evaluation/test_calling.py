import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import evoprot
from tests.cohorts import amounts, quick
from tests.formats.test_version_1 import FOLDER, X

SPOILT = [
    (lambda row: row * np.nan, "all values are missing"),
    (lambda row: row * 0, "missing or zero"),
    (np.log2, "look like log2"),
    (np.log10, "look like log10"),
    (lambda row: row * 1000, "times higher"),
    (lambda row: row / 1000, "times lower"),
    (lambda row: -row, "are negative"),
]


def test_ordinary_samples_get_the_models_answer(model, new):
    calls = evoprot.call(model, new[0])
    assert calls["call"].tolist() == model.predict(new[0]).tolist()
    assert np.array_equal(calls[["p(case)", "p(control)"]], model.predict_proba(new[0]))
    assert calls["reason"].isna().all() and calls.index.equals(new[0].index)


@pytest.mark.parametrize("markers_alone", [False, True])
@pytest.mark.parametrize(("spoil", "reason"), SPOILT)
def test_a_spoilt_sample_gets_no_call_and_predict_names_it(
    model, new, spoil, reason, markers_alone
):
    X = new[0][model.markers_.index] if markers_alone else new[0]
    X.iloc[3] = spoil(X.iloc[3])
    calls = evoprot.call(model, X)
    assert np.flatnonzero(calls["call"].isna()).tolist() == [3]
    assert calls.iloc[3, 2:].isna().all()
    assert markers_alone or reason in calls["reason"].iloc[3]
    if not (markers_alone and "log" in reason):  # a few values do not make that plain
        with pytest.raises(evoprot.InputError, match="'s1-3'"):
            model.predict_proba(X)


@pytest.mark.parametrize(("kind", "refused"), [("dilute", 0.95), ("signed", 0.5)])
def test_logarithms_are_named_where_the_level_tells_little(kind, refused):
    rng = np.random.default_rng(0)
    X = np.exp(rng.normal(0, 0.7, (120, 100)) + rng.normal(3.5, 1.3, 100))
    if kind == "dilute":  # as urine is
        X *= rng.lognormal(0, 1, (120, 1))
    else:  # as after subtracting a background
        X = X / 5 + rng.normal(0, 3, X.shape)
    model = quick().fit(X[:80], np.arange(80) % 2)
    assert evoprot.call(model, X[80:])["call"].notna().all()
    with pytest.warns(UserWarning, match="log"):
        calls = evoprot.call(model, np.log2(np.where(X > 0, X, np.nan))[80:])
    assert calls["call"].isna().mean() >= refused


@pytest.mark.parametrize("gap", [np.nan, 0])
def test_a_sample_without_its_markers_gets_no_call(model, new, gap):
    new[0].iloc[0, model.panel_] = gap
    assert "missing" in evoprot.call(model, new[0])["reason"].iloc[0]


def test_a_gap_is_no_call_for_a_model_that_takes_none(new):
    model = quick(fitness="knn").fit(*amounts(40, 0))
    new[0].iloc[0, model.panel_[0]] = np.nan
    assert evoprot.call(model, new[0])["call"].isna().tolist() == [True] + [False] * 59


@pytest.mark.parametrize(("factor", "words"), [(50, "times higher"), (1.6, "is shifted")])
def test_a_cohort_on_another_scale_is_named(model, new, factor, words):
    with pytest.warns(UserWarning, match=words):
        evoprot.call(model, new[0] * factor)


def test_another_quantity_is_refused(new):
    X, y = amounts(40, 0)
    X.attrs["quantity"], new[0].attrs["quantity"] = "LFQ intensity", "Intensity"
    with pytest.raises(
        evoprot.InputError, match="trained on LFQ intensity, but these data are Int"
    ):
        evoprot.call(quick().fit(X, y), new[0])


def test_replicates_give_one_answer_from_those_that_worked(model, new):
    X = new[0][:5].mul([1, 1, 0, 0, 0], axis=0)
    calls = evoprot.call(model, X, groups=list("bbbaa"))
    assert calls.index.tolist() == ["b", "a"] and calls["samples"].tolist() == [2, 0]
    assert calls["p(case)"].iloc[0] == pytest.approx(model.predict_proba(X[:2])[:, 0].mean())
    assert calls["reason"].notna().tolist() == calls["call"].isna().tolist() == [False, True]


def test_a_spectrum_that_a_step_refuses_costs_no_other_its_call():
    data = evoprot.simulate(30, 600)
    model = make_pipeline(evoprot.Smooth(2), evoprot.Normalise(), quick()).fit(data.X, data.y)
    calls = evoprot.call(model, data.X[:3].mul([0, 1, np.nan], axis=0))
    assert calls["call"].isna().tolist() == [True, False, True]
    assert "blank" in calls["reason"].iloc[0] and "missing" in calls["reason"].iloc[2]


def test_assess_counts_no_calls():
    X, y = amounts(40, 0)
    X.iloc[7] *= 1000
    result = evoprot.assess(quick(), X, y, cv=4)
    assert result.no_calls["sample"].tolist() == ["s0-7"] and len(result.predictions) == 40
    assert "2.5% of the tests, on 's0-7'" in str(result)


def test_a_saved_model_keeps_its_doubts(model, new, tmp_path):
    evoprot.save(model, tmp_path / "model.json")
    X = new[0][:3].mul([1, 0, 1000], axis=0)
    pd.testing.assert_frame_equal(
        evoprot.call(evoprot.load(tmp_path / "model.json"), X), evoprot.call(model, X)
    )
    assert "s0-" not in (tmp_path / "model.json").read_text()


@pytest.mark.parametrize(("name", "refused"), [("linear", [1, 2, 3]), ("knn", [1, 2])])
def test_a_model_of_version_1_checks_what_it_can_and_predicts_as_before(name, refused):
    model, spoilt = evoprot.load(FOLDER / f"{name}.json"), X[:4].mul([1, 0, np.nan, 1000], axis=0)
    model = model[-1] if name == "linear" else model
    if name == "linear":
        spoilt = (
            evoprot.load(FOLDER / "linear.json")[:-1]
            .transform(X[:4])
            .mul([1, 0, np.nan, 1000], axis=0)
        )
    assert np.flatnonzero(evoprot.call(model, spoilt)["call"].isna()).tolist() == refused
    assert len(model.predict(spoilt.dropna())) == 3


def test_a_model_of_lfq_refuses_plain_intensities(tmp_path, new):
    X, y = new
    for quantity in ("LFQ intensity", "Intensity"):
        table = X.T.add_prefix(f"{quantity} ").rename_axis("Protein IDs")
        table.assign(**{"Majority protein IDs": table.index}).to_csv(
            tmp_path / f"{quantity}.txt", sep="\t"
        )
    lfq, plain = (evoprot.read(tmp_path / f"{one}.txt").X for one in ("LFQ intensity", "Intensity"))
    evoprot.save(quick().fit(lfq, y), tmp_path / "model.json")
    model = evoprot.load(tmp_path / "model.json")
    assert len(model.predict(lfq)) == len(X)
    with pytest.raises(evoprot.InputError, match="trained on lfq intensity, but these data are"):
        model.predict(plain)


@pytest.mark.parametrize(("counts", "other"), [("raw", "cpm"), ("cpm", "raw")])
def test_a_model_remembers_how_counts_were_scaled(new, counts, other):
    X, y = (new[0] * 100).round(), new[1]
    model = quick().fit(evoprot.read(X, counts=counts).X, y)
    assert model.predictor_.reading_options()["counts"] == counts
    with pytest.raises(evoprot.InputError, match=f"counts='{counts}'"):
        model.predict(evoprot.read(X, counts=other).X)


def test_one_marker_in_another_unit_is_named(model, new):
    with pytest.warns(UserWarning, match="'P0' is far larger"):
        evoprot.call(model, new[0].assign(P0=new[0]["P0"] * 1000))
    with pytest.warns(UserWarning, match="'P0' lie outside the training range"):
        evoprot.call(model, new[0].assign(P0=new[0]["P0"] * 8))
