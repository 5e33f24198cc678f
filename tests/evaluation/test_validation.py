import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics

import evoprot
from tests.cohorts import amounts, quick


def test_the_metrics_are_those_of_the_locked_predictions(model, new):
    X, y = new
    result = evoprot.validate(model, X.assign(note="text"), y.str.upper())
    assert result.summary.index.equals(evoprot.assess(quick(), X, y, cv=2).summary.index)
    assert result.headline.estimate == pytest.approx(
        metrics.balanced_accuracy_score(y, model.predict(X))
    )
    area = metrics.roc_auc_score(y == "case", model.predict_proba(X)[:, 0])
    assert result.summary.loc["auc", "estimate"] == pytest.approx(area)
    interval = binomtest(int((model.predict(X) == y).sum()), 60).proportion_ci(method="wilson")
    assert result.summary.loc["accuracy"].iloc[1:].tolist() == pytest.approx(interval, abs=1e-6)
    assert not result.notes and result.markers.loc[["P0", "P1"], "same_direction"].all()


def test_replicates_narrow_no_interval(model, new):
    X, y = new
    twice = pd.concat([X, (X * 1.0001).add_suffix(" again", axis=0)])
    result = evoprot.validate(model, twice, np.tile(y, 2), np.tile(X.index, 2))
    assert np.allclose(result.summary.iloc[:4], evoprot.validate(model, X, y).summary.iloc[:4])


def test_training_samples_are_noticed_under_other_ids_and_left_out(model, new):
    old = amounts(80, 0)
    X = pd.concat([old[0][:6].map(lambda value: float(f"{value:.7g}")), new[0]], ignore_index=True)
    result = evoprot.validate(model, X, [*old[1][:6], *new[1]])
    assert (result.seen, result.n_subjects) == (list(range(6)), 60)
    with pytest.raises(evoprot.InputError, match="were in training"):
        evoprot.validate(model, *old)


def test_each_site_has_its_result_and_a_reversed_marker_shows(model, new):
    X, y = new
    X["P0"] = X["P0"].median() ** 2 / X["P0"]
    sites = np.where((y == "control") & (np.arange(60) < 20), "only controls", "mixed")
    result = evoprot.validate(model, X, y, batches=sites)
    assert result.by_batch["subjects"].to_dict() == {"only controls": 10, "mixed": 50}
    assert result.by_batch["balanced_accuracy"].isna().tolist() == [True, False]
    assert result.markers.loc[["P0", "P1"], "same_direction"].tolist() == [False, True]


def test_a_class_that_the_model_lacks_is_named(model, new):
    with pytest.raises(evoprot.InputError, match=r"'cases'\. Did you mean 'case'"):
        evoprot.validate(model, new[0], new[1].replace("case", "cases"))


@pytest.mark.parametrize("controls_alone", [False, True])
def test_recalibration_undoes_a_laboratorys_factors(model, controls_alone, tmp_path):
    factors = np.geomspace(20, 0.05, 60)
    (reference, labels), (X, y) = amounts(120, 2), amounts(200, 3)
    shifted = evoprot.validate(model, X * factors, y)
    assert "unlike the training data" in shifted.notes[0]
    assert shifted.markers.loc["P0", "fold_shift"] == pytest.approx(20, rel=0.2)

    given = (reference[::2] * factors, labels[::2]) if controls_alone else (reference * factors,)
    evoprot.save(evoprot.recalibrate(model, *given), tmp_path / "model.json")
    anchored = evoprot.load(tmp_path / "model.json")
    assert (evoprot.call(anchored, X * factors)["call"] == model.predict(X)).mean() > 0.9
    (note,) = evoprot.validate(anchored, X * factors, y).notes
    assert "recalibrated" in note and model.predictor_.anchors is None


def test_the_second_chemotherapy_cohort_is_shifted_until_recalibrated(real_data):
    first, second = (
        evoprot.read(real_data / f"studies/chemotherapy/{name}.csv", "Chemotherapy response")
        for name in ("discovery", "validation")
    )
    lipids = first.X.filter(regex=r"^M\d").columns
    model = evoprot.PanelSearch().fit(first.X[lipids], first.y)
    assert "training data" in evoprot.validate(model, second).notes[0]
    shares = [
        (one.predict(data.X) == model.classes_[1]).mean()
        for one, data in [(model, first), (evoprot.recalibrate(model, second), second)]
    ]
    assert shares[1] == pytest.approx(shares[0], abs=0.12)


def test_given_splits_count_only_the_subjects_that_they_hold_out(new):
    result = evoprot.assess(quick(), *new, cv=[(range(40), range(40, 60))])
    assert (result.n_subjects, result.n_samples) == (20, 20)


@pytest.mark.parametrize("names", [("case", "control"), ("tumour", "normal")])
@pytest.mark.parametrize("binary", [False, True])
def test_a_marker_that_is_higher_in_cases_has_a_positive_effect(names, binary):
    def cohort(seed):
        X, y = amounts(80, seed)
        X["P1"] = 1 / X["P1"]
        X = 1.0 * (X.quantile(0.8) < X) if binary else X
        return X, y.map(dict(zip(("case", "control"), names, strict=True)))

    model = quick(include=["P0", "P1"], positive=names[0]).fit(*cohort(0))
    markers = evoprot.validate(model, *cohort(1)).markers.loc[["P0", "P1"]]
    signs = np.sign(markers[["effect_in_training", "effect_here"]])
    assert signs.to_numpy().tolist() == [[1, 1], [-1, -1]]
    assert set(markers["contrast"]) == {" - ".join(names)}


def test_replicates_are_found_among_the_markers_alone(model, new):
    X = new[0][model.markers_.index].set_axis([f"K{row}" for row in range(60)])
    runs = pd.concat([(X * 1.01**run).add_suffix(f"_rep{run}", axis=0) for run in range(3)])
    assert evoprot.validate(model, runs, np.tile(new[1], 3)).n_subjects == 60


def test_values_at_a_limit_of_detection_make_no_sample_a_training_one():
    y = np.arange(240) % 2
    cycles = np.random.default_rng(0).normal(34, 3, (240, 12)) - 2 * y[:, None]
    cycles[::10, :4] = 35
    X = pd.DataFrame(cycles.clip(max=35)).add_prefix("gene")
    model = evoprot.PanelSearch(max_features=2, random_state=0).fit(X[:120], y[:120])
    assert list(evoprot.validate(model, X[100:], y[100:]).seen) == list(range(100, 120))
