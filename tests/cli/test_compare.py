from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

STUDY = """
cv = 3
evaluations = 100
[data]
path = "table.csv"
[search]
population_size = 20
[grid]
selection = ["rank", "roulette"]
"""


@pytest.fixture
def study(table):
    (path := table.with_name("study.toml")).write_text(STUDY)
    return path


def test_a_study_prints_its_verdict_writes_its_results_and_resumes(cli, study):
    output = cli("compare", study, "--store", "trials", "-j", 1).stdout
    assert "Prediction: The evidence names no winner." in output
    assert pd.read_csv("evoprot-study/summary.csv")["variant"].tolist() == ["rank", "roulette"]
    assert len(pd.read_csv("evoprot-study/trials.csv")) == 6
    assert "No clear winner" in Path("evoprot-study/report.html").read_text("utf-8")

    assert pd.read_csv("evoprot-study/runs.csv").groupby(["variant", "split"]).ngroups == 6
    assert Path("evoprot-study/tables.tex").read_text("utf-8").count(r"\begin{tabular}") == 2
    assert len(ZipFile("evoprot-study/iohanalyzer.zip").namelist()) == 4

    Path("table.csv").rename("moved.csv")
    output = cli("compare", study, "moved.csv", "--store", "trials", "-j", 1).stdout
    assert "6 of them from the store" in output


def test_a_finished_study_is_written_again_without_its_data(cli, study):
    cli("compare", study, "--out", "first", "-j", 1)
    Path("table.csv").unlink()
    assert "names no winner" in cli("compare", "first/study.json", "--out", "second").stdout
    cli("compare", "second", "--out", "third")
    for name in ("study.json", "trials.csv", "fronts.csv", "tables.tex", "report.html"):
        assert Path("first", name).read_bytes() == Path("third", name).read_bytes()


def test_a_study_in_which_nothing_works_is_an_error(refusal, study):
    study.write_text("seeds = 3" + STUDY.replace("population_size = 20", 'include = ["APOF"]'))
    assert "APOF" in refusal("compare", study, "-j", 1)
    assert not Path("evoprot-study").exists()


def test_a_study_without_a_search_or_a_pair_is_written_too(cli, study):
    alone = '[variants.bayes]\nclass = "sklearn.naive_bayes.GaussianNB"'
    study.write_text(STUDY.partition("[search]")[0] + alone)
    assert "no pair" in cli("compare", study, "-j", 1).stdout
    assert pd.read_csv("evoprot-study/runs.csv").empty


def test_ctrl_c_says_whether_trials_were_kept(cli, study, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("evoprot.studies.compare.compare", interrupt)
    assert "With --store" in cli("compare", study, status=130).stderr
    assert "resumes" in cli("compare", study, "--store", "trials", status=130).stderr
