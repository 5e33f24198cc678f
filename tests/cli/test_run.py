import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evoprot

RESULTS = [
    "model.json",
    "assay.csv",
    "metrics.csv",
    "panel.csv",
    "predictions.csv",
    "report.html",
    "run.json",
]


def record(folder="evoprot-results"):
    return evoprot.RunRecord.read(Path(folder, "run.json"))


def files(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_the_demo_finds_its_markers_and_spares_an_earlier_demo(cli):
    Path("evoprot-demo").mkdir()
    Path("evoprot-demo/report.html").write_text("earlier")
    result = cli("demo", "-v")
    assert re.search("simulated. The search found [34] of 4 planted markers", result.stdout)
    assert len(re.findall("^Baseline ", result.stdout, re.MULTILINE)) == 4
    assert result.stderr == ""  # no progress in a pipe
    assert files("evoprot-demo-2") == sorted(RESULTS)
    assert "These data are simulated" in Path("evoprot-demo-2/report.html").read_text("utf-8")
    assert Path("evoprot-demo/report.html").read_text() == "earlier"


def test_the_printed_estimate_is_that_of_the_whole_pipeline(run, spectra):
    output = run(spectra, "--max-features", 2, "--seed", 3, "--normalise", "median").stdout
    data, model = evoprot.read(spectra), evoprot.load("evoprot-results/model.json")
    assert model["normalise"].method == "median"
    result = evoprot.assess(model, data.X, data.y, cv=3, random_state=3)
    estimate, low, high = result.summary.loc["balanced_accuracy"]
    assert f"was {estimate:.1%} (95% interval {low:.1%} to {high:.1%})" in output
    panel = pd.read_csv("evoprot-results/panel.csv", dtype=str)["marker"]
    assert panel.tolist() == model[-1].markers_.index.tolist()


def test_evolved_parameters_and_formulas_reach_the_report(cli, spectra):
    tuning = "--tune", "fitness.parsimony=uniform(0.5, 1)", "--population-size", 10
    quick = "--generations", 1, "--folds", 2, "--repeats", 1, "--no-baselines", "-j", 1
    output = cli("run", spectra, "--encoding", "formula", *tuning, *quick).stdout
    search = evoprot.load("evoprot-results/model.json")[-1]
    page = Path("evoprot-results/report.html").read_text("utf-8")
    assert search.formula_ in page
    assert "within uniform(0.5, 1)" in page
    assert f"parsimony = {search.best_params_['fitness__parsimony']:.4g}" in output


def test_light_ions_are_left_out_and_serve_as_the_negative_control(run, spectra):
    output = run(spectra).stdout
    assert "since these spectra show matrix noise" in output
    assert "The negative control" in output
    assert evoprot.load("evoprot-results/model.json")[-1].mz_.min() >= 1500

    output = run(spectra, "--mz-min", 0, "--out", "whole").stdout
    assert "was searched" not in output
    assert "negative control" not in output
    assert evoprot.load("whole/model.json")[-1].mz_.min() < 800


def test_the_leader_recipe_gets_raw_spectra_and_prints_its_clusters(run, spectra):
    output = run(spectra, "--recipe", "leader", "--mz-min", 1500).stdout
    assert re.search(r"cluster +class +n case +n control", output)
    assert [step["name"] for step in record().options["preparation"]] == ["mz_range"]


def test_a_record_repeats_its_run_even_after_the_data_move(run, cli, refusal, table):
    first = run(table, "--seed", 7, "--permutations", 3, "--exclude", "CRP", "--out", "first")
    again = cli("run", "--repeat", "first/run.json", "--out", "again", "-j", 1, "-v")
    assert again.stdout.splitlines()[:-1] == first.stdout.splitlines()[:-1]
    assert "3 permutations" in again.stdout
    assert again.stderr == ""
    for name in ("panel.csv", "run.json"):
        assert Path("again", name).read_bytes() == Path("first", name).read_bytes()

    moved = table.rename("moved.csv")
    cli("run", moved, "--repeat", "first", "--out", "moved", "-j", 1)
    assert record("moved").outcome == record("first").outcome
    moved.write_text(moved.read_text().replace("s0,ill", "s0,healthy"))
    assert "y changed" in refusal("run", moved, "--repeat", "first")
    assert "give no others" in refusal("run", "--repeat", "first", "--seed", 1, status=2)


def test_a_cluster_does_the_folds_and_changes_no_result(run, table):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp", "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        there = run(table, "--baselines", "--scheduler", cluster.scheduler_address).stdout
        assert cluster.workers[0].state.executed_count >= 3  # a task for each fold
    assert there.splitlines()[:-1] == run(table, "--baselines").stdout.splitlines()[:-1]


def test_a_repeat_that_differs_says_so(run, cli, table):
    run(table)
    content = json.loads(Path("evoprot-results/run.json").read_text())
    content["outcome"]["markers"] = ["other"]
    Path("run.json").write_text(json.dumps(content))
    assert "This repeat differs" in cli("run", "run.json", "-j", 1).stderr


def test_options_override_the_configuration_which_overrides_the_recipe(run, table):
    Path("my.toml").write_text(
        'recipe = "leader"\nmax_features = 9\nmin_features = 3\nrandom_state = 5\n'
        "[selection]\npressure = 1.2\n[fitness]\nradius = 0.3\n"
    )
    sets = ("--set", "selection.pressure=1.5", "--set", "variation=split")
    rates = ("--set", "crossover_rate=0.5", "--set", "mutation_rate=0.5")
    run(table, "--config", "my.toml", "--max-features", 4, "--crossover", "uniform", *sets, *rates)
    config = record().config
    assert config["selection"] == {"name": "rank", "pressure": 1.5}
    assert (config["fitness"]["radius"], config["crossover"]["name"]) == (0.3, "uniform")
    assert (config["min_features"], config["max_features"]) == (3, 4)
    assert (config["random_state"], config["variation"]) == (5, "split")


def test_included_and_excluded_features_are_names_or_mz(run, table, spectra):
    run(table, "--include", "P3", "--exclude", "APOE", "--max-features", 2, "--out", "names")
    assert record("names").outcome["markers"] == ["CRP", "P3"]
    run(spectra, "--include", 2000, "--max-features", 1, "--out", "mz")
    assert float(*record("mz").outcome["markers"]) == pytest.approx(2000, rel=1e-3)
    run(spectra, "--max-features", 1, "--out", "free")
    best = float(*record("free").outcome["markers"])
    run(spectra, "--exclude", best, "--out", "without")
    assert np.abs(evoprot.load("without/model.json")[-1].markers_["mz"] / best - 1).min() > 0.005
    assert "its own --peaks" in run(spectra, "--exclude", best, "--peaks", status=1).stderr
    Path("my.toml").write_text("include = 200")
    assert "decimal point" in run(spectra, "--config", "my.toml", status=1).stderr


def test_batches_can_be_held_out_and_the_positive_class_set(run, table):
    options = ("--batch", "site", "--leave-one-batch-out", "--positive", "healthy")
    output = run(table, *options, folds=()).stdout
    assert "3 folds that each hold out one batch" in output
    assert re.search("Positive class +'healthy'", output)


@pytest.mark.parametrize("hiding", [["--mz-min", 1500], ["--mz-min", 0, "--exclude", 900]])
def test_baselines_cannot_use_what_the_search_may_not(run, hiding):
    mz = [900.5, *np.arange(1600.5, 9000, 400)]
    frame = pd.DataFrame(np.random.default_rng(0).uniform(9, 11, (40, len(mz))), columns=mz)
    frame.iloc[::2, 0] += 5
    frame.assign(label=["a", "b"] * 20).to_csv("leak.csv", index=False)
    output = run("leak.csv", "--baselines", *hiding).stdout
    scores = list(map(float, re.findall(r"^Baseline +([\d.]+)", output, re.MULTILINE)))
    assert len(scores) == 4
    assert max(scores) < 0.75


def test_results_inside_the_data_are_not_taken_for_data(run, cli, spectra):
    shutil.copytree(spectra, ".", dirs_exist_ok=True)
    run(".")
    run(".")
    assert record("evoprot-results-2").data == record().data
    assert "24 samples" in cli("inspect", ".").stdout


def test_noise_is_not_reported_as_a_finding(run):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 300))).add_prefix("P")
    frame.assign(label=["a", "b"] * 15).to_csv("noise.csv", index=False)
    assert "no clear evidence" in run("noise.csv").stdout


def test_a_model_that_cannot_be_saved_costs_nothing_else(run, table, monkeypatch):
    def refuse(model, path):
        raise evoprot.InputError("A Forest cannot be saved as data.")

    run(table)
    monkeypatch.setattr("evoprot.report.run.save", refuse)
    result = run(table, "--out", "evoprot-results", "--overwrite")
    assert "There is no model.json. A Forest" in result.stderr
    assert files("evoprot-results") == [
        *RESULTS[1:],
        "subgroups.csv",
    ]  # nor is the earlier run's left


@pytest.mark.parametrize(
    "where",
    [
        "evaluation.analysis._ProgressObserver.evoprot_generation_end",
        "evaluation.analysis.assess",
        "report.run.save",
    ],
)
def test_ctrl_c_ends_in_one_line_and_leaves_nothing(run, table, monkeypatch, where):
    @evoprot.hookimpl
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(f"evoprot.{where}", interrupt)
    assert run(table, status=130).stderr == "Interrupted. Nothing was written.\n"
    assert files(".") == ["table.csv"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--recipe", "leeder"], "Did you mean 'leader'?"),
        (["--fitness", "nope"], "Choices: "),
        (["--set", "population=5"], "population_size"),
        (["--set", "pressure"], "KEY=VALUE"),
        (["--selection", "rank", "--set", "selection.pressure=9"], "pressure=9"),
        (["--config", "none.toml"], "none.toml: No such file"),
        (["--label", "clas"], "'class'"),
        (["--positive", "sick"], "'healthy', 'ill'"),
        (["--include", "APOF"], "Did you mean 'APOE'?"),
        (["--mz-min", "1500"], "no m/z values"),
        (["--leave-one-batch-out", "--folds", "3"], "drop --folds"),
        (["--folds", "1"], "at least 2 folds"),
        (["--jobs", "0"], "number of cores"),
        (["--seed", "-1"], "whole number from 0"),
        (["--repeat", "table.csv"], "not an evoprot run"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(refusal, table, arguments, cause):
    assert cause in refusal("run", table, *arguments)
    assert files(".") == ["table.csv"]


def test_names_stay_text_in_the_terminal_and_in_csv(run, table):
    text = table.read_text().replace("APOE", "=SUM(A1)").replace("CRP", "[red]α:smile:\x1b[2J")  # noqa: RUF001
    table.write_text(text, "utf-8")
    output = run(table, "--max-features", 2).stdout
    assert "\x1b" not in output
    assert r":smile:\x1b[2J" in output
    assert "[red]" in output
    assert "'=SUM(A1)" in pd.read_csv("evoprot-results/panel.csv")["marker"].tolist()


def test_the_ovarian_spectra_fail_their_negative_control(run, real_data):
    output = run(real_data / "ovarian-8-7-02", "--recipe", "leader", "--mz-min", 1500).stdout
    assert "253 samples x 15,154 features" in output
    assert "The negative control fails" in output
