"""What `assess` returns."""

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...core.arrays import FloatArray
from ...core.outcomes.base import Metrics, Outcome
from ...core.outcomes.intervals import Estimate
from ...core.wording import counted, printable
from ..folds import Folds
from .stability import Stability


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """How well a whole procedure predicts subjects that it has not seen. Print it.

    Attributes
    ----------
    summary
        `estimate`, `low` and `high` (95%) of balanced_accuracy, accuracy, sensitivity,
        specificity, auc, and sensitivity_at_specificity (at `fixed_specificity`).
    classes, positive
        Among more than two classes `positive` is None unless it was given, and each class is
        positive in turn.
    predictions
        A row for each sample in each repeat: sample, row, subject, repeat, fold, truth, predicted,
        and `score_CLASS`, a probability if the classifier has them.
    confusion, roc
        True x predicted classes, in subjects. For each positive class, the sensitivity by
        1 - specificity. Both are means over the repeats.
    optimism
        For the training rows, and the search's own score if that is an accuracy: the metric, what
        was `claimed`, what was `held_out`, and the difference, `optimism`.
    panels, stability
        Each fold's markers, and how alike they are. None if nothing selects features.
    by_size
        By cap on the panel: balanced_error, low, high, and the mean number of markers. Empty
        unless a PanelSearch makes the predictions.
    baselines
        On the same folds: balanced_accuracy, low, high, auc, markers. Empty unless asked for.
    p_value, null_scores
        The permutation test, and each permutation's balanced accuracy. None and empty without it.
    folds, n_samples, n_subjects, seed, notes
        `str(folds)` describes them. `notes` are sentences that a reader of the result should see.
    """

    outcome: Outcome
    metrics: Metrics
    summary: pd.DataFrame
    predictions: pd.DataFrame
    optimism: pd.DataFrame
    panels: list[list[str]] | None
    stability: Stability | None
    by_size: pd.DataFrame
    baselines: pd.DataFrame
    p_value: float | None
    null_scores: FloatArray
    folds: Folds
    n_samples: int
    n_subjects: int
    seed: int
    notes: list[str]

    def __post_init__(self) -> None:
        vars(self).update(self.metrics.details())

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

    def describe(self) -> list[tuple[str, str]]:
        """The result as (heading, text) pairs of plain text. A heading may repeat."""
        lines = [*self.metrics.describe(), ("Held out in", str(self.folds))]
        if self.p_value is not None:
            count = len(self.null_scores)
            lines.append(
                ("Against chance", f"p = {self.p_value:.3g} ({counted(count, 'permutation')})")
            )
        for source, metric, *_, optimism in self.optimism.itertuples():
            text = f"{optimism:+z.3f} in {metric.replace('_', ' ')} on the {source}"
            lines.append(("Optimism", text))
        if self.stability is not None:
            lines.append(("Stability", str(self.stability)))
        for name, estimate, low, high, *_, markers in self.baselines.itertuples():
            size = "" if np.isnan(markers) else f", {counted(round(markers), 'marker')}"
            lines.append(("Baseline", f"{Estimate(estimate, low, high)} {name}{size}"))
        return lines + [("Note", note) for note in self.notes]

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
        return f"Held-out performance on {self.n_subjects:,} subjects, with 95% intervals"
