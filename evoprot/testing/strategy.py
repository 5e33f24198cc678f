"""The check of a strategy."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..contracts.context import Context
from ..contracts.strategy import Strategy
from ..plugin.hookspecs import hookimpl
from .failures import require, trying
from .repeatability import check_repeatable
from .samples import LOOSE, TIGHT, Cost, Gain, contexts_of, suited_encodings

GENERATIONS = 6
ADVICE = (
    "`generate` returns genomes, one a row, also while `context.population` is empty. `update` "
    "returns None or the next population. Merit may be negative, all alike, or minus infinity."
)


def check_strategy(strategy: Any, **settings: Any) -> None:
    """Check a strategy on scores and on costs, under loose and tight limits, and across a resume.

    `settings` go to the search. Without an `encoding`, each built-in one that it suits is tried.
    """
    strategy = Strategy.resolve(strategy)
    encodings = suited_encodings(strategy, settings.get("encoding"))
    reported = tuple(sorted(strategy.needs()))
    common = {
        "selection": "elitism",
        "mutation": "replace_gene",
        "stop": {"name": "generations", "limit": GENERATIONS},
    }
    cases = [
        common | {"encoding": encoding, "fitness": fitness, **limits} | settings
        for encoding in encodings
        for fitness, limits in ((Cost(reported), TIGHT), (Gain(reported), LOOSE))
    ]
    check_repeatable(strategy, _exercise, cases)
    plain = cases[-1] | {"fitness": Gain(reported)}
    require(
        _exercise(strategy, plain, "keys")
        == _exercise(strategy, plain | {"fitness": Cost(reported, -1.0)}, "keys"),
        strategy,
        "searches differently when a score is given as a cost",
        "Prefer higher `merit`, which is turned so for every fitness, unlike `scores`.",
    )
    with TemporaryDirectory() as folder:
        stored = cases[-1] | {"checkpoint": Path(folder, "run")}
        with trying(strategy, "to write a checkpoint", ADVICE), suppress(_Halt):
            contexts_of(**stored, strategy=strategy, observers=[_Halter()])
        require(
            _exercise(strategy, stored)[-1] == _exercise(strategy, cases[-1])[-1],
            strategy,
            "ends differently when it resumes from a checkpoint",
            "Keep all that it remembers in `context.state`, under keys without a leading _.",
        )


def _exercise(strategy: Strategy, settings: dict[str, Any], what: str = "scores") -> list[Any]:
    with trying(strategy, "in a search", ADVICE):
        contexts = contexts_of(**settings, strategy=strategy)
    return [(repr(getattr(one.population, what).tolist()), one.evaluations) for one in contexts]


class _Halt(BaseException):
    pass


class _Halter:
    @hookimpl
    def evoprot_generation_end(self, context: Context) -> None:
        if context.generation == GENERATIONS // 2:
            raise _Halt
