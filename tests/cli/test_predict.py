from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evoprot
from evoprot.search import saving


def test_features_are_matched_by_name_and_missing_ones_are_named(run, cli, refusal, table):
    run(table, "--max-features", 2, "--out", "results")
    frame = pd.read_csv(table)
    frame[["sample", "P1", "CRP", "APOE"]].to_csv("new.csv", index=False)
    assert "48 samples: " in cli("predict", "results", "new.csv", "--out", "out/p.csv").stdout
    found, model = pd.read_csv("out/p.csv"), evoprot.load("results/model.json")
    assert found.columns.tolist() == ["sample", "predicted", "p(healthy)", "p(ill)"]
    assert (found["predicted"] == frame["class"]).mean() > 0.9
    np.testing.assert_allclose(found.iloc[:, 2:], model.predict_proba(frame[["APOE", "CRP"]]))

    assert "--overwrite" in refusal("predict", "results", "new.csv", "--out", "out/p.csv")
    frame.drop(columns="CRP").to_csv("short.csv", index=False)
    assert "'CRP'" in refusal("predict", "results/model.json", "short.csv")
    assert "not an evoprot model" in refusal("predict", "results/run.json", "new.csv")


def test_a_model_with_parts_of_scikit_learn_predicts(cli, table):
    data = evoprot.read(table)
    search = evoprot.PanelSearch(fitness="estimator", population_size=2).set_params(stop__limit=0)
    evoprot.save(model := make_pipeline(StandardScaler(), search).fit(data.X, data.y), "model.json")
    frame = pd.read_csv(table)
    frame[["sample", *data.X.columns[::-1]]].to_csv("new.csv", index=False)
    cli("predict", "model.json", "new.csv", "--out", "p.csv")
    np.testing.assert_allclose(pd.read_csv("p.csv").iloc[:, 2:4], model.predict_proba(data.X))


def test_a_long_list_is_printed_whole_and_names_stay_text(run, cli, table):
    run(table, "--out", "results")
    frame = pd.concat([pd.read_csv(table)] * 3)
    frame["sample"] = [f"[red]\x1b[2J{number}." for number in range(144)]
    frame.to_csv("new.csv", index=False)
    output = cli("predict", "results", "new.csv").stdout
    assert output.count(r"[red]\x1b[2J") == 144 and "\x1b" not in output


@pytest.mark.parametrize("command", ["predict", "recalibrate"])
def test_a_file_that_appears_during_the_work_is_kept(run, refusal, table, command, monkeypatch):
    run(table, "--out", "results")
    load = saving.load

    def overtaken(path, **options):
        Path("out").write_text("theirs")
        return load(path, **options)

    monkeypatch.setattr("evoprot.search.saving.load", overtaken)
    assert "--overwrite" in refusal(command, "results", table, "--out", "out")
    assert Path("out").read_text() == "theirs"


def test_a_leader_model_says_which_samples_are_unknown(cli):
    X = pd.DataFrame([[0, 1, 9], [0, 2, 9], [9, 1, 0], [9, 2, 0]], columns=["A", "B", "C"])
    search = evoprot.recipe("leader", min_features=3, population_size=10).fit(X, list("aabb"))
    evoprot.save(search, "model.json")
    Path("new.csv").write_text("sample,A,B,C\nusual,0,1.5,9\nodd,0,9,0.5\n")
    assert "Unknown: 1." in cli("predict", "model.json", "new.csv", "--out", "p.csv").stdout
    assert pd.read_csv("p.csv")["unknown"].tolist() == ["no", "yes"]


@pytest.mark.parametrize(
    ("options", "ppm"), [(["--ppm", 4000], 4000), (["--bin", 4000], None), (["--peaks"], None)]
)
def test_new_spectra_are_read_and_prepared_like_the_training_ones(run, cli, spectra, options, ppm):
    run(spectra, "--recipe", "linear", "--normalise", "none", *options, "--out", "results")
    X = evoprot.read(spectra, ppm=ppm).X
    expected = evoprot.load("results/model.json").predict_proba(X)
    cli("predict", "results", spectra, "--out", "all.csv")
    np.testing.assert_allclose(pd.read_csv("all.csv").iloc[:, 2:], expected)
    cli("predict", "results", spectra / "case" / f"{X.index[0]}.txt", "--out", "one.csv")
    np.testing.assert_allclose(pd.read_csv("one.csv").iloc[:, 2:], expected[:1])


def test_a_model_without_names_is_never_matched_by_position(refusal, table, planted):
    evoprot.save(evoprot.PanelSearch(population_size=10).fit(*planted), "model.json")
    assert "without feature names" in refusal("predict", "model.json", table)


def test_a_peak_that_a_new_list_lacks_is_zero(run, cli):
    rng = np.random.default_rng(0)
    for number in range(12):
        peaks = [1000, 1010, 1500, 1505, 1900, *([2500] if number % 2 else [])]
        folder = Path("lists", "ill" if number % 2 else "healthy")
        folder.mkdir(parents=True, exist_ok=True)
        spectrum = np.c_[peaks + rng.normal(0, 0.001, len(peaks)), rng.uniform(5, 9, len(peaks))]
        np.savetxt(folder / f"s{number}.txt", spectrum, "%.4f")
    run("lists", "--ppm", 1000, "--max-features", 1, "--out", "results")
    assert "1 sample: 1 healthy" in cli("predict", "results", "lists/healthy/s0.txt").stdout
    assert "1 sample: 1 ill" in cli("predict", "results", "lists/ill/s1.txt").stdout
