import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.discrete.conditional_models import ConditionalLogit

import evoprot
from evoprot.report.validation import effect_table
from tests.cohorts import SEARCHES, known_truth, search_for


@pytest.fixture(scope="module")
def models():
    return {kind: search_for(kind).fit(*known_truth(kind, 80, 0)) for kind in SEARCHES}


def by_statsmodels(kind, logs, y, **options):
    """Markers (by contrast) x the slope and its bounds."""
    logs, count = np.asarray(logs), logs.shape[1]
    design = sm.add_constant(logs, prepend=False)
    if kind == "three classes":
        fit = sm.MNLogit(y.map({"healthy": 0, "a": 1, "b": 2}).to_numpy(), design).fit(disp=0)
        found = np.concatenate([fit.params[..., None], fit.conf_int().transpose(1, 0, 2)], axis=2)
        return found[:count].reshape(-1, 3)
    if kind == "ordered":  # Each subject chooses one of four classes.
        steps, rows = np.tile(np.arange(4), len(y)), np.arange(len(y)).repeat(4)
        terms = np.c_[logs[rows] * steps[:, None], np.eye(4)[steps, 1:]]
        model = ConditionalLogit(1 * (y.cat.codes.to_numpy()[rows] == steps), terms, groups=rows)
        fit = model.fit(disp=0, method="newton")
    elif kind == "survival":
        fit = sm.PHReg(y["time"].to_numpy(), logs, y["event"].to_numpy(), ties="efron").fit()
    elif kind == "number":
        fit = sm.OLS(y.to_numpy(), design).fit(**options)
    else:
        fit = sm.Logit((y == "case").to_numpy(float), design).fit(disp=0, **options)
    return np.c_[fit.params, fit.conf_int()][:count]


def slopes(effects, first=0):
    found = effects.iloc[:, first : first + 3].to_numpy()
    return np.log(found) if "ratio" in effects else found


@pytest.mark.parametrize("kind", SEARCHES)
def test_effects_are_those_of_statsmodels(kind, models):
    X, y = known_truth(kind, 100, 1)
    if kind == "survival":
        y["time"] = np.ceil(y["time"] / 4)  # Most times are tied.
    effects, logs = evoprot.validate(models[kind], X, y).effects, np.log2(X.iloc[:, :3])
    assert slopes(effects) == pytest.approx(by_statsmodels(kind, logs, y), abs=1e-5)
    alone = slopes(effects.loc[["P1"]], 3)
    assert alone == pytest.approx(by_statsmodels(kind, logs[["P1"]], y), abs=1e-5)
    if kind == "survival":
        cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis(ties="efron")
        cox.fit(logs, y.to_records(index=False))
        assert slopes(effects)[:, 0] == pytest.approx(cox.coef_, abs=1e-5)


@pytest.mark.parametrize("kind", ["two classes", "number", "survival"])
def test_replicates_do_not_narrow_the_intervals(kind, models):
    X, y = known_truth(kind, 300, 2)
    rows, rng = np.arange(300).repeat(3), np.random.default_rng(0)
    thrice = X.iloc[rows].reset_index(drop=True) * rng.uniform(0.99, 1.01, (900, 8))
    once = slopes(evoprot.validate(models[kind], X, y).effects)
    again = evoprot.validate(models[kind], thrice, y.iloc[rows].reset_index(drop=True), rows)
    assert np.ptp(slopes(again.effects), axis=1) == pytest.approx(np.ptp(once, axis=1), rel=0.2)


def test_training_samples_give_no_effects_and_batches_and_gaps_are_allowed_for(models):
    kind = "two classes"
    (old, y_old), (X, y) = known_truth(kind, 80, 0), known_truth(kind, 200, 3)
    sites = np.arange(280) % 2
    X.iloc[:10, 2] = np.nan
    both = evoprot.validate(models[kind], pd.concat([X, old]), pd.concat([y, y_old]), None, sites)
    logs = np.log2(X.iloc[:, :3]).assign(site=sites[:200])[10:]
    assert slopes(both.effects) == pytest.approx(by_statsmodels(kind, logs, y[10:])[:3], abs=1e-5)
    assert (both.effects["subjects"] == 190).all()
    with pytest.raises(evoprot.InputError, match="were in training"):
        evoprot.validate(models[kind], old, y_old)


def test_what_the_data_do_not_determine_is_unknown_and_said(models, tmp_path):
    X, y = known_truth("two classes", 40, 4)
    result = evoprot.validate(models["two classes"], X.assign(P2=32.0), y)
    assert result.effects["ratio"].isna().tolist() == [False, False, True]
    assert "1 of 3 markers have no odds ratio" in str(result)

    separated = np.where(X["P0"] > X["P0"].median(), "case", "control")
    result = evoprot.validate(models["two classes"], X, separated)
    assert result.effects["ratio"].isna().all()
    assert result.effects["alone"].isna().tolist() == [True, False, False]
    evoprot.write_validation_report(tmp_path / "report.html", result)
    assert "Odds ratio alone" in (tmp_path / "report.html").read_text("utf-8")
    assert "tend to lie too far" in str(evoprot.validate(models["two classes"], X, y))


@pytest.mark.parametrize("model", [None, "plain"])
def test_signed_values_get_a_step_that_reads(model):
    def moved(X):
        logs = np.log2(X)
        return X.assign(P0=logs["P0"] - 5, P1=(logs["P1"] - 5) * 1e3, P2=(logs["P2"] - 5) / 100)

    (X, y), (new, new_y) = (known_truth("two classes", 150, seed) for seed in (0, 1))
    search = search_for("two classes", model=model).fit(moved(X), y)
    effects = evoprot.validate(search, moved(new), new_y).effects
    assert effects["per"].tolist() == ["unit", "1,000 units", "0.01 units"]
    expected = by_statsmodels("two classes", np.log2(new.iloc[:, :3]), new_y)
    assert slopes(effects) == pytest.approx(expected, abs=1e-5)


def test_a_class_may_be_called_graft_versus_host():
    names = {"a": "graft versus host", "b": "relapse"}
    (X, y), (new, new_y) = (known_truth("three classes", 90, seed) for seed in (0, 1))
    search = search_for("three classes").fit(X, y.replace(names))
    table = effect_table(evoprot.validate(search, new, new_y.replace(names)))
    assert table["versus healthy"].tolist() == [*names.values()] * 3


def test_other_names_for_cases_and_controls_point_to_the_option(models):
    X, y = known_truth("two classes", 40, 1)
    with pytest.raises(evoprot.InputError, match="--control"):
        evoprot.validate(models["two classes"], X, y.replace({"case": "Lung"}))
