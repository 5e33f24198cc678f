"""What `assess` returns."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import FloatArray
from ..wording import counted, printable
from .folds import Folds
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

    summary: pd.DataFrame
    classes: list[Any]
    positive: Any
    fixed_specificity: float
    predictions: pd.DataFrame
    confusion: pd.DataFrame
    roc: pd.DataFrame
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

    @property
    def beats_chance(self) -> bool:
        """Whether the whole interval of the balanced accuracy lies above guessing."""
        return bool(self.summary.loc["balanced_accuracy", "low"] > 1 / len(self.classes))

    def describe(self) -> list[tuple[str, str]]:
        """The result as (heading, text) pairs of plain text. A heading may repeat."""
        headings = {
            "auc": "AUC",
            "sensitivity_at_specificity": f"Sens. at {100 * self.fixed_specificity:g}% spec.",
        }
        lines = [
            (headings.get(name, name.replace("_", " ").capitalize()), _with_interval(*row))
            for name, *row in self.summary.itertuples()
        ]
        positive = "each in turn" if self.positive is None else repr(str(self.positive))
        lines += [("Positive class", positive), ("Held out in", str(self.folds))]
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
        for name, *estimate, _, markers in self.baselines.itertuples():
            size = "" if np.isnan(markers) else f", {counted(round(markers), 'marker')}"
            lines.append(("Baseline", f"{_with_interval(*estimate)} {name}{size}"))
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


def _with_interval(estimate: float, low: float, high: float) -> str:
    return f"{estimate:.3f} ({low:.3f} to {high:.3f})"
