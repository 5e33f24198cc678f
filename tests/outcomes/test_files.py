import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import evoprot
from evoprot.cli import main
from tests.outcomes.cohorts import cohort, search

QUICK = [
    "--generations",
    "8",
    "--population-size",
    "30",
    "--folds",
    "3",
    "--repeats",
    "1",
    "-j",
    "1",
]
ROLES = {"number": ["--label", "days"], "survival": ["--time", "t", "--event", "e"]}


def written(path, X, **columns):
    X.assign(**columns).rename_axis("sample").to_csv(path)
    return str(path)


def file_of(kind, path, seed=0):
    X, y = cohort(kind, seed=seed)
    if kind == "number":
        return written(path, X, days=y.round())
    return written(path, X, t=y["time"], e=y["event"].astype(int))


def evoprot_says(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_run_repeat_predict_and_validate(kind, tmp_path):
    first, second = (file_of(kind, tmp_path / f"{seed}.csv", seed) for seed in range(2))
    evoprot_says("run", first, *ROLES[kind], *QUICK, "-o", out := tmp_path / "out")
    figure = {"number": "Predicted against observed", "survival": "Kaplan-Meier"}[kind]
    assert figure in (out / "report.html").read_text()
    assert set(pd.read_csv(out / "panel.csv")["marker"]) >= {"g0", "g1", "g2"}

    evoprot_says("run", "--repeat", out / "run.json", "-j", 1, "-o", tmp_path / "again")
    assert (tmp_path / "again/metrics.csv").read_text() == (out / "metrics.csv").read_text()
    evoprot_says("predict", out, second, "-o", tmp_path / "new.csv")
    expected = evoprot.load(out / "model.json").predict(cohort(kind, seed=1)[0])
    assert pd.read_csv(tmp_path / "new.csv")["predicted"].to_numpy() == pytest.approx(expected)
    evoprot_says("validate", out, second, *ROLES[kind], "-o", tmp_path / "validation")
    assert figure in (tmp_path / "validation/report.html").read_text()


@pytest.mark.parametrize(
    ("title", "had", "had_not", "answer"),
    [
        ("e", 1, 0, None),
        ("e", "Yes", "no", None),
        ("e", True, False, None),
        ("alive", "Dead", "Alive", None),
        ("OS_STATUS", "1:DECEASED", "0:LIVING", None),
        ("event (1=dead)", 1, 0, None),
        ("status", 2, 1, "status=2"),
        ("censored", 0, 1, "censored=0"),
        ("alive", "no", "yes", "alive=no"),
    ],
)
def test_codings_of_the_event(tmp_path, title, had, had_not, answer):
    X, y = cohort("survival")
    columns = {"t": y["time"], title: np.where(y["event"], had, had_not)}
    path = written(tmp_path / "data.csv", X, **columns)
    if answer:
        with pytest.raises(evoprot.InputError, match="leaves open who had the event"):
            evoprot.read(path, time="t", event=title)
    data = evoprot.read(path, time="t", event=answer or title)
    assert data.y.to_numpy().tolist() == y.to_numpy().tolist()
    assert data.X.columns.tolist() == X.columns.tolist()


def test_samples_without_an_outcome_are_set_aside(tmp_path):
    X, y = cohort("survival")
    rows = np.arange(90)
    path = written(tmp_path / "data.csv", X, t=y["time"][rows != 0], e=y["event"][rows != 1])
    with pytest.warns(UserWarning, match="no value in"):
        assert evoprot.read(path, time="t", event="e").y.index.tolist() == X.index[2:].tolist()
    with pytest.raises(evoprot.InputError, match="needs both"):
        evoprot.read(path, time="t")


def test_a_grade_stays_classes_unless_the_user_says_otherwise(tmp_path):
    X, y = cohort("number")
    ages = y.round().astype(int)
    capped = ages.astype(object).mask(ages > 85, ">85")
    path = written(
        tmp_path / "data.csv", X, grade=pd.qcut(y, 3, labels=False), age=ages, capped=capped
    )

    def kind(label, **options):
        data = evoprot.read(path, label, ignore=[] if label == "capped" else "capped", **options)
        return evoprot.analyse(data, cv=2, repeats=1, baselines=False).assessment.outcome.kind

    assert [kind("grade"), kind("grade", outcome="number")] == ["classes", "number"]
    assert kind("age") == "number"
    with pytest.raises(evoprot.InputError, match="must hold numbers, but has '>85'"):
        kind("capped")


def test_a_study_file_takes_its_kind_of_search_from_the_data(kind, tmp_path):
    roles = {"number": 'label = "days"', "survival": 'time = "t"\nevent = "e"'}[kind]
    file_of(kind, tmp_path / "data.csv")
    (tmp_path / "study.toml").write_text(
        f'cv = 3\nrepeats = 1\n[data]\npath = "data.csv"\n{roles}\n[search]\npopulation_size = 10\n'
        '[grid]\nmax_features = [1, 3]\n[variants.floor]\nrecipe = "random"\npopulation_size = 10\n'
    )
    evoprot_says("compare", tmp_path / "study.toml", "-j", 1, "-o", tmp_path / "out")
    assert search(kind).outcome_type.error in pd.read_csv(tmp_path / "out/summary.csv")


def test_an_event_beside_a_time_is_not_taken_for_classes(tmp_path):
    X, y = cohort("survival")
    plain = written(tmp_path / "plain.csv", X, **y)
    assert evoprot.read(plain).y.to_numpy().tolist() == y.to_numpy().tolist()
    other = written(tmp_path / "other.csv", X, os_months=y["time"], status=y["event"] * 1)
    with pytest.raises(evoprot.InputError, match="may be the event of the time 'os_months'"):
        evoprot.read(other).require_labels()
    assert evoprot.read(other, "status").y.nunique() == 2
