"""The seed of a run, and the seeds of every part of an estimator that draws at random."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from .errors import InputError


def seed_of(random_state: Any) -> int:
    """Turn a `random_state` into a whole number. None gives a fresh one."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4))
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    raise InputError(f"random_state is a whole number from 0, or None, not {random_state!r}.")


def parts_of(thing: Any) -> Iterator[Any]:
    """Yield the estimators in `thing`, with those of a parameter grid, each after its own parts.

    Estimators inside a search's components are left out, since the components look after them.
    """
    if isinstance(thing, Mapping) and "name" not in thing:
        thing = list(thing.values())
    if isinstance(thing, list | tuple):
        for item in thing:
            yield from parts_of(item)
    elif hasattr(thing, "get_params") and hasattr(thing, "fit") and not isinstance(thing, type):
        yield from parts_of(thing.get_params(deep=False))
        yield thing


def seeded(thing: Any, seed: int, mix: Sequence[int] | None = None) -> Any:
    """Return an unfitted copy of an estimator or splitter in which every part has a seed.

    Parameters
    ----------
    thing
        A scikit-learn estimator or splitter.
    seed
        The seed for each `random_state` that is None, at any depth.
    mix
        If given, every estimator gets a new seed instead, which is derived from these numbers and
        from the seed that it had.
    """
    copy = clone(thing, safe=False)
    if hasattr(copy, "split") and getattr(copy, "random_state", 0) is None:
        copy.random_state = seed if getattr(copy, "shuffle", True) else None
    for part in parts_of(copy):
        params = part.get_params(deep=False)
        if (own := params.get("random_state", 0)) is None and mix is None:
            part.set_params(random_state=seed)
        elif "random_state" in params and mix is not None:
            entropy = np.random.SeedSequence([*mix, 0 if own is None else seed_of(own)])
            part.set_params(random_state=int(entropy.generate_state(1)[0] >> 1))
        if hasattr(params.get("cv"), "get_n_splits"):
            part.set_params(cv=seeded(params["cv"], seed))
    return copy
