"""Finished trials on disk: a folder with one small file for each, named by the trial's key.

A file appears whole or not at all, and no file is ever changed. So studies can share a folder
without locks, on a network drive too.
"""

import json
import os
import sys
import tempfile
import warnings
import zlib
from pathlib import Path
from typing import Any

from .. import documents
from ..errors import InputError
from ..files import PathLike

KIND = "trial"
FORMAT_VERSION = 1


class Store:
    def __init__(self, folder: PathLike) -> None:
        self._folder = Path(folder).expanduser()
        self._unsaved: dict[str, dict[str, Any]] = {}
        if self._folder.is_file():
            raise InputError(f"A store is a folder, but {folder} is a file.")

    def get(self, key: str) -> dict[str, Any] | None:
        """The result under `key`. None if there is none, or if it is damaged."""
        path = self._path(key)
        try:
            with documents.reading(path, KIND, sys.maxsize) as content:
                version = content["version"]
                if version <= FORMAT_VERSION:
                    result: dict[str, Any] = content["result"]
                    return result if content["checksum"] == _checksum(key, result) else None
        except (FileNotFoundError, NotADirectoryError, InputError):
            return None
        raise InputError(f"{path} has the newer {KIND} format {version}. Upgrade evoprot.")

    def check_writable(self) -> None:
        """Fail now, before any work is done that could not be kept."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self._folder) as probe:
                probe.write(b"0")
                probe.flush()
                os.fsync(probe.fileno())
        except OSError as error:
            raise InputError(
                f"The store {self._folder} cannot be written to: {error.strerror}."
            ) from error

    def put(self, key: str, result: dict[str, Any]) -> None:
        """Keep a result. If the disk refuses, it waits in memory and goes with the next one."""
        was_failing = bool(self._unsaved)
        self._unsaved[key] = result
        try:
            for waiting, one in list(self._unsaved.items()):
                content = {"checksum": _checksum(waiting, one), "result": one}
                documents.write(self._path(waiting), KIND, FORMAT_VERSION, content)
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


def _checksum(key: str, result: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps([key, documents.to_plain(result)]).encode())
