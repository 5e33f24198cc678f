"""What every component owes: the same answers from the same seed, in any run and any process."""

import pickle
import random
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np
from joblib import Parallel, delayed, parallel_config, wrap_non_picklable_objects

from ..contracts.component import Component
from ..core.errors import listing
from ..core.process_state import seeded_globals, single_threaded
from ..formats.fingerprint import fingerprint
from .failures import ContractError, require, trying

# Puts a component through one case, checks what is particular to its kind, and returns its answers.
Exercise = Callable[[Any, Any], Any]

STATELESS = (
    "Work out what it needs from its arguments: `context` has the run's generation and history, "
    "and a fitness has `prepare`."
)
PORTABLE = (
    "Keep only plain data in its attributes, open files and connections where they are used, and "
    "define it in a script or in a module that a new process can import."
)


def check_repeatable(component: Component, exercise: Exercise, cases: Sequence[Any]) -> None:
    # The worker gets the last case alone, so whatever the others leave behind shows there.
    parcel = packed(component, (exercise, component, cases[-1]))
    state = _state(component)
    for case in cases:
        answers, globals_left = _attempt(exercise, component, case, global_seed=1)
        changed = [key for key, now in _state(component).items() if now != state.get(key)]
        fault = f"keeps state between runs in its {listing(changed)}"
        require(not changed, component, fault, STATELESS)

        again, other_globals_left = _attempt(exercise, component, case, global_seed=2)
        seeds_globals = any(a == b for a, b in zip(globals_left, other_globals_left, strict=True))
        if answers != again:
            require(
                answers == _attempt(exercise, component, case, global_seed=1)[0],
                component,
                "answers differently when a run is repeated",
                "Either it makes a generator of its own, and should draw from `context.rng`, or it "
                f"keeps state between runs in a class, module or closure. {STATELESS}",
            )
        require(
            answers == again and not seeds_globals,
            component,
            "uses the global generator of `random` or `numpy.random`",
            "Draw from `context.rng`. In a fitness, give libraries `random_state=context.seed`, "
            "and in `prepare` use `data.rng()`.",
        )

    with (
        trying(component, "in a worker process", PORTABLE),
        parallel_config("loky", inner_max_num_threads=1),
    ):
        (in_worker,) = Parallel(2)([delayed(_in_worker)(parcel)])
    require(
        in_worker == answers,
        component,
        "answers differently in a fresh process",
        "Keep nothing from one run to the next in a class or module, and sort any set of strings "
        f"before using its order. {STATELESS}",
    )


def packed(component: Component, thing: Any) -> bytes:
    """`thing` as joblib would send it to a worker."""
    with trying(component, "to be sent to a worker process", PORTABLE):
        return pickle.dumps(wrap_non_picklable_objects(thing, keep_wrapper=False))


def _in_worker(parcel: bytes) -> str:
    # Unpacked here, where a failure is an ordinary error and does not break the pool.
    exercise, component, case = pickle.loads(parcel)
    try:
        return _attempt(exercise, component, case, global_seed=1)[0]
    except ContractError as error:  # it passed at home, so the usual advice would mislead
        raise error.__cause__ or RuntimeError(error) from None


def _attempt(
    exercise: Exercise, component: Component, case: Any, global_seed: int
) -> tuple[str, tuple[float, float]]:
    """A digest of the answers, and the next number of each global generator."""
    with single_threaded(), seeded_globals(global_seed):
        answers = fingerprint(exercise(component, case))
        return answers, (random.random(), np.random.random())  # noqa: NPY002


def _state(component: Component) -> dict[str, Any]:
    return {key: _digest(value) for key, value in vars(component).items()}


def _digest(value: Any) -> Any:
    if isinstance(value, Component):
        return _state(value)
    if isinstance(value, list | tuple):
        return [_digest(one) for one in value]
    # What a function keeps outside itself may be a harmless tally. If not, its answers show it.
    return id(value) if isinstance(value, FunctionType) else fingerprint(value)
