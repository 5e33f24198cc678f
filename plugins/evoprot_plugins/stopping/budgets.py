"""Rules that stop when a budget is spent."""

from typing import Annotated

from pydantic import Field

from evoprot import Context, Count, NonNegative, StopRule


class Generations(StopRule):
    """Stops after `limit` generations of offspring."""

    limit: Annotated[int, Field(ge=0)] = 100

    def check(self, context: Context) -> bool:
        return context.generation >= self.limit

    def budget(self, population_size: int) -> float:
        return population_size * (self.limit + 1)


class Evaluations(StopRule):
    """Stops after exactly `limit` panels have been scored, repeats included."""

    limit: Count = 20_000

    def check(self, context: Context) -> bool:
        return self.evaluations_left(context) <= 0

    def budget(self, population_size: int) -> float:
        return self.limit

    def evaluations_left(self, context: Context) -> float:
        return self.limit - context.evaluations


class TimeLimit(StopRule):
    """Stops after `seconds`, between two evaluations. Such a run is not repeatable."""

    seconds: NonNegative = 60.0

    def check(self, context: Context) -> bool:
        return self.seconds_left(context) <= 0

    def seconds_left(self, context: Context) -> float:
        return self.seconds - context.seconds
