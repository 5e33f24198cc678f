import re

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import evoprot
from tests.cohorts import analysed, dataset, table


def mirrored(rng, count=200, own=0.0):
    """The outcome follows sex, as ten features do. The last feature has an effect of its `own`."""
    sex = rng.random(count) < 0.5
    y = rng.random(count) < np.where(sex, 0.85, 0.15)
    X = rng.normal(size=(count, 40))
    X[:, :10] += 2 * sex[:, None]
    X[:, -1] += own * y
    return X, y, np.where(sex, "M", "F")


def test_an_effect_of_sex_alone_is_said_to_be_none_given_sex(rng):
    X, y, sex = mirrored(rng)
    analysis = analysed(dataset(X, y, q7=sex, shoe=rng.integers(36, 46, 200)))
    estimate, low, _ = analysis.assessment.adjusted.loc["q7"]
    assert analysis.assessment.headline.estimate > 0.7 and abs(estimate - 0.5) < 0.08 and low < 0.5
    assert analysis.answer.startswith("Among samples alike in 'q7'")
    assert analysis.figure == (estimate, "held out, among samples alike in 'q7'")
    assert analysis.audit[0].figures["annotations"] == ["q7"]


@pytest.mark.parametrize(
    ("name", "leads"), [("Regression Score", False), ("test_result", False), ("RIN score", True)]
)
def test_the_result_of_another_test_follows_the_answer(name, leads, rng):
    X, y, sex = mirrored(rng)
    analysis = analysed(dataset(X, y, **{name: sex}))
    assert f"Among samples alike in {name!r}" in analysis.answer
    assert analysis.answer.startswith("Among" if leads else "On samples")
    assert (analysis.figure == (analysis.assessment.headline.estimate, "held out")) != leads


def test_a_true_marker_survives_the_adjustment(rng):
    X, y, sex = mirrored(rng, own=3)
    assert analysed(dataset(X, y, q7=sex)).assessment.adjusted.loc["q7", "low"] > 0.7


def test_drift_that_goes_with_the_class_leads_the_answer(rng):
    order = rng.permutation(80)
    X = rng.normal(size=(80, 60)) + np.outer(order / 25, rng.normal(size=60))
    days = np.datetime64("2021-03-01") + order // 10
    analysis = analysed(dataset(X, order >= 40, k=order, w=days))
    assert re.match(
        "No test on these data can tell the outcome from '[kw]', '[kw]'", analysis.answer
    )


def test_an_outcome_among_the_features_stops_the_run_until_it_is_settled(rng):
    y = np.arange(80) % 2
    X = table(rng.normal(0, 0.3, (80, 70)), zz=rng.gamma(3, np.where(y, 1, 3)))
    with pytest.raises(evoprot.InputError, match=r"'zz' is on another scale.*--ignore"):
        analysed(dataset(X, y))
    assert "zz" not in analysed(dataset(X, y), search={"exclude": "zz"}).predictor.markers


def test_markers_that_were_given_are_not_said_to_be_tested(rng):
    data = dataset(rng.normal(size=(40, 2000)), np.arange(40) % 2)
    luckiest = data.X.corrwith(data.y == "case").abs().nlargest(5).index.tolist()
    analysis = analysed(data, search={"include": luckiest})
    assert analysis.assessment.beats_chance and not analysis.unaided.beats_chance
    assert analysis.answer.startswith("Without the markers that were given")
    assert "no clear evidence" in analysis.answer
    assert analysis.figure[0] == analysis.unaided.headline.estimate


def test_a_positive_class_that_the_names_leave_open_is_said_to_be_taken(rng):
    X, y = rng.normal(size=(30, 5)), ["HD", "CRC"] * 15
    search = evoprot.PanelSearch(population_size=6, stop={"name": "generations", "limit": 1})
    result = evoprot.assess(search, X, y, cv=2)
    assert result.positive == "CRC" and "'CRC' was taken" in result.notes[0]
    assert not evoprot.assess(search, X, y, cv=2, positive="HD").notes
    with pytest.raises(evoprot.InputError, match="--positive"):
        search.set_params(threshold={"specificity": 0.8}).fit(X, y)


def test_a_search_with_covariates_finds_what_adds_to_them(rng, tmp_path):
    X, y, sex = mirrored(rng, own=1.5)
    age = np.where(np.arange(200) % 9, rng.integers(30, 80, 200).astype(str), "n/a")
    data = dataset(X, y, sex=sex, age=age)
    analysis = analysed(data, search={"covariates": ["sex", "age"], "max_features": 1})
    assert analysis.predictor.markers == ["P39"] and analysis.assessment.adjusted.empty
    found = analysis.assessment.added_value["estimate"]
    assert found["added value"] == pytest.approx(found["both"] - found["covariates alone"])
    assert found["both"] > found["panel alone"] - 0.02 and found["covariates alone"] > 0.75

    evoprot.write_results(tmp_path, analysis)
    page = " ".join((tmp_path / "report.html").read_text().split())
    assert "1 marker and 2 covariates for" in page
    assert "40 candidate features" in page and "also has the covariates" in page
    model, new = evoprot.load(tmp_path / "model.json"), data.X.assign(sex=sex, age=age)
    assert np.allclose(model.predict_proba(new), analysis.model.predict_proba(new))
    assert (
        evoprot.validate(model, dataset(*mirrored(rng, own=1.5)[:2], sex=sex, age=age)).n_samples
        == 200
    )
    new.loc[0, "sex"] = "unsure"
    assert evoprot.call(model, new)["reason"].dropna().tolist() == [
        "its sex 'unsure' is unlike any in training"
    ]
    with pytest.raises(evoprot.InputError, match="lack the covariate 'sex'"):
        model.predict(data.X)


def test_features_that_only_mirror_a_covariate_add_nothing(rng):
    X, y, sex = mirrored(rng)
    result = analysed(dataset(X, y, sex=sex), search={"covariates": "sex"}).assessment
    assert (
        result.added_value.loc["added value", "low"]
        < 0
        < result.added_value.loc["added value", "high"]
    )


def test_a_text_covariate_passes_through_the_preparation_of_spectra(rng):
    data = evoprot.simulate(30, 3000)
    X = data.X.assign(sex=rng.choice(["f", "m"], 30))
    search = evoprot.PanelSearch(covariates=["sex"], population_size=20)
    model = make_pipeline(*evoprot.preparation_steps(data.mz), search).fit(X, data.y)
    assert model.score(X, data.y) > 0.8 and "sex" not in search.markers_.index


def test_a_declared_batch_keeps_its_markers_out_of_the_panel(rng):
    y = np.arange(120) % 2
    batches = np.where(rng.random(120) < 0.8, y, 1 - y)
    X = rng.normal(size=(120, 1000))
    X[:, :20] += 2 * batches[:, None]
    X[:, -2:] += 0.9 * y[:, None]
    search = evoprot.PanelSearch()
    assert search.fit(X, y).panel_.min() < 20 <= search.fit(X, y, batches=batches).panel_.min()

    def of_the_batch(given):
        panels = analysed(dataset(X, y, given)).assessment.panels
        return sum(int(name[1:]) < 20 for panel in panels for name in panel)

    assert 2 * of_the_batch(pd.Series(batches)) < of_the_batch(None)


def test_pairs_are_searched_and_judged_by_their_differences(rng):
    subjects, y = np.arange(30).repeat(2), np.arange(60) % 2
    X = 4 * rng.normal(size=(30, 100))[subjects] + rng.normal(size=(60, 100))
    X[:, :2] += 2.5 * y[:, None]
    result = evoprot.assess(evoprot.PanelSearch(max_features=2), X, y, subjects, cv=3)
    assert result.within_subjects.estimate > 0.85 > result.headline.estimate
    assert all(set(panel) <= {"x0", "x1"} for panel in result.panels)


def test_each_markers_variation_in_the_pooled_qcs_is_reported(rng, tmp_path):
    y = np.arange(40) % 2
    data = dataset(np.exp(rng.normal(size=(40, 30)) + 3 * np.outer(y, np.arange(30) == 4)), y)
    data.qc = table(np.outer([9.0, 10.0, 11.0], np.ones(30)))
    evoprot.write_results(tmp_path, analysed(data))
    assert pd.read_csv(tmp_path / "panel.csv", index_col=0).loc["P4", "qc_cv"] == pytest.approx(0.1)
    assert "CV in QCs" in (tmp_path / "report.html").read_text()


def test_the_added_value_does_not_depend_on_a_cutoff(rng):
    X, y, sex = mirrored(rng, 80, own=1.5)
    data, search = dataset(X, y, sex=sex), {"covariates": "sex", "stop__limit": 2}
    plain, locked = (
        analysed(data, search=search | {"threshold": one}, cv=2).assessment.added_value
        for one in (None, {"specificity": 0.9})
    )
    pd.testing.assert_frame_equal(plain, locked)


@pytest.mark.parametrize("age", [-999, 999, 55 * 365])
def test_a_covariate_in_another_unit_gets_no_call(rng, age):
    X = table(rng.normal(size=(40, 30)), age=rng.integers(30, 80, 40))
    model = evoprot.PanelSearch(covariates="age", population_size=9).fit(X, np.arange(40) % 2)
    reasons = evoprot.call(model, X[:2].assign(age=[95, age]))["reason"]
    assert reasons.dropna().tolist() == [f"its age '{age}' is unlike any in training"]


def test_the_outcome_is_no_covariate(rng):
    data = dataset(rng.normal(size=(40, 30)), np.arange(40) % 2, dx=np.arange(40) % 2)
    data.y.name = "dx"
    with pytest.raises(evoprot.InputError, match="'dx' is the outcome"):
        evoprot.assess(evoprot.PanelSearch(covariates="dx"), data)


@pytest.mark.parametrize("stages", [("none", "II"), (0, 2)])
@pytest.mark.parametrize("in_sheet", [False, True])
def test_an_ignored_column_plays_no_part(rng, tmp_path, stages, in_sheet):
    y = np.arange(40) % 2
    X = table(rng.normal(size=(40, 20)) + y[:, None], id=[f"s{row}" for row in range(40)])
    known = X[["id"]].assign(label=np.where(y, "case", "control"), stage=np.take(stages, y))
    known.to_csv(tmp_path / "sheet.csv", index=False)
    (X if in_sheet else known.merge(X)).to_csv(tmp_path / "data.csv", index=False)
    sheet = tmp_path / "sheet.csv" if in_sheet else None
    analysis = analysed(evoprot.read(tmp_path / "data.csv", "label", samples=sheet, ignore="stage"))
    assert analysis.answer.startswith("On samples that it had never seen")
    assert analysis.assessment.adjusted.empty and "stage" not in str(analysis.audit)
