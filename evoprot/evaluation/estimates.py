"""What every test of a model or a procedure reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..outcomes.base import Outcome
from ..outcomes.metrics import Estimate, Metrics
from ..utils.errors import listing
from ..utils.wording import printable
from .folds import Fold
from .runner import FoldResult, pooled


@dataclass(eq=False, repr=False)
class Estimates:
    """What an `Assessment` and a `Validation` have in common.

    The outcome's `details`, such as the `confusion` matrix of classes, become attributes too.
    """

    outcome: Outcome
    metrics: Metrics
    predictions: pd.DataFrame
    notes: list[str]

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
        return [*lines, *self._extra_lines(), *(("Note", note) for note in self.notes)]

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
