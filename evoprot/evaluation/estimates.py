"""What every test of a model or a procedure reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..outcomes.base import Outcome
from ..outcomes.cutoff import AIMS
from ..outcomes.metrics import Estimate, Metrics
from ..utils.errors import listing
from ..utils.wording import printable
from .folds import Fold
from .runner import FoldResult, pooled
from .subgroups import metric_name, subgroup_lines

NO_EVIDENCE = "There is no clear evidence that the panel does better than guessing."


@dataclass(eq=False, repr=False)
class Question:
    """What the user asks of an `outcome`, which a cut-off that is locked for an `aim` changes."""

    outcome: Outcome
    aim: tuple[str, float] | None  # what a cut-off was locked for, such as ("specificity", 0.99)

    @property
    def question(self) -> str:
        """The metric that answers the user: the headline, or what a locked cut-off leaves open."""
        if self.aim is None:
            return self.outcome.metric
        return "sensitivity" if self.aim[0] == "specificity" else "specificity"

    @property
    def question_name(self) -> str:
        """The `question` in words."""
        of = f" at a locked {self.aim[0]} of {100 * self.aim[1]:g}%" if self.aim else ""
        return metric_name(self.question) + of

    def shown(self, value: float, metric: str | None = None) -> str:
        """Return a `value` of a `metric`, by default of the `question`, as text."""
        if (metric := metric or self.question) in (*AIMS, "accuracy", "balanced_accuracy"):
            return f"{value:.1%}"
        return f"{value:.3g}" if metric == "rmse" else f"{value:z.2f}"

    @property
    def guessing(self) -> float:
        """What guessing gives for the `question`."""
        return 1 - self.aim[1] if self.aim else self.outcome.chance


@dataclass(eq=False, repr=False)
class Estimates(Question):
    """What an `Assessment` and a `Validation` have in common.

    The outcome's `details`, such as the `confusion` matrix of classes, become attributes too.
    """

    metrics: Metrics
    predictions: pd.DataFrame
    notes: list[str]
    by_subgroup: pd.DataFrame

    heading: ClassVar[str]

    def __post_init__(self) -> None:
        self.summary = self.metrics.summary()
        self.n_samples, self.n_subjects = map(int, self.predictions[["row", "subject"]].nunique())
        self.details = self.metrics.details()
        vars(self).update(self.details)

    if TYPE_CHECKING:

        def __getattr__(self, detail: str) -> Any: ...

    @property
    def headline(self) -> Estimate:
        """The outcome's main metric, such as the balanced accuracy."""
        return Estimate(*self.summary.loc[self.outcome.metric])

    def in_words(self, metric: str | None = None) -> str:
        """Return a `metric`, by default the `question`, with its interval, for a sentence."""
        found = (self.shown(value, metric) for value in self.summary.loc[metric or self.question])
        return "{} (95% interval {} to {})".format(*found)

    @property
    def context(self) -> str:
        """The sentences that go with the `question`: what else was measured, and guessing."""
        if self.aim is not None:
            return (
                f"Guessing gives {100 * self.guessing:.3g}%. The {self.aim[0]} came out at "
                f"{self.in_words(self.aim[0])}."
            )
        guessing = f"Guessing gives {self.outcome.shown(self.outcome.chance, rough=True)}."
        if "mean_error" in self.summary.index:
            return f"{guessing} The mean error in classes was {self.in_words('mean_error')}."
        return guessing

    @property
    def beats_chance(self) -> bool:
        """Whether the whole interval of the headline lies above guessing."""
        return bool(self.headline.low > self.outcome.chance)

    @property
    def no_calls(self) -> pd.DataFrame:
        """The predictions for samples that `evoprot.call` gives no answer, with the reason."""
        return self.predictions[self.predictions["no_call"].notna()]

    def describe(self) -> list[tuple[str, str]]:
        """Return the result as (heading, text) pairs of plain text. A heading may repeat."""
        lines = self.metrics.describe()
        if not np.isnan(slope := self.details.get("calibration_slope") or np.nan):
            lines.append(("Calibration slope", f"{slope:.2f} (1 is right, and less is too sure)"))
        if len(refused := self.no_calls):
            lines.append(
                (
                    "No call",
                    f"{len(refused) / len(self.predictions):.1%} of the tests, on "
                    f"{listing(refused['sample'].unique(), 3)}: "
                    f"{refused['no_call'].mode()[0].rstrip('?')}. The estimates count the model's "
                    "answer for these too.",
                )
            )
        lines += [*self._extra_lines(), *subgroup_lines(self.by_subgroup, self.question)]
        return [*lines, *(("Note", note) for note in self.notes)]

    def _extra_lines(self) -> list[tuple[str, str]]:
        """Return the lines of `describe` that only this kind of result has."""
        raise NotImplementedError

    def __repr__(self) -> str:
        lines = (f"{heading:<19} {printable(text)}" for heading, text in self.describe())
        return "\n".join([self._title, *lines])

    def _repr_html_(self) -> str:
        left = 'style="text-align: left"'
        rows = "".join(
            f"<tr><th {left}>{escape(heading)}</th><td {left}>{escape(text)}</td></tr>"
            for heading, text in self.describe()
        )
        return f"<table><caption {left}>{self._title}</caption>{rows}</table>"

    @property
    def _title(self) -> str:
        return f"{self.heading} on {self.n_subjects:,} subjects, with 95% intervals"


def prediction_table(
    cohort: Cohort, folds: Sequence[Fold], results: Sequence[FoldResult]
) -> pd.DataFrame:
    """Make a row for each test of a sample, with its fold, its truth and the prediction."""
    tested, outcome = pooled(cohort, folds, results), cohort.outcome
    reasons = np.concatenate(
        [
            np.full(len(result.predicted), "", object) if result.reasons is None else result.reasons
            for result in results
        ]
    )
    return pd.DataFrame(
        {
            "sample": cohort.ids.to_flat_index()[tested.rows],
            "row": tested.rows,
            "subject": tested.subjects,
            "repeat": tested.repeats,
            "fold": tested.folds,
            **outcome.take(tested.rows).truth_columns(),
            "predicted": outcome.as_given(tested.predicted),
            **outcome.score_columns(tested.scores, "score_{}"),
            "no_call": [reason or None for reason in reasons],
        }
    ).sort_values(["repeat", "row"], ignore_index=True)
