"""From the outcomes of the folds to the tables of an assessment."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from .cohort import Cohort
from .folds import Fold
from .metrics import HeldOut
from .outcome import Outcome

Outcomes = Sequence[Outcome]  # one for each fold


def held_out(cohort: Cohort, folds: Sequence[Fold], outcomes: Outcomes) -> HeldOut:
    return HeldOut.of(cohort, folds, [outcome.predicted for outcome in outcomes])


def prediction_table(cohort: Cohort, folds: Sequence[Fold], outcomes: Outcomes) -> pd.DataFrame:
    tested = held_out(cohort, folds, outcomes)
    rows = np.concatenate([fold.test for fold in folds])
    scores = np.concatenate([outcome.scores for outcome in outcomes])
    return pd.DataFrame(
        {
            "sample": cohort.ids.to_flat_index()[rows],
            "row": rows,
            "subject": tested.subjects,
            "repeat": tested.repeats,
            "fold": np.repeat([fold.number for fold in folds], [len(fold.test) for fold in folds]),
            "truth": cohort.y(rows),
            "predicted": cohort.classes[tested.predicted],
            **{f"score_{label}": one for label, one in zip(cohort.classes, scores.T, strict=True)},
        }
    ).sort_values(["repeat", "row"], ignore_index=True)


def size_table(cohort: Cohort, folds: Sequence[Fold], outcomes: Outcomes) -> pd.DataFrame:
    """Balanced error at each cap on the panel that every fold can meet."""
    ladders, rows = [outcome.by_size for outcome in outcomes], {}
    for size in sorted({size for ladder in ladders for size in ladder}):
        if all(ladder and min(ladder) <= size for ladder in ladders):
            markers, predicted = zip(*(one[min(size, max(one))] for one in ladders), strict=True)
            accuracy, low, high = HeldOut.of(cohort, folds, predicted).balanced_accuracy()
            rows[size] = 1 - accuracy, 1 - high, 1 - low, np.mean(markers)
    columns = ["balanced_error", "low", "high", "markers"]
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="size"), columns)


def optimism_table(outcomes: Outcomes, summary: pd.DataFrame) -> pd.DataFrame:
    claims = pd.DataFrame([outcome.claims for outcome in outcomes]).mean().sort_index()
    table = pd.DataFrame(claims.index.tolist(), columns=["source", "metric"])
    table["claimed"] = claims.to_numpy()
    table["held_out"] = summary.loc[table["metric"], "estimate"].to_numpy()
    table["optimism"] = table["claimed"] - table["held_out"]
    return table.drop_duplicates("source", keep="last").set_index("source")


def baseline_table(
    cohort: Cohort,
    folds: Sequence[Fold],
    baselines: Mapping[str, Outcomes],
    positive: int | None,
) -> pd.DataFrame:
    rows = []
    for outcomes in baselines.values():
        tested = held_out(cohort, folds, outcomes)
        area = tested.auc(np.concatenate([outcome.scores for outcome in outcomes]), positive)
        sizes = [len(outcome.markers) for outcome in outcomes if outcome.markers is not None]
        rows.append((*tested.balanced_accuracy(), area, np.mean(sizes) if sizes else np.nan))
    columns = ["balanced_accuracy", "low", "high", "auc", "markers"]
    return pd.DataFrame(rows, pd.Index(list(baselines), name="baseline"), columns)
