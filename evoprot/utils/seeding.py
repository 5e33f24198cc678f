"""Seeds: of a run, and of all that draws at random inside an estimator."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from .errors import InputError


def seed_of(random_state: Any) -> int:
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4))
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    raise InputError(f"random_state is a whole number from 0, or None, not {random_state!r}.")


def parts_of(thing: Any) -> Iterator[Any]:
    """The estimators in `thing`, those of a parameter grid too, each after its own parts.

    What a search's components hold, given as objects or by name, is their own concern.
    """
    if isinstance(thing, Mapping) and "name" not in thing:
        thing = list(thing.values())
    if isinstance(thing, list | tuple):
        for one in thing:
            yield from parts_of(one)
    elif hasattr(thing, "get_params") and hasattr(thing, "fit") and not isinstance(thing, type):
        yield from parts_of(thing.get_params(deep=False))
        yield thing


def seeded(thing: Any, seed: int, mix: Sequence[int] | None = None) -> Any:
    """An unfitted copy of an estimator or splitter, in which every open `random_state` is `seed`.

    With `mix`, each estimator's seed is drawn from these numbers and the one that it had.
    """
    twin = clone(thing, safe=False)
    if hasattr(twin, "split") and getattr(twin, "random_state", 0) is None:
        twin.random_state = seed if getattr(twin, "shuffle", True) else None
    for part in parts_of(twin):
        params = part.get_params(deep=False)
        if (own := params.get("random_state", 0)) is None and mix is None:
            part.set_params(random_state=seed)
        elif "random_state" in params and mix is not None:
            entropy = np.random.SeedSequence([*mix, 0 if own is None else seed_of(own)])
            part.set_params(random_state=int(entropy.generate_state(1)[0] >> 1))
        if hasattr(params.get("cv"), "get_n_splits"):
            part.set_params(cv=seeded(params["cv"], seed))
    return twin
