"""What a study reports of the course of its runs."""

import numpy as np
import pandas as pd
import pytest
from deap import tools
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evoprot
from evoprot import PanelSearch, compare
from tests.studies.conftest import ODD
from tests.toys import Watcher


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


def test_operators_and_diversity_are_those_of_the_logbook(study):
    trial = study.trials.query("variant == 'pareto'").iloc[0]
    problem, stop = evoprot.suite()["additive"], {"name": "evaluations", "limit": 4000}
    search = PanelSearch(strategy="pareto", population_size=50, stop=stop, **problem.settings())
    search.set_params(random_state=trial.random_state).fit(*problem.data())
    book = pd.DataFrame(search.logbook_)
    for column in ("diversity", "crossover_success", "mutation_success"):
        assert trial[column] == pytest.approx(book[column].mean())
    log = study.logs.query("variant == 'pareto' and dataset == 'additive' and split == 0")
    assert log.diversity.tolist() == book.diversity[log.gen].tolist()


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
