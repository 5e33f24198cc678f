"""A run's state on disk. The caller supplies the data and the components."""

import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import documents
from ..errors import InputError
from ..files import PathLike
from ..fingerprint import fingerprint
from .state import RunState

FORMAT_VERSION = 1
# A write follows each generation, unless writing would take more than this share of the run.
SHARE_OF_TIME = 0.05


class Checkpoint:
    """`identity` names everything that must be the same for a run to be resumed."""

    def __init__(self, path: PathLike, identity: Mapping[str, Any]) -> None:
        self._path = Path(path)
        self._identity = {name: fingerprint(value) for name, value in identity.items()}
        self._next_write = -math.inf

    def read(self) -> RunState | None:
        if not self._path.exists():
            return None
        with documents.reading(self._path, "checkpoint", FORMAT_VERSION) as content:
            stored = content["identity"]
            if changed := [name for name in stored if stored[name] != self._identity.get(name)]:
                raise InputError(
                    f"The checkpoint {self._path} is of another run: it differs in "
                    f"{', '.join(changed)}. Delete it, or give another path."
                )
            return RunState.from_data(content["state"])

    def write(self, state: RunState) -> None:
        start = time.perf_counter()
        content = {"identity": self._identity, "state": state.to_data()}
        documents.write(self._path, "checkpoint", FORMAT_VERSION, content)
        self._next_write = start + (time.perf_counter() - start) / SHARE_OF_TIME

    def write_if_due(self, state: RunState) -> None:
        if time.perf_counter() >= self._next_write:
            self.write(state)
