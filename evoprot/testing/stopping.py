"""The check of a stopping rule."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..contracts.context import Context
from ..contracts.stopping import StopRule
from .failures import require, trying
from .repeatability import check_repeatable
from .samples import Cost, Gain, contexts_of, reseeded

ADVICE = (
    "It is first asked at generation 0, when `history` has one row. Scores may be zero or "
    "negative, and `best.metrics` has only what the rule lists in `needs`."
)
LONG_AFTER = 10**9


def check_stop(rule: Any) -> None:
    """Check a stopping rule at each generation of short runs, and long after."""
    rule = StopRule.resolve(rule)
    needs = tuple(sorted(rule.needs()))
    fitnesses = [Gain(needs, scale=0), Cost(needs), Gain(needs)]
    check_repeatable(rule, _exercise, [contexts_of(fitness=fitness) for fitness in fitnesses])


def _exercise(rule: StopRule, contexts: list[Context]) -> list[Any]:
    late = replace(contexts[-1], evaluations=LONG_AFTER, seconds=LONG_AFTER)
    # Several seeds, since one verdict tells little of where a rule's chance comes from.
    return [_verdict(rule, reseeded(one, seed)) for seed in range(8) for one in [*contexts, late]]


def _verdict(rule: StopRule, context: Context) -> Any:
    with trying(rule, f"at generation {context.generation}", ADVICE):
        verdict = rule.check(context)
        left = min(rule.evaluations_left(context), rule.seconds_left(context))
    require(
        verdict is None or isinstance(verdict, str | bool | np.bool_),
        rule,
        f"returns {verdict!r:.60}",
        "Return True or the reason as text to stop, and False or None to go on.",
    )
    require(
        verdict or left > 0,
        rule,
        "leaves no evaluations or seconds, but does not fire",
        "`check` must fire once `evaluations_left` or `seconds_left` reaches 0.",
    )
    return verdict
