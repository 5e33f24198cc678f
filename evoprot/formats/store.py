"""Finished trials on disk: a folder with one small file for each, named by the trial's key.

A file appears whole or not at all, and no file is ever changed. So studies can share a folder
without locks, on a network drive too.
"""

import warnings
from pathlib import Path
from typing import Any

from ..evolve.parameters import Schema
from ..utils.errors import InputError
from ..utils.files import PathLike, remove_partials, require_writable, write_whole
from .codec import Codec
from .documents import Content, NewerFormatError, checksum
from .versions import TRIAL

KEY_LENGTH = 32  # A key is so many hexadecimal digits of a digest.


class _Trial(Schema):
    result: dict[str, Any]


class Store:
    """The results of trials in `folder`, each under the key that tells its trial from others."""

    def __init__(self, folder: PathLike) -> None:
        self._folder = Path(folder).expanduser()
        self._unsaved: dict[str, dict[str, Any]] = {}
        if self._folder.is_file():
            raise InputError(f"A store is a folder, but {folder} is a file.")

    def stored_keys(self) -> list[str]:
        """The keys of all trials. Any other files in the folder are the user's."""
        return sorted(path.stem for path in self._folder.glob("[0-9a-f]" * KEY_LENGTH + ".json"))

    def get(self, key: str) -> dict[str, Any] | None:
        """The result under `key`. None if there is none, or if it is damaged."""

        def check(plain: Content) -> None:
            if plain["checksum"] != checksum([key, plain["result"]]):
                raise ValueError("its checksum fails")

        try:
            with TRIAL.reading(self._path(key), _Trial, check=check) as content:
                return dict(content["result"])
        except NewerFormatError:
            raise
        except (FileNotFoundError, NotADirectoryError, InputError):
            return None

    def open_for_writing(self) -> None:
        """Fail now, before any work is done that could not be kept."""
        require_writable(self._folder, "The store")
        self._folder.mkdir(parents=True, exist_ok=True)
        remove_partials(self._folder, "*.json")

    def put(self, key: str, result: dict[str, Any]) -> None:
        """Keep a result. If the disk refuses, it waits in memory and goes with the next one."""
        was_failing = bool(self._unsaved)
        self._unsaved[key] = result
        try:
            for waiting, unsaved in list(self._unsaved.items()):
                # The checksum covers the key, so that a file under another name is not believed.
                seal = checksum([waiting, Codec().encode(unsaved)])
                content = {"checksum": seal, "result": unsaved}
                write_whole(self._path(waiting), TRIAL.text(content), tidy=False)
                del self._unsaved[waiting]
        except OSError as error:
            if not was_failing:
                warnings.warn(
                    f"The store {self._folder} cannot be written to: {error.strerror}. The study "
                    "goes on, and its trials will be stored as soon as that is mended.",
                    stacklevel=2,
                )

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.json"
