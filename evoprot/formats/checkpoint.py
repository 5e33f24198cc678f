"""A run's state on disk. The caller supplies the data and the components."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import combinations, islice
from pathlib import Path
from typing import Any, TypeVar

from ..contracts.component import Component, components_in
from ..core.errors import InputError
from ..core.files import PathLike, write_whole
from .documents import Content, Schema
from .fingerprint import fingerprint
from .versions import CHECKPOINT

State = TypeVar("State")

# A write follows each generation, unless writing would take more than this share of the run.
SHARE_OF_TIME = 0.05
MOST_GUESSES = 2_000  # at which of a setting's defaults an older release lacked


class _Checkpoint(Schema):
    identity: dict[str, list[str]]
    state: dict[str, Any]


class Checkpoint:
    """`identity` names everything that must be the same for a run to be resumed.

    A setting or a parameter that the file does not know is the same if it has its default, as
    `defaults` and the components have them. So a release can add one.
    """

    def __init__(
        self, path: PathLike, identity: Mapping[str, Any], defaults: Mapping[str, Any]
    ) -> None:
        self._path, self._identity, self._defaults = Path(path), identity, defaults
        self._digests = {name: [fingerprint(value)] for name, value in identity.items()}
        self._next_write = -math.inf
        self._room, self._last_seen = 0, self._stamp()

    def _stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            return (status := self._path.stat()).st_mtime_ns, status.st_size
        return None

    def read(self, rebuild: Callable[[Content], State], room: int) -> State | None:
        self._room = room
        if not self._path.exists():
            return None
        with CHECKPOINT.reading(self._path, _Checkpoint, room) as content:
            stored = {name: [fingerprint(one)] for name, one in self._defaults.items()}
            stored |= content["identity"]
            if changed := [one for one in self._identity if not self._is_same(one, stored[one])]:
                raise InputError(
                    f"This checkpoint is of another run: it differs in {', '.join(changed)}. "
                    "Delete it, or give another path."
                )
            for name, digests in self._digests.items():
                digests[:] = dict.fromkeys([*stored[name], *digests])
            return rebuild(content["state"])

    def _is_same(self, name: str, stored: list[str]) -> bool:
        if self._digests[name][0] in stored:
            return True
        value = self._identity[name]
        defaults = sorted(set(_at_default(value)))
        guesses = (one for size in range(len(defaults)) for one in combinations(defaults, size + 1))
        return any(
            fingerprint(value, without=one) in stored for one in islice(guesses, MOST_GUESSES)
        )

    def write_if_due(self, state: Callable[[], Content]) -> None:
        if (start := time.perf_counter()) >= self._next_write:
            text = CHECKPOINT.text({"identity": self._digests, "state": state()})
            if self._stamp() != self._last_seen:  # refuses to write over another run
                self.read(dict, self._room)
            write_whole(self._path, text)
            self._last_seen = self._stamp()
            self._next_write = start + (time.perf_counter() - start) / SHARE_OF_TIME

    def write_last(self, state: Callable[[], Content]) -> None:
        """The run may have changed what a component reads, such as a count of its calls."""
        for name, value in self._identity.items():
            if (
                isinstance(value, Component)
                and (now := fingerprint(value)) not in self._digests[name]
            ):
                self._digests[name].append(now)
        self._next_write = -math.inf
        self.write_if_due(state)


def _at_default(value: Any) -> Iterator[tuple[str, str]]:
    for component in components_in(value):
        for key in component.get_params(deep=False).keys() - component.changed_params().keys():
            yield component.name, key
