"""The manual's study: every built-in strategy and selection scheme, on the suite and on real sets.

python -m tests.benchmarks.accuracy.operator_study [STORE]

It prints the tables of docs/choosing-operators.md, and draws its picture. Stop it at any time: the
same command goes on from the trials in STORE.
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

import evoprot
from evoprot import PanelSearch, compare, plots, variants
from evoprot.plugin.registry import installed

from ..common import data_folder

SETS = ("alon", "golub", "singh", "srbct", "sorlie", "mtbls404", "arcene")
SECONDS = 0.15
PICTURE = Path(__file__).parents[3] / "docs" / "operators.png"


def real_sets(names=SETS):
    return {name: evoprot.read(data_folder() / "suite" / f"{name}.npz") for name in names}


def built_in(kind):
    return [entry.name for entry in installed().entries(kind)]


def strategies(search):
    return variants(search, strategy=list(dict.fromkeys(["genetic", *built_in("strategy")])))


def selections():
    plain = PanelSearch(fitness="linear", strategy="genetic")
    return variants(plain, selection={f"genetic, {name}": name for name in built_in("selection")})


def marked(study, values, form):
    """With + or - where the variant is shown to be better or worse than `genetic`."""
    tests = study.tests.query("dataset == 'all data sets' and measure == 'search_score'")
    better = tests[tests["first"] == "genetic"].set_index("second").better.dropna()
    signs = (better == "genetic").map({True: " -", False: " +"})
    return values.map(form.format) + signs.reindex(values.index, fill_value="")


def shortfall(study):
    """In % of the score of `genetic`, averaged over the sets."""
    scores = study.summary.search_score.unstack(sort=False)
    return marked(study, 100 * (scores.div(scores["genetic"], axis=0) - 1).mean(), "{:+.2f}")


def show(table):
    rows = [
        ["Variant", *table.columns],
        ["---"] * (table.shape[1] + 1),
        *table.fillna("").itertuples(),
    ]
    print("", *(f"| {' | '.join(row)} |" for row in rows), sep="\n")


def draw(on_suite, on_sets):
    figure = Figure((11, 9.5), layout="constrained")
    (suite_ranks, set_ranks), (targets, diversity) = figure.subplots(2, 2)
    for study, ax, title in [
        (on_suite, suite_ranks, "The suite"),
        (on_sets, set_ranks, "Real sets"),
    ]:
        plots.critical_difference(study, "search_score", ax=ax).set(title=title, ylabel="")
    plots.ecdf(on_suite, ax=targets).set(title="The suite")
    plots.by_generation(on_suite, ax=diversity).set(title="The suite")
    diversity.get_legend().remove()
    figure.savefig(PICTURE, dpi=80)
    Image.open(PICTURE).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(
        PICTURE, optimize=True
    )


def main():
    store = sys.argv[1] if len(sys.argv) > 1 else "operator-study"
    grid, sets = strategies(PanelSearch(fitness="linear")) | selections(), real_sets()
    options = {"floor": True, "store": store}
    on_suite = compare(grid, evoprot.suite(), repeats=2, evaluations=10_000, **options)
    on_sets = compare(grid, sets, cv=5, evaluations=20_000, **options)
    timed = strategies(
        PanelSearch(fitness="linear", stop={"name": "time_limit", "seconds": SECONDS})
    )
    in_time = compare(timed, sets, cv=5, evaluations="own", store=store)

    def mean(study, column):
        return study.summary[column].groupby("variant", sort=False).mean()

    table = on_suite.summary.search_score.unstack(sort=False).T.map("{:.2f}".format)
    table["mean"] = marked(on_suite, mean(on_suite, "search_score"), "{:.3f}")
    table["solved"] = mean(on_suite, "reached_target").map("{:.0%}".format)
    show(table)
    columns = {
        "Score, equal evaluations": shortfall(on_sets),
        "Score, equal time": shortfall(in_time),
        "Hypervolume": mean(on_sets, "hypervolume").map("{:.2f}".format),
        "Held-out error": mean(on_sets, "balanced_error").map("{:.1%}".format),
        "Seconds": mean(on_sets, "seconds").map("{:.2f}".format),
    }
    show(pd.DataFrame(columns, table.index))
    for study in (on_suite, on_sets, in_time):
        print("", study.description, study.verdict, f"{study.trials.seconds.sum():.0f} s", sep="\n")
    draw(on_suite, on_sets)


if __name__ == "__main__":
    main()
