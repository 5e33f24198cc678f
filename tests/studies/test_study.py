"""A study's exports and its critical-difference diagram."""

import json
import zipfile

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import evoprot
from evoprot.studies.latex import escaped, latex_table


def test_bars_join_the_variants_within_the_critical_difference(study):
    ax = evoprot.plots.critical_difference(study, ax=Figure().subplots())
    ranks = study.ranks.query("dataset == 'all data sets' and measure == 'search_score'")
    bars = [tuple(line.get_xdata()) for line in ax.lines if line.get_linewidth() == 3]
    a, b, c = sorted(ranks.mean_rank)
    assert c - a > (critical := ranks.critical_difference.max())
    assert bars == [pair for pair in [(a, b), (b, c)] if pair[1] - pair[0] <= critical]


def test_names_stay_text_in_latex(study):
    for table, n_columns in [("summary", 10), ("tests", 8)]:
        text = study.to_latex(table)
        assert r"50\% of\_a \& b" in text
        rows = [line for line in text.splitlines() if line.endswith(r"\\")]
        assert {row.count(" & ") + 1 for row in rows} == {n_columns}


def test_latex_joins_no_signs_of_a_name():
    text = latex_table(pd.DataFrame({"name": ["a--b ?`"]}), 1)
    assert r"a-{}-b ?\textasciigrave{}" in text


def test_latex_needs_no_package_for_any_name():
    assert escaped('"é" β') == r"\texttt{\char34}é\texttt{\char34} \ensuremath{\beta}"
    assert escaped("血\u200b") == r"\ifdefined\Umathcode 血\else{[U+8840]}\fi{}{[U+200B]}"


def test_runs_are_written_as_iohanalyzer_reads_them(study, tmp_path):
    (earlier := tmp_path / "runs/variant_9/IOHprofiler_f1.json").parent.mkdir(parents=True)
    earlier.write_text("of a larger study")
    study.to_iohanalyzer(tmp_path / "runs")
    study.to_iohanalyzer(tmp_path / "runs.zip")
    assert len(zipfile.ZipFile(tmp_path / "runs.zip").namelist()) == 12
    for file in (files := list(tmp_path.glob("runs/*/*.json"))):
        about = json.loads(file.read_text())
        (scenario,) = about["scenarios"]
        blocks = (file.parent / scenario["path"]).read_text().split("evaluations raw_y\n")[1:]
        curves = [np.loadtxt(block.splitlines()) for block in blocks]
        trials = study.trials.groupby(["dataset", "variant"]).search_score
        scores = trials.get_group((about["function_name"], about["algorithm"]["name"])).tolist()
        assert [run["best"]["y"] for run in scenario["runs"]] == scores
        assert [curve[-1].tolist() for curve in curves] == [[4000, score] for score in scores]
        assert all(curve[0, 0] == 1 and (np.diff(curve, axis=0) >= 0).all() for curve in curves)
    assert len(files) == 6
