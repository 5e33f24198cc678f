"""Each trial's Pareto front, its hypervolume and its IGD."""

from itertools import product

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evoprot
from evoprot import PanelSearch, compare, variants

RUN = ["dataset", "fitness", "variant", "split", "seed"]
PRICES = tuple(float(1 + column % 7) for column in range(30))
PRICED = {"name": "pareto", "objectives": ("score", "price", "size"), "prices": PRICES}


def nondominated(costs):
    return {a for a in costs if not any(b != a and np.less_equal(b, a).all() for b in costs)}


def volume(costs, corner):
    """Add up the cells of the grid that some point dominates."""
    edges = [np.unique([*column, end]) for column, end in zip(costs.T, corner, strict=True)]
    cells = product(*(zip(edge[:-1], np.diff(edge), strict=True) for edge in edges))
    sides = (np.array(cell).T for cell in cells)
    return sum(widths.prod() for low, widths in sides if (costs <= low).all(axis=1).any())


def test_the_indicators_are_those_of_the_fronts_against_one_reference(study):
    for dataset, fronts in study.fronts.groupby("dataset"):
        costs = fronts[["score", "size"]] * [-1, 1]
        best, span = costs.min(), costs.max() - costs.min()
        references = study.references[study.references.dataset == dataset]
        assert references.reference.tolist() == pytest.approx(list((best + 1.1 * span) * [-1, 1]))
        scaled = (costs - best) / span
        for trial in study.trials[study.trials.dataset == dataset].itertuples():
            on_split = fronts.split == trial.split
            own = scaled[on_split & (fronts.variant == trial.variant)].to_numpy()
            joint = np.array(list(nondominated(set(map(tuple, scaled[on_split].to_numpy())))))
            distances = np.linalg.norm(joint[:, None] - own, axis=2).min(axis=1)
            assert trial.hypervolume == pytest.approx(volume(own, [1.1, 1.1]) / 1.21)
            assert trial.igd == pytest.approx(distances.mean())


@pytest.mark.parametrize("is_priced", [False, True])
def test_a_front_is_of_all_that_any_strategy_scored(planted, is_priced):
    seen, by_run = [], []

    class Cost(evoprot.Fitness):
        maximize = False

        def score(self, X, y, context):
            cost = float(np.cos(context.panel).sum())
            seen.append((cost, sum(PRICES[column] for column in context.panel), X.shape[1]))
            return cost

    def close_run(done, total):
        by_run.append({point if is_priced else point[::2] for point in seen})
        seen.clear()

    search = PanelSearch(fitness=Cost(), population_size=10, max_features=4)
    grid = variants(search, strategy={"ga": "genetic", "nsga": PRICED if is_priced else "pareto"})
    options = {"cv": 2, "evaluations": 60, "floor": True, "progress": close_run}
    study = compare(grid, planted[0][:, :30], planted[1], **options)
    columns = ["score", "price", "size"] if is_priced else ["score", "size"]
    assert study.fronts.columns.tolist() == [*RUN, "panel", *columns]
    for (_, front), scored in zip(study.fronts.groupby(RUN, sort=False), by_run[1:], strict=True):
        assert set(map(tuple, front[columns].to_numpy())) == nondominated(scored)
        panels = [[int(name[1:]) for name in panel] for panel in front.panel]
        assert front.score.tolist() == pytest.approx([np.cos(panel).sum() for panel in panels])
    assert study.trials[["hypervolume", "igd"]].notna().all(axis=None)
    ax = evoprot.plots.fronts(study, ("score", "size"), ax=Figure().subplots())
    assert [line.get_label() for line in ax.lines if line.get_marker()] == [*grid, "random search"]


def test_pareto_beats_random_search_on_both_measures(study, tmp_path):
    across = study.tests.query("dataset == 'all data sets' and second == 'random search'")
    rows = across[across["first"] == "pareto"].set_index("measure")
    assert rows.better["hypervolume"] == "pareto"
    assert rows.difference["hypervolume"] > 0 > rows.difference["igd"]
    assert rows.wins["igd"] > rows.losses["igd"]
    assert "beats random search" in dict(study.findings)["Hypervolume (suite)"]
    evoprot.write_study_report(tmp_path / "report.html", study)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(words in page for words in ("Pareto fronts", "by hypervolume", "by IGD"))


def test_a_stored_front_of_other_objectives_is_not_used_again(small, planted, tmp_path):
    def reused(strategy):
        grid = {"ga": small, "nsga": PanelSearch(strategy=strategy, population_size=10)}
        return compare(grid, planted[0][:, :30], planted[1], cv=2, store=tmp_path).n_reused

    assert list(map(reused, ["chc", "pareto", PRICED, PRICED])) == [0, 2, 0, 4]


def test_a_front_has_the_names_of_the_data_behind_other_steps(small):
    data = evoprot.simulate(24, 30)
    study = compare({"scaled": make_pipeline(StandardScaler(), small)}, data, cv=2)
    assert set(study.fronts.panel.explode()) <= set(map(str, data.X.columns))
