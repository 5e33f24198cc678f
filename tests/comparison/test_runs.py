"""What a study reports of its runs, and the suite of problems."""

import json
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deap import tools
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evoprot
from evoprot import PanelSearch, compare, variants
from evoprot.evaluation.comparison.export import latex
from tests.toys import Watcher

ODD = "50% of_a & b"


@pytest.fixture(scope="module")
def study():
    grid = variants(PanelSearch(population_size=50), strategy={ODD: "genetic", "pareto": "pareto"})
    problems = {name: evoprot.suite()[name] for name in ("additive", "pairs")}
    return compare(grid, problems, cv=5, evaluations=4000, floor=True)


@pytest.mark.parametrize("name", evoprot.suite())
def test_only_the_markers_of_a_problem_score_one(name):
    problem, rng = evoprot.suite(3)[name], np.random.default_rng(0)
    X, y = problem.data()
    best = X.columns.get_indexer(problem.markers)
    pool = problem._order()[:26]  # markers, and their decoys or best copies
    others = [np.sort(rng.choice(pool, 12, replace=False)) for _ in range(3000)]
    others += [np.delete(best, place) for place in range(12)]
    prepared = problem.prepare(evoprot.TrainingData(X.to_numpy(), y))
    scores = problem.score_all(evoprot.Panels.of([best, *others]), prepared)["score"]
    assert scores[0] == 1 > scores[1:].max()
    assert problem.markers != evoprot.suite(4)[name].markers


def test_single_columns_mislead_or_tell_nothing():
    deceptive, pairs = (evoprot.suite()[name] for name in ("deceptive", "pairs"))
    alone = deceptive.value(np.eye(deceptive.n_columns, dtype=bool))
    assert alone[12:24].min() > alone[:12].max()
    assert not pairs.value(np.eye(pairs.n_columns, dtype=bool)).any()


def test_the_suite_judges_search_alone(study, tmp_path):
    assert set(study.tests.question) == {"search"} and study.trials.balanced_error.isna().all()
    assert f"Each of {ODD!r}, 'pareto' beats random search" in study.verdict
    trials = study.trials
    assert ((trials.recovery == 1) == np.isfinite(trials.evaluations_to_target)).all()
    evoprot.write_study_report(tmp_path / "report.html", study)
    assert "Critical difference" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(evoprot.InputError, match="'dummy' must be a plain PanelSearch"):
        compare({"dummy": DummyClassifier()}, evoprot.suite())


def test_expected_running_time_charges_the_runs_that_fail(study):
    runs = study.trials.query("dataset == 'additive' and variant == @ODD")
    target = runs.search_score.median()
    again = compare(
        {ODD: PanelSearch(population_size=50)},
        evoprot.suite()["additive"],
        cv=5,
        evaluations=4000,
        target=target,
    )
    met = again.trials.evaluations_to_target.replace(np.inf, np.nan).dropna()
    assert 0 < len(met) < 5
    expected = (met.sum() + 4000 * (5 - len(met))) / len(met)
    assert again.summary.expected_evaluations.item() == pytest.approx(expected)
    assert study.summary.expected_evaluations["additive", "random search"] == np.inf


def test_the_ecdf_counts_the_targets_on_each_curve(study):
    runs, gaps = study.runs.query("dataset == 'additive'"), [*np.geomspace(1, 0.001, 20)[1:], 0]
    starts = runs.groupby("split").best.min()
    for point in study.ecdf.query("dataset == 'additive'").iloc[::17].itertuples():
        so_far = runs[(runs.variant == point.variant) & (runs.evaluations <= point.evaluations)]
        met = [
            best >= 1 - gap * (1 - starts[split])
            for split, best in so_far.groupby("split").best.max().items()
            for gap in gaps
        ]
        assert point.reached == pytest.approx(sum(met) / 100)


def test_operators_diversity_and_hypervolume_are_those_of_the_logbook(study):
    trial = study.trials.query("variant == 'pareto'").iloc[0]
    problem, stop = evoprot.suite()["additive"], {"name": "evaluations", "limit": 4000}
    search = PanelSearch(strategy="pareto", population_size=50, stop=stop, **problem.settings())
    search.set_params(random_state=trial.random_state).fit(*problem.data())
    book = pd.DataFrame(search.logbook_)
    for column in ("diversity", "crossover_success", "mutation_success"):
        assert trial[column] == pytest.approx(book[column].mean())
    assert trial.hypervolume == search.hypervolume_
    log = study.logs.query("variant == 'pareto' and dataset == 'additive' and split == 0")
    assert log.diversity.tolist() == book.diversity[log.gen].tolist()
    assert study.summary.hypervolume["additive"].notna().tolist() == [False, True, False]


def test_bars_join_the_variants_within_the_critical_difference(study):
    ax = evoprot.plots.critical_difference(study, ax=Figure().subplots())
    ranks = study.ranks.query("dataset == 'all data sets'")
    bars = [tuple(line.get_xdata()) for line in ax.lines if line.get_linewidth() == 3]
    a, b, c = sorted(ranks.mean_rank)
    assert c - a > (critical := ranks.critical_difference.max())
    assert bars == [pair for pair in [(a, b), (b, c)] if pair[1] - pair[0] <= critical]


def test_names_stay_text_in_latex(study):
    for table, n_columns in [("summary", 8), ("tests", 8)]:
        text = study.to_latex(table)
        assert r"50\% of\_a \& b" in text
        rows = [line for line in text.splitlines() if line.endswith(r"\\")]
        assert {row.count(" & ") + 1 for row in rows} == {n_columns}


def test_latex_joins_no_signs_of_a_name():
    text = latex(pd.DataFrame({"name": ["a--b ?`"]}), 1)
    assert r"a-{}-b ?\textasciigrave{}" in text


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


def test_observers_and_statistics_reach_every_search(small, planted, tmp_path):
    stats, seen = tools.MultiStatistics(size=tools.Statistics(len)), []
    stats.register("mean", np.mean)
    grid = {
        "plain": small,
        "piped": make_pipeline(StandardScaler(), small),
        "no": DummyClassifier(),
    }
    options = {"groups": np.arange(60) // 2, "cv": 2, "store": tmp_path}
    compare(grid, *planted, **options)
    study = compare(grid, *planted, stats=stats, observers=[Watcher(seen.append)], **options)
    assert len(seen) == len(study.logs) == 2 * 2 * 4
    assert study.logs.size_mean.tolist() == pytest.approx(study.logs.mean_size.tolist())
    again = compare(grid, *planted, stats=stats, **options)
    assert again.n_reused == 6 and again.logs.equals(study.logs)


def test_a_statistic_keeps_its_value_where_the_logbook_has_its_name(small, planted):
    stats = tools.MultiStatistics(size=tools.Statistics(len))
    stats.register("mean", np.mean)
    book = small.fit(*planted, stats=stats).logbook_
    assert book.chapters["size"].select("mean") == pytest.approx(book.select("mean_size"))


def test_true_markers_are_counted_by_name_or_by_peak(small, planted):
    trials = compare({"a": small}, *planted, cv=2, truth=[3, 4]).trials
    for trial in trials.itertuples():
        found = len({"x3", "x4"} & set(trial.panel))
        assert (trial.recovery, trial.false_markers) == (found / 2, trial.size - found)
    data = evoprot.simulate(60, 2000, n_markers=2, effect=5)
    peak = int(np.searchsorted(data.mz, data.planted[0]))
    fixed = small.set_params(include=[0, peak, peak + 1])
    fixed.set_params(max_features=4, exclude=[n for n in range(2, 2000) if n - peak not in (0, 1)])
    row = compare({"a": fixed}, data, cv=2).summary.iloc[0]
    assert (row.recovery, row.false_markers) == (0.5, row["size"] - 2)


def test_one_line_runs_an_operator_against_the_built_in_ones():
    class Lazy(evoprot.Mutation):
        def mutate(self, genome, context):
            return genome

    study = evoprot.benchmark(
        Lazy(), PanelSearch(population_size=20), cv=2, repeats=1, evaluations=400
    )
    assert study.failures.empty
    assert "bit_flip" not in set(study.trials.variant) >= {"lazy", "resize", "random search"}
    tests = study.tests.query("dataset == 'all data sets' and measure == 'search_score'")
    assert tests.set_index(["first", "second"]).difference["lazy", "replace_gene"] < 0
    with pytest.raises(evoprot.InputError, match="as an object"):
        evoprot.benchmark("rank")


def test_the_manuals_tuning_improves_the_search_in_fresh_runs():
    pytest.importorskip("optuna")
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "tune_operators.py"))
    tests = example["tune"](n_trials=5, evaluations=1000).tests
    row = tests.set_index(["dataset", "measure"]).loc["all data sets", "search_score"]
    assert (row["first"], row.better) == ("default", "tuned")
