"""What `assess` returns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...outcomes.metrics import Estimate
from ...utils.arrays import FloatArray
from ...utils.wording import counted
from ..estimates import Estimates
from ..folds import Folds
from .stability import Stability


@dataclass(eq=False, repr=False)
class Assessment(Estimates):
    """How well a whole procedure predicts subjects that it has not seen. Print it.

    Attributes
    ----------
    summary
        `estimate`, `low` and `high` (95%) of balanced_accuracy, accuracy, sensitivity,
        specificity, auc, and sensitivity_at_specificity (at `fixed_specificity`). With a
        `prevalence`, also of ppv and npv. For a number, of r2, rmse and spearman. For survival, of
        c_index, and of the auc at the `horizon`.
    agreement, prediction_interval
        For a number: each sample's observed and predicted value, and what to add to a prediction.
    risk_groups, horizon_calibration
        For survival: Kaplan-Meier curves by third of the risk, and those thirds at the horizon.
    classes, positive
        Among more than two classes `positive` is None unless it was given, and each class is
        positive in turn.
    predictions
        A row for each sample in each repeat: sample, row, subject, repeat, fold, truth, predicted,
        and `score_CLASS`, a probability if the classifier has them, and `no_call`, the reason why
        `evoprot.call` would give none. `no_calls` has those rows.
    calibration, calibration_slope, decision_curve
        From the probabilities, or None. The last needs a `prevalence`.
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
    adjusted
        For each annotation that goes with the outcome, the headline among samples alike in it.
        NaN where the outcome follows from the annotation alone.
    added_value
        With covariates: the headline of these alone, of a panel alone, of both, and the gain.
    within_subjects
        For pairs or matched sets, how often a subject's own samples are put in the right order.
    p_value, null_scores
        The permutation test, and each permutation's balanced accuracy. None and empty without it.
    folds, n_samples, n_subjects, seed, notes
        `str(folds)` describes them. The counts are of those that were held out.
        `notes` are sentences that a reader of the result should see.
    """

    heading = "Held-out performance"

    optimism: pd.DataFrame
    panels: list[list[str]] | None
    stability: Stability | None
    by_size: pd.DataFrame
    baselines: pd.DataFrame
    adjusted: pd.DataFrame
    added_value: pd.DataFrame
    within_subjects: Estimate | None
    p_value: float | None
    null_scores: FloatArray
    folds: Folds
    seed: int

    def _design(self) -> list[tuple[str, str]]:
        lines = [("Held out in", str(self.folds))]
        if self.within_subjects is not None:
            lines.append(("Within subjects", f"{self.within_subjects} of pairs in the right order"))
        lines += [
            (name.capitalize(), str(Estimate(*row))) for name, *row in self.added_value.itertuples()
        ]
        for name, *row in self.adjusted.itertuples():
            found = "cannot be told from the outcome" if np.isnan(row[0]) else Estimate(*row)
            lines.append(("Adjusted", f"for {name}: {found}"))
        if self.p_value is not None:
            count = len(self.null_scores)
            lines.append(
                ("Against chance", f"p = {self.p_value:.3g} ({counted(count, 'permutation')})")
            )
        for source, metric, *_, optimism in self.optimism.itertuples():
            is_headline = metric == self.outcome.metric
            name = self.outcome.metric_name if is_headline else metric.replace("_", " ")
            lines.append(("Optimism", f"{optimism:+z.3f} in {name} on the {source}"))
        if self.stability is not None:
            lines.append(("Stability", str(self.stability)))
        for name, estimate, low, high, *_, markers in self.baselines.itertuples():
            size = "" if np.isnan(markers) else f", {counted(round(markers), 'marker')}"
            lines.append(("Baseline", f"{Estimate(estimate, low, high)} {name}{size}"))
        return lines
