"""What `compare` returns."""

import html
import textwrap
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ...core.errors import unknown
from ...core.files import PathLike
from ...core.wording import printable
from ..folds import Folds
from . import convergence, export

SHOWN = {
    "size": "{:.1f}",
    "recovery": "{:.0%}",
    "false_markers": "{:.1f}",
    "stability": "{:.2f}",
    "search_score": "{:.4g}",
    "evaluations": "{:,.0f}",
    "seconds": "{:.2g}",
}


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The result of `evoprot.compare`. Print it for the verdict.

    Attributes
    ----------
    trials
        A row for each `dataset`, `variant`, `split` and `seed`. Held out: the outcome's errors,
        for classes `balanced_error` and `error`. Chosen: `size`, `panel`, and if the truth is
        known `recovery` and `false_markers`. Of the search: `fitness`, `search_score`,
        `evaluations`, `evaluations_to_target` (infinite if never), `stop_reason`, `random_state`,
        and where logged `diversity`, `crossover_success`, `mutation_success` and `hypervolume`.
        Also `seconds` and `failure`. What does not apply is missing.
    summary
        Means by variant, or by data set and variant if there are several. `low` and `high` bound
        the error, `stability` is the Nogueira index, `evaluations_to_target` is a median, and
        `expected_evaluations` is the expected running time to the target.
    tests
        A row for each `dataset`, `measure` and tested pair. `difference` is `first` less `second`,
        with its 95% interval from `low` to `high`, and `effect_size` is it in standard deviations.
        `wins` and `losses` are those of `first`. `better` names a variant only if `p_holm` is
        under `level`, and `equal` says that the interval is within the margin. `question` is
        "prediction" or "search". Rows across data sets have the dataset "all data sets".
    curves
        For each `dataset`, `fitness`, `variant` and `axis` ("evaluations" or "seconds"): the
        `median` best score `at` each point, and its quartiles `low` and `high`.
    ranks
        The `mean_rank` of each `variant`, 1 being the best, by `dataset`, `measure` and `fitness`.
        Where results are independent, with `friedman_p` and Nemenyi's `critical_difference`.
    findings, verdict, winner
        What the tests show, as (heading, text) pairs and as one text;
        and the variant shown to predict best, or None.
    description, folds, evaluations, maximize, n_reused
        The design in words; each data set's splits; the common budget, or None; each fitness's
        direction; and how many trials came from the store.
    error, optimum
        The name of the held-out error; and the best possible score, if it is known.
    """

    trials: pd.DataFrame
    summary: pd.DataFrame
    tests: pd.DataFrame
    curves: pd.DataFrame
    ranks: pd.DataFrame
    findings: list[tuple[str, str]]
    winner: str | None
    description: str
    folds: dict[str, Folds]
    evaluations: int | None
    maximize: dict[str, bool]
    n_reused: int
    error: str
    optimum: float | None
    _searches: pd.DataFrame  # the trials that have steps and logs

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Each run's curve: `evaluations`, `seconds` and `best` at each gain, and at its end."""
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
        """The "summary" or the deciding "tests" as a `tabular` for the package booktabs."""
        if table == "summary":
            return export.latex(self.overview().reset_index(), self.summary.index.nlevels)
        if table != "tests":
            raise unknown("table", table, ["summary", "tests"])
        tests = self.tests[(self.tests.dataset == convergence.ALL) | (len(self.folds) == 1)]
        numbers = tests[["difference", "low", "high", "p_holm"]].map("{:.3g}".format)
        text = tests[["measure", "first", "second", "better"]].fillna("").join(numbers)
        text["measure"] = text["measure"].str.replace("_", " ")
        return export.latex(text.rename(columns={"p_holm": "p (Holm)"}), 4)

    def to_iohanalyzer(self, path: PathLike) -> None:
        """Write each run's curve as IOHanalyzer reads it: to a folder, or to a `.zip` file."""
        export.write_iohanalyzer(path, self._searches, self.maximize)

    @property
    def sentences(self) -> list[str]:
        return [f"{heading}: {text}" if heading else text for heading, text in self.findings]

    @property
    def verdict(self) -> str:
        return "\n".join(self.sentences)

    @property
    def failures(self) -> pd.DataFrame:
        """The trials that failed, and why."""
        columns = ["dataset", "variant", "split", "seed", "failure"]
        return self.trials.loc[self.trials.failure.notna(), columns]

    def overview(self) -> pd.DataFrame:
        """The main columns of `summary`, as text."""
        table = pd.DataFrame(
            {
                name.replace("_", " "): self.summary[name].map(form.format, na_action="ignore")
                for name, form in ({self.error: "{:.1%}"} | SHOWN).items()
                if name in self.summary
            }
        )
        if self.optimum is not None:  # there are no data to choose stable markers from
            table = table.drop(columns=["size", "stability", "evaluations"])
            table["solved"] = self.summary.reached_target.map("{:.0%}".format)
            table["expected evaluations"] = self.summary.expected_evaluations.map("{:,.0f}".format)
        if len(self.maximize) > 1:  # or scores of different things would seem to compete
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
