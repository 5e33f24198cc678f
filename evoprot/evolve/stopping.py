"""The contract of a stopping rule, and the two ways to combine rules."""

import math
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Self

from pydantic import Field

from ..utils.errors import unknown
from .component import Component, FunctionComponent
from .context import Budget, Context
from .parameters import split_nested


class StopRule(Component):
    """Ends a run. Implement `check`."""

    kind = "stop"

    def check(self, context: Context) -> str | bool | None:
        """Decide, after each generation, whether to stop.

        Parameters
        ----------
        context
            The run so far.

        Returns
        -------
        str, bool or None
            The reason to stop, or True for the rule's name. None or False goes on.
        """
        raise NotImplementedError("implement check(self, context)")

    def reason(self, context: Context) -> str | None:
        """Call `check`, and give its answer as text.

        Parameters
        ----------
        context
            The run so far.

        Returns
        -------
        str or None
            The reason to stop, or None to go on.
        """
        verdict = self.check(context)
        return None if not verdict else verdict if isinstance(verdict, str) else self.name

    def needs(self) -> set[str]:
        """The metrics that the fitness must report for this rule to work."""
        return set()

    def budget(self, population_size: int) -> float:
        """Optional: say when this rule is sure to fire, so that `compare` can replace it.

        Parameters
        ----------
        population_size
            That of the search.

        Returns
        -------
        float
            The number of evaluations, not counting a fitness's own local search, or infinity.
        """
        return math.inf

    def evaluations_left(self, context: Context) -> float:
        """Optional: limit the size of the coming generation.

        Parameters
        ----------
        context
            The run so far.

        Returns
        -------
        float
            How many more panels may be scored. Once it is 0, `check` must fire.
        """
        return math.inf

    def generations_left(self, context: Context) -> float:
        """Optional: tell the strategy how many more generations there will be at most.

        Parameters
        ----------
        context
            The run so far. Its `history` is empty before generation 0.

        Returns
        -------
        float
            Their number, the coming one included.
        """
        return math.inf

    def seconds_left(self, context: Context) -> float:
        """Optional: end the coming generation between two evaluations.

        Parameters
        ----------
        context
            The run so far.

        Returns
        -------
        float
            The time that is left. Once it is 0, `check` must fire.
        """
        return math.inf

    @classmethod
    def resolve(cls, spec: Any) -> Any:
        """Build a stopping rule from any form that a search accepts.

        Parameters
        ----------
        spec
            As for any component, or a list of rules.

        Returns
        -------
        StopRule
            The rule. That of a list fires when any of its rules does.
        """
        return AnyOf(tuple(spec)) if isinstance(spec, list | tuple) else super().resolve(spec)

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> "StopRule":
        return FunctionStopRule(function)


def budget_left(rule: StopRule, context: Context) -> Budget:
    """What a rule leaves to the coming generation and those after it."""
    used = context.evaluations, context.generation + bool(context.history), context.seconds
    limits = rule.evaluations_left, rule.generations_left, rule.seconds_left
    left = [max(limit(context), 0) for limit in limits]
    shares = (past / (past + rest) if rest else 1.0 for past, rest in zip(used, left, strict=True))
    evaluations, generations, seconds = left
    return Budget(evaluations, generations, seconds, spent=max(shares))


class FunctionStopRule(FunctionComponent, StopRule):
    called_with = ("context",)

    def check(self, context: Context) -> Any:
        return self.function(context)


class Combination(StopRule):
    """Rules whose parameters are reached by name, as in `generations__limit`."""

    rules: Annotated[tuple[StopRule, ...], Field(min_length=1)]

    def needs(self) -> set[str]:
        return set().union(*(rule.needs() for rule in self.rules))

    def _each(self, context: Context) -> Iterator[tuple[StopRule, Context]]:
        return ((rule, context.within(str(place))) for place, rule in enumerate(self.rules))

    def _names(self) -> set[str]:
        nested = (rule._names() for rule in self.rules if isinstance(rule, Combination))
        return {rule.name for rule in self.rules}.union(*nested)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = {"rules": self.rules}
        for rule in self.rules if deep else ():
            params |= {f"{rule.name}__{key}": item for key, item in rule.get_params().items()}
        return params

    def replace(self, **params: Any) -> Self:
        direct, nested = split_nested(params)
        for key in direct.keys() - {"rules"}:
            raise unknown("parameter of these stopping rules:", key, self.get_params())
        base = type(self)(direct.get("rules", self.rules))
        for name in nested.keys() - base._names():
            raise unknown("rule among those of this search:", name, base._names())

        def changed(rule: StopRule) -> StopRule:
            own = nested.get(rule.name, {})
            if isinstance(rule, Combination):
                inner = rule._names()
                own = own | {key: params[key] for key in params if key.split("__")[0] in inner}
            return rule.replace(**own)

        return type(self)(tuple(map(changed, base.rules)))


class AnyOf(Combination):
    """Stops when one of `rules` fires, and gives its reason."""

    def check(self, context: Context) -> str | None:
        reasons = (rule.reason(own_context) for rule, own_context in self._each(context))
        return next(filter(None, reasons), None)

    def budget(self, population_size: int) -> float:
        return min(rule.budget(population_size) for rule in self.rules)

    def evaluations_left(self, context: Context) -> float:
        return min(rule.evaluations_left(own) for rule, own in self._each(context))

    def generations_left(self, context: Context) -> float:
        return min(rule.generations_left(own) for rule, own in self._each(context))

    def seconds_left(self, context: Context) -> float:
        return min(rule.seconds_left(own) for rule, own in self._each(context))


class AllOf(Combination):
    """Stops when all of `rules` fire at once, and gives every reason."""

    def check(self, context: Context) -> str | None:
        reasons = [reason for rule, own in self._each(context) if (reason := rule.reason(own))]
        return " and ".join(reasons) if len(reasons) == len(self.rules) else None

    def budget(self, population_size: int) -> float:
        return max(rule.budget(population_size) for rule in self.rules)

    def evaluations_left(self, context: Context) -> float:
        return max(rule.evaluations_left(own) for rule, own in self._each(context))

    def generations_left(self, context: Context) -> float:
        return max(rule.generations_left(own) for rule, own in self._each(context))

    def seconds_left(self, context: Context) -> float:
        return max(rule.seconds_left(own) for rule, own in self._each(context))


def any_of(*rules: Any) -> StopRule:
    """Combine stopping rules so that any of them ends the run, as a list of them does.

    Parameters
    ----------
    *rules
        Each in any form that `stop` accepts.

    Returns
    -------
    StopRule
        A rule that gives the reason of the first that fires.
    """
    return AnyOf(rules)


def all_of(*rules: Any) -> StopRule:
    """Combine stopping rules so that the run ends when all of them fire at once.

    Parameters
    ----------
    *rules
        Each in any form that `stop` accepts.

    Returns
    -------
    StopRule
        A rule that gives every reason.
    """
    return AllOf(rules)
