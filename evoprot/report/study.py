"""The report of a comparison."""

from typing import Any

import pandas as pd

from ..charts import study as charts
from ..charts.study import in_words
from ..studies.convergence import ALL_DATASETS, LOGGED_RATES
from ..studies.fronts import FRONT_MEASURES, HYPERVOLUME
from ..studies.hypotheses import SCORE
from ..studies.study import Study
from ..studies.summary import DESIGN, FAILED
from ..utils.files import PathLike
from .page import HALF, WIDE, picture, write_page

MOST_TESTS = 60  # Of more tests, the page shows those with the smallest p-values.


def write_study_report(path: PathLike, study: Study) -> None:
    """Write the HTML report of a `study`, which `evoprot.compare` returned, to the file `path`."""
    write_page(
        path,
        "study.html",
        study=study,
        n_variants=study.trials["variant"].nunique(),
        callouts={FAILED: "serious", DESIGN: "note"},
        error=in_words(study.error),
        main_measures=", ".join(map(in_words, study.main_measures)),
        searches=_searches(
            study, ALL_DATASETS if len(study.folds) > 1 else next(iter(study.folds))
        ),
        operators=_operators(study),
        overview=overview(study),
        overall=_error_pictures(study, ALL_DATASETS),
        parts={name: _pictures(study, name) for name in study.folds},
        tests=_tests(study),
        most_tests=MOST_TESTS,
    )


def overview(study: Study) -> pd.DataFrame:
    """Return the study's overview with the names as columns, and each error with its interval."""
    table = study.overview()
    if study.error.replace("_", " ") in table:
        bounds = study.summary[["low", "high"]].itertuples(index=False)
        spans = [f"{low:.1%} to {high:.1%}" if low <= high else "" for low, high in bounds]
        table.insert(1, "95% interval", [span.replace(" ", "\N{NO-BREAK SPACE}") for span in spans])
    return table.reset_index()


def _error_pictures(study: Study, dataset: str) -> dict[str, Any]:
    """Draw the tests and ranks of held-out error, as far as there are any."""
    pictures = {}
    rows = "dataset == @dataset and measure == @study.error"
    if len(study.tests.query(rows)):
        pictures["differences"] = picture(
            charts.paired_differences, study, width=WIDE, dataset=dataset
        )
    if len(study.ranks.query(rows)):
        width = WIDE if dataset == ALL_DATASETS else HALF
        pictures["ranks"] = picture(charts.mean_ranks, study, width=width, dataset=dataset)
    return pictures


def _pictures(study: Study, dataset: str) -> dict[str, Any]:
    pictures = _error_pictures(study, dataset)
    if study.trials.query("dataset == @dataset")[study.error].notna().any():
        pictures["size"] = picture(charts.error_against_size, study, dataset=dataset)
    pictures["searches"] = {
        fitness: [
            picture(charts.convergence_bands, study, axis, dataset=dataset, fitness=fitness)
            for axis in ("evaluations", "seconds")
        ]
        for fitness in study.curves.query("dataset == @dataset")["fitness"].unique()
    }
    measured = study.references.query("dataset == @dataset").groupby("fitness", sort=False)
    pictures["fronts"] = {
        fitness: (
            picture(charts.fronts, study, width=WIDE, dataset=dataset, fitness=fitness),
            ", ".join(rows["objective"]),
        )
        for fitness, rows in (measured if HYPERVOLUME in study.main_measures else ())
    }
    return pictures


def _searches(study: Study, dataset: str) -> dict[str, dict[str, Any]]:
    """For each fitness, draw the pictures that sum up all runs."""
    pictures: dict[str, dict[str, Any]] = {}
    for fitness in study.ecdf.query("dataset == @dataset")["fitness"].unique():
        chosen = {"dataset": dataset, "fitness": fitness}
        made = pictures[fitness] = {"ecdf": picture(charts.ecdf, study, **chosen)}
        made["diversity"] = picture(charts.by_generation, study, fitness=fitness)
        ranked = set(study.ranks.query("dataset == @dataset and fitness == @fitness")["measure"])
        shown = (SCORE, *FRONT_MEASURES) if HYPERVOLUME in study.main_measures else (SCORE,)
        made["ranks"] = {
            in_words(measure): picture(
                charts.critical_difference, study, measure, width=WIDE, **chosen
            )
            for measure in shown
            if measure in ranked
        }
    return pictures


def _operators(study: Study) -> pd.DataFrame:
    columns = ["reached_target", "expected_evaluations", *LOGGED_RATES, *FRONT_MEASURES]
    table = study.summary.filter(columns)
    return table.dropna(how="all").rename(columns=lambda name: name.replace("_", " ")).reset_index()


def _tests(study: Study) -> pd.DataFrame:
    tests = study.tests
    if len(tests) > MOST_TESTS:
        tests = tests.sort_values("p_holm", kind="stable")
    table = tests[["dataset", "measure", "first", "second", "difference", "low", "high"]]
    table = table.assign(measure=tests["measure"].map(in_words), **{"p (Holm)": tests["p_holm"]})
    table["better"] = tests["better"].fillna("")
    table["within margin"] = tests["equal"].map({True: "yes", False: ""})
    return table if len(study.folds) > 1 else table.drop(columns="dataset")
