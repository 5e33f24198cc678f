from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evoprot
from tests.cohorts import amounts

QUICK = ("--generations", 5, "--population-size", 40, "--folds", 2, "--repeats", 1, "-j", 1, "-v")


def write(name, X, y):
    X.assign(diagnosis=y).to_csv(name, index_label="id")


def by_the_sheet(sheet, sample):
    """As a technician would, with nothing but the sheet."""
    rows = {
        item: part.astype({"value": float})
        for item, part in sheet.groupby("item")
        if item != "instruction"
    }
    sums = rows["intercept"].set_index("class")["value"]
    for marker, weights in rows["weight"].groupby("marker"):
        line, missing = (
            rows[item].groupby("marker").get_group(marker)
            for item in ("transformation", "score if missing")
        )
        score = np.interp(sample[marker], line["measured"], line["value"])
        score = missing["value"].item() if np.isnan(sample[marker]) else score
        sums = sums + score * weights.set_index("class")["value"]
    return np.exp(sums) / np.exp(sums).sum()


def test_from_a_run_to_a_laboratory(cli, refusal):
    X, y = amounts(40, 1)
    write("first.csv", *amounts(60, 0))
    write("second.csv", X, y)
    locking = ("--threshold", "specificity=0.9", "--prevalence", 0.05, "--min-features", 3)
    assert "PPV at 5%" in cli("run", "first.csv", "-o", "out", *QUICK, *locking).stdout
    assert "Decision curve" in Path("out/report.html").read_text()
    assert len(pd.read_csv("out/predictions.csv")) == 60
    assert "npv" in pd.read_csv("out/metrics.csv")["metric"].tolist()

    sheet, model = pd.read_csv("out/assay.csv"), evoprot.load("out/model.json")
    X.loc["s1-0", model[-1].markers_.index[0]] = np.nan
    chances = X.apply(lambda sample: by_the_sheet(sheet, sample), axis=1)
    calls = evoprot.call(model, X)
    is_called = calls["call"].notna()
    assert is_called.mean() > 0.9
    assert np.allclose(chances["case"][is_called], calls["p(case)"][is_called], atol=1e-3)
    (cut_off,) = sheet.query("item == 'cut-off'")["value"].astype(float)
    assert ((chances["case"] > cut_off) == (model.predict(X) == "case")).all()
    said = f"if its p > {cut_off:.4g}, which was set for a specificity of 90%"
    assert said in cli("predict", "out", "second.csv").stdout
    page = " ".join(Path("out/report.html").read_text().split()).replace("&gt;", ">")
    assert said in page and "highest probability" not in page
    example = by_the_sheet(sheet, sheet.query("item == 'example'").set_index("marker")["measured"])
    shown = sheet.query("item == 'example result'")["value"].astype(float)
    assert example.tolist() == pytest.approx(shown.tolist(), abs=1e-3)

    assert "On 40 new subjects" in cli("validate", "out", "second.csv").stdout
    assert "Calibration" in Path("evoprot-validation/report.html").read_text()
    assert "holds a run" in refusal("validate", "out", "second.csv", "-o", "out", "--overwrite")

    write("far.csv", X * 100, y)
    assert "40 without a call" in cli("predict", "out", "far.csv").stdout
    cli("recalibrate", "out", "far.csv", "-o", "ours.json")
    printed = cli("predict", "ours.json", "far.csv").stdout
    assert "without a call" not in printed and "Recalibrated: on 40" in printed
    assert "recalibrated" in cli("validate", "ours.json", "far.csv").stdout

    X.assign(patient=np.arange(40) % 20).to_csv("replicates.csv", index_label="id")
    assert "20 subjects:" in cli("predict", "out", "replicates.csv").stdout
    assert "40 samples:" in cli("predict", "out", "replicates.csv", "--each-sample").stdout
