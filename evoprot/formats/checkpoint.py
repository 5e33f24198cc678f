"""A run's state on disk. The caller supplies the data and the components."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ..evolve.component import Component, components_in
from ..evolve.parameters import Schema
from ..plugin.stored import stored_name
from ..utils.errors import InputError
from ..utils.files import PathLike, write_whole
from .codec import Codec
from .documents import Content
from .fingerprint import fingerprint
from .versions import CHECKPOINT

State = TypeVar("State")

# A write follows each generation, unless writing would take more than this share of the run.
SHARE_OF_TIME = 0.05


class _Checkpoint(Schema):
    identity: dict[str, list[str]]  # The digests that each setting has had in the run.
    parameters: dict[str, list[str]]  # The parameters that each component had, by stored name.
    digested_as: dict[str, dict[str, Any]]  # The values that stood for None in those digests.
    unverifiable: list[str]  # With a design, its digests of these are of values that are gone.
    state: dict[str, Any]


class Checkpoint:
    """The file in which a run keeps its state.

    A setting or a parameter that the file does not know is taken to be the same if it has its
    default. So a release can add one.

    Parameters
    ----------
    path
        The file.
    identity
        The data and the settings that must be the same for a run to be resumed, by name.
    defaults
        The default of each setting.
    formerly
        What unset settings stood for in earlier releases, whose files lack some of `identity`.
    """

    def __init__(
        self,
        path: PathLike,
        identity: Mapping[str, Any],
        defaults: Mapping[str, Any],
        formerly: Mapping[str, Any],
    ) -> None:
        self._path, self._identity = Path(path), identity
        self._defaults, self._formerly = defaults, formerly
        self._digests = {name: [fingerprint(value)] for name, value in identity.items()}
        self._parameters = {
            name: list(component.parameter_names())
            for component in components_in(list(identity.values()))
            if (name := stored_name(type(component)))
        }
        self._next_write = -math.inf
        self._room, self._last_seen = 0, self._stamp()

    def read(self, rebuild: Callable[[Content], State], room: int) -> State | None:
        """The stored state, or None if there is no file. One of another run is an InputError.

        `rebuild` makes the state from its data. `room` is the bytes that its population may take.
        """
        self._room = room
        if not self._path.exists():
            return None
        with CHECKPOINT.reading(self._path, _Checkpoint, Codec(room)) as content:
            stored = {name: [fingerprint(value)] for name, value in self._defaults.items()}
            stored |= content["identity"]
            as_written = partial(_parameters_as_written, content)
            skipped = content["unverifiable"] if self._identity.get("design") else []
            is_older = not self._identity.keys() <= content["identity"].keys()
            as_then = {**self._identity, **self._formerly} if is_older else self._identity
            changed = [
                name
                for name, value in as_then.items()
                if name not in skipped
                and self._digests[name][0] not in stored[name]
                and fingerprint(value, parameters=as_written) not in stored[name]
            ]
            if changed:
                raise InputError(
                    f"This checkpoint is of another run: it differs in {', '.join(changed)}. "
                    "Delete it, or give another path."
                )
            for name, digests in self._digests.items():
                digests[:] = dict.fromkeys([*digests, *stored[name]])
            return rebuild(content["state"])

    def write_if_due(self, state: Callable[[], Content]) -> None:
        """Write what `state` returns, unless the last write was too recent."""
        if (start := time.perf_counter()) < self._next_write:
            return
        content = {"identity": self._digests, "parameters": self._parameters, "digested_as": {}}
        text = CHECKPOINT.text(content | {"unverifiable": [], "state": state()})
        if self._stamp() != self._last_seen:  # Reading raises if another run has written there.
            self.read(dict, self._room)
        write_whole(self._path, text)
        self._last_seen = self._stamp()
        self._next_write = start + (time.perf_counter() - start) / SHARE_OF_TIME

    def write_last(self, state: Callable[[], Content]) -> None:
        """Write now. The run may have changed what a component reads, such as a count of calls."""
        for name, value in self._identity.items():
            digests = self._digests[name]
            if isinstance(value, Component) and (digest := fingerprint(value)) not in digests:
                digests.append(digest)
        self._next_write = -math.inf
        self.write_if_due(state)

    def _stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            return (status := self._path.stat()).st_mtime_ns, status.st_size
        return None


def _parameters_as_written(content: Content, component: Component) -> dict[str, Any]:
    """A component's parameters, as the release that wrote the checkpoint would have had them."""
    name, params = stored_name(type(component)), component.get_params(deep=False)
    counted = {*content["parameters"].get(name, params), *component.changed_params()}
    instead_of_none = content["digested_as"].get(name, {})
    return {
        key: instead_of_none.get(key) if value is None else value
        for key, value in params.items()
        if key in counted
    }
