"""The answer of an analysis, with all that qualifies it. What takes most from it comes first."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from ...utils.errors import listing
from ..assessment.details import COVARIATES_ALONE
from ..assessment.result import Assessment

NOTABLE = 0.05  # An annotation that lowers the headline by this much leads the answer.


def leading_figure(result: Assessment, unaided: Assessment | None) -> tuple[float, str]:
    """The one figure that a reader takes away, and what it is."""
    if unaided is not None:
        return unaided.headline.estimate, "held out, without the given markers"
    for name, estimate, *_ in _lowered(result).itertuples():
        return estimate, f"held out, among samples alike in {name!r}"
    return result.headline.estimate, "held out, unadjusted" if _inseparable(result) else "held out"


def _lowered(result: Assessment) -> pd.DataFrame:
    """The annotation that takes most from the headline, if it takes much."""
    adjusted = result.adjusted.sort_values("estimate")
    is_lower = adjusted["estimate"] < result.headline.estimate - NOTABLE
    return adjusted[is_lower].head(int(result.beats_chance))


def _inseparable(result: Assessment) -> list[str]:
    """The annotations from which the outcome follows, so that nothing can be adjusted for them."""
    adjusted = result.adjusted["estimate"]
    return list(adjusted.index[adjusted.isna()]) if result.beats_chance else []


def conclusions(result: Assessment, unaided: Assessment | None) -> Iterator[str]:
    """Yield the answer's sentences. `unaided` is the assessment without the user's own markers."""
    outcome, headline = result.outcome, result.headline

    def shown(estimate: Any) -> str:
        return "{} (95% interval {} to {})".format(*map(outcome.shown, estimate))

    inseparable, lowered = _inseparable(result), _lowered(result)
    if inseparable:
        yield (
            f"No test on these data can tell the outcome from {listing(inseparable)}. Unless that "
            "merely restates the outcome, what follows is no evidence of a marker."
        )
    for name, *estimate in lowered.itertuples():
        left = (
            "" if estimate[1] > outcome.chance else ", so nothing shows that the panel adds to it"
        )
        yield (
            f"Among samples alike in {name!r}, which goes with the outcome, the "
            f"{outcome.metric_name} was {shown(estimate)}{left}."
        )

    if unaided is not None:
        yield (
            f"Without the markers that were given to it, on samples that it had never seen, the "
            f"search's {outcome.metric_name} was {shown(unaided.headline)}. With them it was "
            f"{shown(headline)}, but their choice was not tested."
        )
    else:
        opening = "Unadjusted, on" if inseparable or len(lowered) else "On"
        yield (
            f"{opening} samples that it had never seen, this procedure's {outcome.metric_name} was "
            f"{shown(headline)}."
        )
    yield f"Guessing gives {outcome.shown(outcome.chance, rough=True)}."
    if not (unaided or result).beats_chance:
        yield "There is no clear evidence that the panel does better."
    if len(table := result.added_value):
        is_locked = table["estimate"]["both"] != headline.estimate
        yield (
            f"{'Without the cut-off, the' if is_locked else 'The'} covariates alone reach "
            f"{outcome.shown(table['estimate'][COVARIATES_ALONE])}, and "
            f"the panel adds {shown(table.loc['added value'])}."
        )
    if result.within_subjects is not None:
        yield f"Within a subject, {result.within_subjects.estimate:.0%} of pairs were put in order."
