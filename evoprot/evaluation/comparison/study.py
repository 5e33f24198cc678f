"""What `compare` returns."""

import html
import textwrap
from dataclasses import dataclass

import pandas as pd

from ...core.wording import printable
from ..folds import Folds
from .questions import RATES

SHOWN = {
    "size": "{:.1f}",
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
        A row for each `dataset`, `variant`, `split` and `seed`. Held out: `balanced_error`,
        `error`. Chosen: `size`, `panel`. Of the search: `fitness`, `search_score`, `evaluations`,
        `evaluations_to_target` (infinite if never), `stop_reason`, `random_state`. Also `seconds`
        and `failure`. What does not apply is missing, as is the size where nothing selects.
    summary
        Means by variant, or by data set and variant if there are several. `low` and `high` bound
        `balanced_error`, `stability` is the Nogueira index, `evaluations_to_target` is a median.
    tests
        A row for each `dataset`, `measure` and pair. `difference` is `first` less `second`, with
        its 95% interval from `low` to `high`, and `effect_size` is it in standard deviations.
        `better` names a variant only if `p_holm` is under 0.05. `question` is "prediction" or
        "search". Rows across data sets have the dataset "all data sets".
    curves
        For each `dataset`, `fitness`, `variant` and `axis` ("evaluations" or "seconds"): the
        `median` best score `at` each point, and its quartiles `low` and `high`.
    ranks
        The `mean_rank` of each `variant`, 1 being the best, by `dataset`, `measure` and `fitness`.
        Across data sets, `friedman_p` tests whether three or more variants rank alike.
    findings, verdict, winner
        What the tests show, as (heading, text) pairs and as one text;
        and the variant shown to predict best, or None.
    description, folds, evaluations, maximize, n_reused
        The design in words; each data set's splits; the common budget, or None; each fitness's
        direction; and how many trials came from the store.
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
        error = "{:.1%}" if self.error in RATES else "{:.3g}"
        table = pd.DataFrame(
            {
                name.replace("_", " "): self.summary[name].map(form.format, na_action="ignore")
                for name, form in ({self.error: error} | SHOWN).items()
            }
        )
        if len(self.maximize) > 1:  # or scores of different things would seem to compete
            table.insert(3, "fitness", self.summary.fitness)
        return table.dropna(axis=1, how="all").astype(object).fillna("")

    def __str__(self) -> str:
        overview = self.overview().rename(index=printable)
        table = [] if overview.empty else [overview.to_string(index_names=False), ""]
        lines = [self.description, *self.sentences]
        first, *rest = (textwrap.fill(line, 100, subsequent_indent="  ") for line in lines)
        return "\n".join([first, "", *table, *rest])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        lines = [self.description, *self.sentences]
        first, *rest = (f"<p>{html.escape(line)}</p>" for line in lines)
        return "".join([first, self.overview().to_html(index_names=False, border=0), *rest])
