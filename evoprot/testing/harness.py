"""What all checks share: how they fail, and the check that a component is reproducible.

A seed must give the same answers in any run and in any process.
"""

import pickle
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config, wrap_non_picklable_objects

from ..evolve.component import Component
from ..formats.fingerprint import fingerprint
from ..utils.errors import EvoprotError, listing
from ..utils.process_state import seeded_globals, single_threaded

# A difference of fewer standard errors than this is put down to chance. The limit is high so that
# a correct component practically never fails.
MAX_STANDARD_ERRORS = 6

# An exercise runs a component on one case, checks the rules of its kind, and returns its answers.
Exercise = Callable[[Any, Any], Any]

STATELESS_ADVICE = (
    "Work out what it needs from its arguments: `context` has the run's generation and history, "
    "and a fitness has `prepare`."
)
PICKLING_ADVICE = (
    "Keep only plain data in its attributes, open files and connections where they are used, and "
    "define it in a script or in a module that a new process can import."
)


class ContractError(EvoprotError, AssertionError):
    """A component breaks its contract."""


def require(holds: object, component: Any, fault: str, advice: str) -> None:
    """Raise a `ContractError` that names the fault and gives advice, unless `holds` is true."""
    if not holds:
        raise ContractError(f"The {component.kind} {component.name!r} {fault}. {advice}")


@contextmanager
def must_succeed(component: Any, what: str, advice: str) -> Iterator[None]:
    """Turn any exception in the block into a `ContractError`."""
    try:
        yield
    except ContractError:
        raise
    except Exception as error:
        cause = error.__cause__ if isinstance(error, EvoprotError) and error.__cause__ else error
        if "read-only" in str(cause):
            advice = "What it is given is read-only: change a copy."
        detail = f"{type(cause).__name__}: {cause}".rstrip(".")
        raise ContractError(
            f"The {component.kind} {component.name!r} failed {what} ({detail}). {advice}"
        ) from error


def check_repeatable(component: Component, exercise: Exercise, cases: Sequence[Any]) -> None:
    """Check that each case gives the same answers when run again, and in a worker process."""
    # The worker runs only the last case, so it differs if the earlier cases leave state behind.
    pickled = pickle_for_worker(component, (exercise, component, cases[-1]))
    state = _state(component)
    for case in cases:
        answers, next_draws = _run_case(exercise, component, case, global_seed=1)
        changed = [key for key, now in _state(component).items() if now != state.get(key)]
        fault = f"keeps state between runs in its {listing(changed)}"
        require(not changed, component, fault, STATELESS_ADVICE)

        again, other_next_draws = _run_case(exercise, component, case, global_seed=2)
        seeds_globals = any(a == b for a, b in zip(next_draws, other_next_draws, strict=True))
        if answers != again:
            require(
                answers == _run_case(exercise, component, case, global_seed=1)[0],
                component,
                "answers differently when a run is repeated",
                "Either it makes a generator of its own, and should draw from `context.rng`, or it "
                f"keeps state between runs in a class, module or closure. {STATELESS_ADVICE}",
            )
        require(
            answers == again and not seeds_globals,
            component,
            "uses the global generator of `random` or `numpy.random`",
            "Draw from `context.rng`. In a fitness, give libraries `random_state=context.seed`, "
            "and in `prepare` use `data.rng()`.",
        )

    with (
        must_succeed(component, "in a worker process", PICKLING_ADVICE),
        parallel_config("loky", inner_max_num_threads=1),
    ):
        (in_worker,) = Parallel(2)([delayed(_in_worker)(pickled)])
    require(
        in_worker == answers,
        component,
        "answers differently in a fresh process",
        "Keep nothing from one run to the next in a class or module, and sort any set of strings "
        f"before using its order. {STATELESS_ADVICE}",
    )


def pickle_for_worker(component: Component, thing: Any) -> bytes:
    """Pickle `thing` as joblib would to send it to a worker."""
    with must_succeed(component, "to be sent to a worker process", PICKLING_ADVICE):
        return pickle.dumps(wrap_non_picklable_objects(thing, keep_wrapper=False))


def _in_worker(pickled: bytes) -> str:
    # If joblib unpickled the component itself, a failure would break its pool of workers.
    exercise, component, case = pickle.loads(pickled)
    try:
        return _run_case(exercise, component, case, global_seed=1)[0]
    except ContractError as error:  # It passed in the main process, so its advice would mislead.
        raise error.__cause__ or RuntimeError(error) from None


def _run_case(
    exercise: Exercise, component: Component, case: Any, global_seed: int
) -> tuple[str, tuple[float, float]]:
    """Return a digest of the answers, and the next number of each global random generator."""
    with single_threaded(), seeded_globals(global_seed):
        answers = fingerprint(exercise(component, case))
        return answers, (random.random(), np.random.random())  # noqa: NPY002


def _state(component: Component) -> dict[str, Any]:
    return {key: _digest(value) for key, value in vars(component).items()}


def _digest(value: Any) -> Any:
    if isinstance(value, Component):
        return _state(value)
    if isinstance(value, list | tuple):
        return list(map(_digest, value))
    # A function may keep a harmless counter outside itself. Harmful state shows in its answers.
    return id(value) if isinstance(value, FunctionType) else fingerprint(value)
