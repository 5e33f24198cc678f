"""Where results go: never over earlier ones unasked, and never half written."""

from __future__ import annotations

import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, listing
from ..files import atomic_write
from ..wording import series

if TYPE_CHECKING:
    import pandas as pd

RUN_FILES = ("report.html", "panel.csv", "model.json", "run.json")
STUDY_FILES = ("report.html", "summary.csv", "tests.csv", "trials.csv")
FORMULA = re.compile(r"(?![-+]?[\d.]+([eE][-+]?\d+)?\Z)(\s*[-+=@]|[\t\r])")


@dataclass
class Destination:
    """A folder for the files `names`. Making one checks it, so that no work is done in vain."""

    folder: Path
    names: Sequence[str]
    overwrite: bool = False

    @classmethod
    def choose(
        cls, given: Path | None, default: str, names: Sequence[str], overwrite: bool
    ) -> Destination:
        """The folder that was given, or else `default`, numbered if it is taken."""
        folder = given or (Path(default) if overwrite else _unused(Path(default)))
        return cls(folder.expanduser(), names, overwrite)

    def __post_init__(self) -> None:
        if (earlier := self._present()) and not self.overwrite:
            raise InputError(
                f"{self.folder} already holds {listing(earlier)}. Choose another folder with "
                "--out, or add --overwrite."
            )
        check_writable(self.folder)

    def _present(self) -> list[str]:
        return [name for name in self.names if (self.folder / name).exists()]

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A hidden folder, whose files reach the destination only if the block ends well."""
        if self._present() and not self.overwrite:  # another run has finished in the meantime
            self.folder = _unused(self.folder.resolve())
        place = self.folder if self.folder.exists() else self.folder.parent
        staging = place / f".evoprot-{uuid.uuid4().hex}.partial"
        try:
            staging.mkdir(parents=True)
            yield staging
            self._publish(staging)
        except OSError as error:
            raise _unwritable(self.folder, error) from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def receipt(self) -> str:
        written = self._present()
        return f"Wrote {series(written)}. Open {self.folder / written[0]}"

    def _publish(self, staging: Path) -> None:
        if not self.folder.exists():
            staging.rename(self.folder)
            return
        # All of them first: an old model must never sit beside a new report.
        for name in self._present():
            (self.folder / name).unlink()
        for file in list(staging.iterdir()):
            file.replace(self.folder / file.name)


def past_results(data: str, reading: dict[str, Any]) -> dict[str, Any]:
    """Options for reading that pass over earlier results inside the folder `data`."""
    folders = [report.parent for report in Path(data).glob("*/report.html")]
    files = (folder / name for folder in folders for name in {*RUN_FILES, *STUDY_FILES})
    earlier = sorted(f"{file.parent.name}/{file.name}" for file in files if file.exists())
    return reading | {"ignore": [*reading.get("ignore", ()), *earlier]}


def check_writable(folder: Path) -> None:
    """Refuse a folder that could be neither written to nor made. Nothing is left behind."""
    nearest = next(one for one in (folder, *folder.absolute().parents) if one.exists())
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(b"room?")
    except OSError as error:
        raise _unwritable(folder, error) from error


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(f"Results cannot be written to {folder}: {error.strerror or error}.")


def _unused(folder: Path) -> Path:
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in count(2))
    return next(one for one in numbered if not one.exists()) if folder.exists() else folder


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table, without its index, so that a spreadsheet shows its text as text."""
    safe = table.map(_as_text).rename(columns=_as_text)
    with atomic_write(path) as file:
        # Without the byte-order mark, Excel garbles all that is not ASCII.
        file.write(safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"))


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula.

    >>> [_as_text(one) for one in ("=1+1", "-7.86e-05", -2.5, ["@a", "b"])]
    ["'=1+1", '-7.86e-05', -2.5, "'@a | b"]
    """
    if isinstance(value, list | tuple):
        value = " | ".join(map(str, value))
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
