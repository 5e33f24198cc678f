from pathlib import Path

import numpy as np
import pandas as pd

from tests.cohorts import STAGES, known_truth

QUICK = ("--folds", 2, "--repeats", 1, "-j", 1)
LONG = "<b>a marker with a name that goes on, and on, and on, and on</b> number"


def is_one_screen(output):
    return len(lines := output.splitlines()) <= 40 and max(map(len, lines)) <= 100


def test_a_screening_study_fits_one_screen_and_its_text_stays_text(cli):
    for name, seed in ("first.csv", 0), ("second.csv", 1):
        X, y = known_truth("two classes", 120, seed, features=12)
        site = [f"<i>hospital</i> {number % 20} of the county" for number in range(120)]
        X.add_prefix(LONG).assign(diagnosis=y, place=site).to_csv(name, index_label="id")
    options = ("--threshold", "specificity=0.8", "--min-features", 10, "--subgroup", "place")
    output = cli("run", "first.csv", "-o", "out", "--model", "plain", *options, *QUICK).stdout
    assert is_one_screen(output) and "too small to tell" in output
    assert "sensitivity at a locked specificity of 80% was" in " ".join(output.split())

    output = cli("validate", "out", "second.csv", "--subgroup", "place").stdout
    assert is_one_screen(output) and "odds ratio" in output
    assert len(pd.read_csv("evoprot-validation/effects.csv").dropna()) == 10
    for folder in ("out", "evoprot-validation"):
        page = Path(folder, "report.html").read_text("utf-8")
        assert "<b>a marker" not in page and "<i>hospital" not in page
        assert "&lt;i&gt;hospital" in page


def test_ordered_classes_in_two_tables_are_planned_for_run_and_repeated(cli, refusal):
    X, y = known_truth("ordered", 120, 0)
    X.iloc[:, :4].assign(grade=y).to_csv("a.csv", index_label="id")
    X.iloc[1:, 4:].to_csv("b.csv", index_label="id")
    data = ("a=a.csv", "b=b.csv", "--label", "grade")
    order = ("--order", ",".join(STAGES))
    assert "--order" in cli("run", *data, "--no-baselines", *QUICK).stdout
    first = cli("run", *data, *order, "--no-baselines", "-o", "first", *QUICK).stdout
    assert "a later class" in first and "By block" in first
    again = cli("run", "--repeat", "first", "-o", "again", "-j", 1).stdout
    assert again.splitlines()[:-1] == first.splitlines()[:-1] and again.count("The data lack") == 1
    assert "120 samples: " in cli("predict", "first", *data[:2]).stdout

    assert is_one_screen(cli("plan", *data, *order, "--width", 0.2, *QUICK).stdout)
    assert pd.read_csv("evoprot-plan/curve.csv")["subjects"].max() == 360
    assert np.isfinite(pd.read_csv("evoprot-plan/validation-size.csv")["subjects"]).all()
    assert "holds a run" in refusal("plan", *data, "-o", "first", "--overwrite")
    assert "NAME=FILE" in refusal("run", "a.csv", "b.csv", status=2)


def test_a_survival_marker_says_what_a_high_value_predicts(cli):
    X, y = known_truth("survival", 150, 0)
    X.join(y).to_csv("survival.csv", index_label="id")
    lines = cli("run", "survival.csv", "--no-baselines", *QUICK).stdout.splitlines()
    assert any(line.split()[:4] == ["P0", "an", "earlier", "event"] for line in lines)
    assert any(line.split()[:4] == ["P1", "a", "later", "event"] for line in lines)
