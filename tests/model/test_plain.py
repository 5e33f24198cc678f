import math
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evoprot
from tests.cohorts import SEARCHES, known_truth, search_for

FUNCTIONS = {"EXP": math.exp, "LOG": math.log, "MAX": max, "MIN": min}


def in_a_spreadsheet(formula, sample):
    """Work out each part of the formula in turn, with the sample's cells in place of the names."""
    cells = {}
    for name, _, text in (part.partition(" = ") for part in formula.split("; ")):
        for known in sorted(cells, key=len, reverse=True):
            text = text.replace(known, f"({cells[known]!r})")
        text = re.sub(r"\[(.*?)\]", lambda found: repr(sample[found[1]]), text)
        cells[name] = eval(text.replace(" = ", " == "), dict(FUNCTIONS))
    return cells


@pytest.mark.parametrize("kind", SEARCHES)
def test_the_formula_gives_what_the_model_calls(kind, tmp_path):
    X, y = known_truth(kind, 150, 0)
    rng = np.random.default_rng(0)
    X = X.assign(P1=np.log2(X["P1"]) - 5, P2=X["P2"].mask(X["P2"] < 20, 0))
    X = X.assign(age=rng.integers(30, 80, 150), sex=rng.choice(["f", "m"], 150))
    options = {"prevalence": 0.02} if kind == "two classes" else {}
    model = search_for(kind, model="plain", covariates=["age", "sex"], **options).fit(X, y)
    assert "\n" not in model.formula_ and "LOG(MAX([P0]" in model.formula_
    assert "* [P1]" in model.formula_  # which is signed

    calls = evoprot.call(model, X[:20]).dropna(subset="call")
    typed = pd.DataFrame(
        [in_a_spreadsheet(model.formula_, row) for row in X.loc[calls.index].to_dict("records")]
    ).rename(columns={"prediction": "call", "risk": "call"})
    shared = typed.columns.intersection(calls.columns)
    assert len(calls) > 15 and len(shared) >= calls.shape[1] - 3
    assert typed[shared].to_numpy() == pytest.approx(calls[shared].to_numpy(float), abs=2e-5)

    evoprot.save(model, tmp_path / "model.json")
    for again in evoprot.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert again.formula_ == model.formula_
        assert (again.predict(X) == model.predict(X)).all()


def test_it_is_a_logistic_regression_on_the_logarithms():
    X, y = known_truth("two classes", 120, 1)
    model = search_for("two classes", model="plain").fit(X, y)
    logs = np.log2(X.iloc[:, :3])
    theirs = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", tol=1e-9))
    assert model.predict_proba(X) == pytest.approx(
        theirs.fit(logs, y).predict_proba(logs), abs=1e-3
    )
    assert model.markers_["direction"].tolist() == [
        f"high favours {c}" for c in ("case", "control", "case")
    ]


def test_neither_units_nor_the_names_of_classes_matter():
    X, y = known_truth("three classes", 90, 2)
    first = search_for("three classes", model="plain").fit(X, y).predict_proba(X)
    renamed = y.replace({"healthy": "c", "a": "a control"})
    second = search_for("three classes", model="plain").fit(X * 1e-9, renamed)
    assert second.predict_proba(X * 1e-9) == pytest.approx(first, abs=1e-3)


def test_separated_classes_gaps_and_a_constant_marker_give_a_finite_model():
    X, _ = known_truth("two classes", 10, 3)
    y = X["P0"] > X["P0"].median()
    X = X.assign(P1=X["P1"].mask(np.arange(10) % 3 == 0), P2=7.3)
    model = search_for("two classes", model="plain").fit(X, y)
    assert (model.predict(X) == y).mean() >= 0.9 and model.predict_proba(X).max() < 0.999
    assert model.markers_.loc["P2", "weight"] == 0


def test_what_only_batches_differ_by_gets_no_weight():
    rng = np.random.default_rng(0)
    X, _ = known_truth("two classes", 600, 4)
    y = rng.random(600) < np.where(batches := np.arange(600) % 2, 0.8, 0.2)
    X["P0"] *= 8.0**batches
    weights = [
        search_for("two classes", model="plain").fit(X, y, batches=given).markers_["weight"]["P0"]
        for given in (None, batches)
    ]
    assert weights[0] > 0.5 and abs(weights[1]) < 0.2


def test_its_assay_sheet_is_short_and_holds_the_formula():
    X, y = known_truth("two classes", 100, 5)
    model = search_for("two classes", model="plain", threshold={"specificity": 0.9}).fit(X, y)
    sheet = evoprot.assay_sheet(model).set_index("item")
    assert len(sheet) <= 12 and sheet.loc["formula", "value"] == model.formula_
    example = sheet.loc["marker"].set_index("marker")["if missing"].to_dict()
    (chance,) = in_a_spreadsheet(model.formula_, example).values()
    assert chance == pytest.approx(sheet.loc["example result", "value"].iloc[0], abs=1e-5)


def test_other_models_have_no_formula_and_other_names_are_refused():
    X, y = known_truth("two classes", 40, 6)
    assert search_for("two classes").fit(X, y).formula_ is None
    with pytest.raises(evoprot.InputError, match='model is "plain"'):
        search_for("two classes", model="logistic").fit(X, y)


def test_the_formula_keeps_limits_of_detection_and_a_recalibrated_model_has_none():
    X, y = known_truth("two classes", 100, 7)
    cells = X.round(2).astype(str).mask(X < 16, "<16").mask(X > 90, ">90").assign(label=y)
    data = evoprot.read(cells.rename_axis("sample"))
    model = search_for("two classes", model="plain").fit(data.X, data.y)
    typed = [in_a_spreadsheet(model.formula_, row)["p(case)"] for row in X.to_dict("records")]
    assert "MIN([P0], 90)" in model.formula_
    assert typed == pytest.approx(model.predict_proba(X)[:, 0], abs=1e-5)
    assert evoprot.recalibrate(model, 2 * X, y).formula_ is None


def test_signed_values_and_codes_enter_as_they_are_and_amounts_do_not():
    X, y = known_truth("two classes", 200, 8)
    X = X.assign(P0=np.log2(X["P0"]) - 5, P1=1.0 * (X["P1"] > 32), P2=X["P2"] / X["P2"].max() * 39)
    model = search_for("two classes", model="plain").fit(X, y)
    assert re.findall(r"LOG\(MAX\(\[(\w+)", model.formula_) == ["P2"]
    given = X.iloc[:, :3].assign(P2=np.log2(X["P2"]))
    theirs = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", tol=1e-9))
    expected = theirs.fit(given, y).predict_proba(given)
    assert model.predict_proba(X) == pytest.approx(expected, abs=1e-3)
