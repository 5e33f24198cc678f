"""The result of a study, and its exports to LaTeX and IOHanalyzer."""

import html
import io
import json
import textwrap
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from ..evaluation.folds import Folds
from ..utils.errors import unknown
from ..utils.files import PathLike, require_writable, write_whole
from ..utils.wording import printable
from . import convergence
from .fronts import FRONT_MEASURES, HYPERVOLUME
from .hypotheses import decides
from .latex import latex_table

OVERVIEW_FORMATS = {
    "size": "{:.1f}",
    "recovery": "{:.0%}",
    "false_markers": "{:.1f}",
    "stability": "{:.2f}",
    "search_score": "{:.4g}",
    "hypervolume": "{:.3f}",
    "igd": "{:.3f}",
    "evaluations": "{:,.0f}",
    "seconds": "{:.2g}",
}
IOH_VERSION = "0.4.2"  # The version of IOHexperimenter whose file layout is written.


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The result of `evoprot.compare`. Print it for the verdict, and keep it with `evoprot.save`.

    Attributes
    ----------
    trials
        A row for each `dataset`, `variant`, `split` and `seed`. It has the held-out errors (for
        classes, `balanced_error` and `error`), the `seconds` of the fit without compiling, and any
        `failure` with its `traceback`. The chosen markers are in `panel` and `size`, and if the
        truth is known in `recovery` and `false_markers`. A search adds `fitness`, `search_score`,
        `evaluations`, `evaluations_to_target` (infinite if it was not reached), `stop_reason`,
        `random_state`, its front's `hypervolume` and `igd`, and where logged `diversity`,
        `crossover_success` and `mutation_success`. `parameters` has any that evolved with the
        panel. What does not apply is missing.
    summary
        Means by variant, or by data set and variant if there are several. `low` and `high` bound
        the error, `stability` is the Nogueira index, `evaluations_to_target` and `seconds` are
        medians, and `expected_evaluations` is the expected running time to the target.
    tests
        A row for each `dataset`, `measure` and tested pair. `difference` is `first` minus
        `second`, with a 95% confidence interval from `low` to `high`. `effect_size` is Cohen's d.
        `wins` and `losses` are those of `first`. `better` names a variant only if `p_holm` is
        under `level`, and `equal` says that the interval is within the margin. `question` is
        "prediction" or "search". Rows across data sets have the dataset "all data sets".
    curves
        For each `dataset`, `fitness`, `variant` and `axis` ("evaluations" or "seconds"): the
        `median` best score `at` each point, and its quartiles `low` and `high`.
    ranks
        The `mean_rank` of each `variant`, 1 being the best, by `dataset`, `measure` and `fitness`.
        Where results are independent, with `friedman_p` and Nemenyi's `critical_difference`.
    fronts
        Each search's Pareto front: a row for each `panel`, with its `dataset`, `fitness`,
        `variant`, `split` and `seed`, and a column for each objective. Those are `score` and
        `size`, unless a strategy names others.
    references
        For each `dataset`, `fitness` and `objective`: whether to `maximize` it, its `best` and
        `worst` value on any front, and the `reference` up to which hypervolumes are measured.
    findings
        What the tests show, as pairs of a heading and a text.
    winner
        The name of the variant that is shown to predict best, or None.
    description
        The study's design in words.
    folds
        Each data set's splits.
    evaluations
        The budget that all searches shared, or None.
    maximize
        For each fitness, whether a higher score is better.
    n_reused
        The number of trials that came from the store.
    error
        The name of the held-out error.
    optimum
        The best possible score, if it is known.
    main_measures
        The measures that the verdict is about, which get most of the significance level.
    """

    trials: pd.DataFrame
    summary: pd.DataFrame
    tests: pd.DataFrame
    curves: pd.DataFrame
    ranks: pd.DataFrame
    fronts: pd.DataFrame
    references: pd.DataFrame
    findings: list[tuple[str, str]]
    winner: str | None
    description: str
    folds: dict[str, Folds]
    evaluations: int | None
    maximize: dict[str, bool]
    n_reused: int
    error: str
    optimum: float | None
    main_measures: tuple[str, ...]
    _searches: pd.DataFrame  # The trials of searches, with their curves and logs.

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Each run's `evaluations`, `seconds` and `best` score, whenever that score improved.

        A run's last row is its end.
        """
        columns = (*convergence.AXES, "best")
        parts = [dict(zip(columns, path.T, strict=True)) for path in self._searches.steps]
        return convergence.stacked(self._searches, parts)

    @cached_property
    def logs(self) -> pd.DataFrame:
        """Each run's logbook, with DEAP's statistics, at up to 50 evenly spaced generations."""
        return convergence.stacked(self._searches, self._searches.log.tolist())

    @cached_property
    def ecdf(self) -> pd.DataFrame:
        """The share of runs and targets `reached`, by variant and `evaluations`."""
        return convergence.ecdf(self._searches, self.maximize, self.optimum)

    def to_latex(self, table: str = "summary") -> str:
        """Return a table as LaTeX.

        Parameters
        ----------
        table : {"summary", "tests"}
            The summary of the variants, or the tests that the verdict rests on.

        Returns
        -------
        str
            A `tabular` environment, which needs the package booktabs.
        """
        if table == "summary":
            return latex_table(self.overview().reset_index(), self.summary.index.nlevels)
        if table != "tests":
            raise unknown("table", table, ["summary", "tests"])
        tests = self.tests[decides(self.tests.dataset, len(self.folds))]
        numbers = tests[["difference", "low", "high", "p_holm"]].map("{:.3g}".format)
        text = tests[["measure", "first", "second", "better"]].fillna("").join(numbers)
        text["measure"] = text["measure"].str.replace("_", " ")
        return latex_table(text.rename(columns={"p_holm": "p (Holm)"}), 4)

    def to_iohanalyzer(self, path: PathLike) -> None:
        """Write each run's curve in the format that IOHanalyzer reads.

        Parameters
        ----------
        path : path
            A file that ends in `.zip`, or else a folder.
        """
        _write_iohanalyzer(path, self._searches, self.maximize)

    @property
    def sentences(self) -> list[str]:
        """The findings, each as one line of text."""
        return [f"{heading}: {text}" if heading else text for heading, text in self.findings]

    @property
    def verdict(self) -> str:
        """What the tests show, as one text."""
        return "\n".join(self.sentences)

    @property
    def failures(self) -> pd.DataFrame:
        """The trials that failed, with the error and its traceback."""
        columns = ["dataset", "variant", "split", "seed", "failure", "traceback"]
        return self.trials.loc[self.trials.failure.notna(), columns]

    def overview(self) -> pd.DataFrame:
        """Return the main columns of `summary` as a DataFrame of formatted text."""
        table = pd.DataFrame(
            {
                name.replace("_", " "): self.summary[name].map(form.format, na_action="ignore")
                for name, form in ({self.error: "{:.1%}"} | OVERVIEW_FORMATS).items()
                if name in self.summary
            }
        )
        if HYPERVOLUME not in self.main_measures:
            table = table.drop(columns=list(FRONT_MEASURES))
        if self.optimum is not None:  # The suite has no data, so stability means nothing.
            table = table.drop(columns=["size", "stability", "evaluations"])
            table["solved"] = self.summary.reached_target.map("{:.0%}".format)
            table["expected evaluations"] = self.summary.expected_evaluations.map("{:,.0f}".format)
        if len(self.maximize) > 1:  # Scores of different fitnesses must not seem to compete.
            table.insert(table.columns.get_loc("search score"), "fitness", self.summary.fitness)
        return table.dropna(axis=1, how="all").astype(object).fillna("")

    def __str__(self) -> str:
        overview = self.overview().map(printable).rename(index=printable)
        table = [] if overview.empty else [overview.to_string(index_names=False), ""]
        lines = map(printable, [self.description, *self.sentences])
        first, *rest = (textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)
        return "\n".join([first, "", *table, *rest])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        lines = [self.description, *self.sentences]
        first, *rest = (f"<p>{html.escape(line)}</p>" for line in lines)
        return "".join([first, self.overview().to_html(index_names=False, border=0), *rest])


def _write_iohanalyzer(path: PathLike, runs: pd.DataFrame, maximize: Mapping[str, bool]) -> None:
    """Write a zip file if `path` ends in `.zip`, and otherwise a folder."""
    path, files = Path(path).expanduser(), dict(_iohanalyzer_files(runs, maximize))
    is_zip = path.suffix.lower() == ".zip"
    require_writable(path.parent if is_zip else path, "The runs")
    if is_zip:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in files.items():
                archive.writestr(name, text)
        contents = {path: buffer.getvalue()}
    else:
        contents = {path / name: text.encode() for name, text in files.items()}
    for file, content in contents.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(file, content)
    # Files of an earlier, larger study would otherwise pass for part of this one.
    for stale in set(path.glob("variant_*/**/IOHprofiler_f*")) - contents.keys():
        stale.unlink()


def _iohanalyzer_files(
    runs: pd.DataFrame, maximize: Mapping[str, bool]
) -> Iterator[tuple[str, str]]:
    """Yield the path and text of each file. Paths are numbered, since names may not suit a path.

    In IOHanalyzer's terms, a data set under one fitness is a function, and a split an instance.
    """
    variants = runs.variant.unique().tolist()
    functions = runs.groupby(["dataset", "fitness"], sort=False)
    for number, ((dataset, fitness), function_runs) in enumerate(functions, 1):
        dimension = int(function_runs.n_features.max())
        for variant, part in function_runs.groupby("variant", sort=False):
            folder = f"variant_{variants.index(variant) + 1}"
            data = f"data_f{number}/IOHprofiler_f{number}_DIM{dimension}.dat"
            lines, run_metadata = [], []
            for run in part.itertuples():
                points = [(int(at), best) for at, _, best in run.steps.tolist()]
                final, first_mean = points[-1][1], float(run.log["mean"][0])
                best = {"evals": next(at for at, y in points if y == final), "y": final, "x": []}
                run_metadata.append(
                    {"instance": run.split + 1, "evals": points[-1][0], "best": best}
                )
                # IOHanalyzer starts a new run at evaluation 1, which gets the first mean score.
                start = [(1, first_mean)] if points[0][0] > 1 else []
                lines += ["evaluations raw_y", *(f"{at} {y!r}" for at, y in start + points)]
            metadata = {
                "version": IOH_VERSION,
                "suite": "evoprot",
                "function_id": number,
                "function_name": dataset if len(maximize) == 1 else f"{dataset}, {fitness}",
                "maximization": maximize[fitness],
                "algorithm": {"name": variant, "info": fitness},
                "attributes": ["evaluations", "raw_y"],
                "scenarios": [{"dimension": dimension, "path": data, "runs": run_metadata}],
            }
            yield f"{folder}/IOHprofiler_f{number}.json", json.dumps(metadata)
            yield f"{folder}/{data}", "\n".join(lines) + "\n"
