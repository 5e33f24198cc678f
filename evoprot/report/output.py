"""Where results go: never over earlier ones unasked, and never half written."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..utils.errors import InputError, listing
from ..utils.files import require_writable, unwritable, write_whole
from ..utils.wording import counted, series

if TYPE_CHECKING:
    import pandas as pd

    from ..evaluation.estimates import Estimates

RUN_FILES = (
    "report.html",
    "panel.csv",
    "model.json",
    "run.json",
    "assay.csv",
    "metrics.csv",
    "predictions.csv",
    "subgroups.csv",
    "blocks.csv",
)
VALIDATION_FILES = (
    "report.html",
    "markers.csv",
    "effects.csv",
    "metrics.csv",
    "predictions.csv",
    "subgroups.csv",
)
PLAN_FILES = ("report.html", "curve.csv", "validation-size.csv")
STUDY_FILES = (
    "report.html",
    "summary.csv",
    "tests.csv",
    "trials.csv",
    "runs.csv",
    "fronts.csv",
    "study.json",
    "tables.tex",
    "iohanalyzer.zip",
)
STAGING, FINISHED = ".evoprot.partial", ".evoprot.finished"
FORMULA = re.compile(r"(?![-+]?[\d.]+([eE][-+]?\d+)?\Z)(\s*[-+=@]|[\t\r])")


class OccupiedError(InputError):
    """A folder holds results, or is about to."""


class Destination(ExitStack):
    """A folder for the files `names`, held against other runs until the block ends.

    The folder is checked as soon as this is made, so that no work is done in vain.
    """

    def __init__(self, folder: Path, names: Sequence[str], overwrite: bool = False) -> None:
        super().__init__()
        self.folder, self.names = folder.expanduser(), names
        with ExitStack() as undo:
            self._hold(undo)
            self._deliver()  # A run may have been killed after it had written all its results.
            if (earlier := self._present()) and not overwrite:
                raise OccupiedError(
                    f"{self.folder} already holds {listing(earlier)}. Choose another folder with "
                    "--out, or add --overwrite."
                )
            shutil.rmtree(self.folder / STAGING, ignore_errors=True)  # Or it was killed before.
            self.push(undo.pop_all())

    @classmethod
    def choose(
        cls, given: Path | None, default: str, names: Sequence[str], overwrite: bool
    ) -> Self:
        """Claim the folder that was given, or else `default`, numbered if it is taken."""
        if given or overwrite:
            return cls(given or Path(default), names, overwrite)
        numbered = (Path(default if number == 1 else f"{default}-{number}") for number in count(1))
        while True:
            folder = next(numbered)
            if not folder.is_file() and not any(folder.glob("[!.]*")):
                with suppress(OccupiedError):
                    return cls(folder, names)

    def _hold(self, undo: ExitStack) -> None:
        """Make the folder and lock it. `undo` gets what reverses both."""
        from filelock import FileLock, SoftFileLock, Timeout

        require_writable(self.folder, "Results")
        missing = [path for path in (self.folder, *self.folder.parents) if not path.exists()]
        for new in reversed(missing):
            undo.callback(_attempt, new.rmdir)  # which fails unless it stayed empty
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = self.folder / ".evoprot.lock"
        try:
            try:  # The system frees the lock of a run that is killed.
                undo.enter_context(FileLock(lock, timeout=0))
            except Timeout:
                raise
            except OSError:  # Some network drives have no locks. There, a file is the claim.
                _attempt(lock.unlink)
                undo.enter_context(SoftFileLock(lock.with_suffix(".claim"), timeout=0))
        except Timeout as taken:
            raise OccupiedError(
                f"Another run is writing to {self.folder}. Choose another folder with --out, or "
                f"if that run has ended, delete {taken.lock_file}."
            ) from None
        undo.callback(_attempt, lock.unlink)

    def spare_a_run(self) -> None:
        """Refuse a folder that holds a run, for results that are not a run's."""
        if (self.folder / "run.json").exists():
            raise InputError(f"{self.folder} holds a run, whose report this would replace.")

    def _present(self) -> list[str]:
        return [name for name in self.names if (self.folder / name).exists()]

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a hidden folder, whose files reach the destination only if the block ends well."""
        staging = self.folder / STAGING
        try:
            staging.mkdir(parents=True)
            yield staging
            for name in self.names:
                (staging / name).touch()  # An empty file only removes an earlier one.
            staging.rename(self.folder / FINISHED)
            self._deliver()
        except OSError as error:
            raise unwritable(self.folder, "Results", error) from error
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            _attempt(self._deliver)  # Ctrl-C may have broken off the delivery.

    def _deliver(self) -> None:
        """Move finished results into place. This can be broken off, and taken up again."""
        files = list((finished := self.folder / FINISHED).glob("*"))
        # All old files go first, since an old model must never sit beside a new report.
        for file in files:
            (self.folder / file.name).unlink(missing_ok=True)
        for file in files:
            if file.stat().st_size:
                file.replace(self.folder / file.name)
        shutil.rmtree(finished, ignore_errors=True)

    def receipt(self, lists_files: bool = True) -> str:
        """Say which files were written, or how many, and which to open."""
        written = self._present()
        what = series(written) if lists_files else counted(len(written), "file")
        return f"Wrote {what}. Open {self.folder / written[0]}"


def _attempt(action: Callable[[], None]) -> None:
    with suppress(OSError):
        action()


def write_estimates(result: Estimates, folder: Path) -> None:
    write_csv(result.summary.reset_index(), folder / "metrics.csv")
    write_csv(result.predictions, folder / "predictions.csv")
    if len(result.by_subgroup):
        write_csv(result.by_subgroup.reset_index(), folder / "subgroups.csv")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table, without its index, so that a spreadsheet shows its text as text."""
    import numpy as np

    safe = table.rename(columns=_as_text)
    for position, (_, column) in enumerate(table.items()):
        if column.dtype.kind not in "biuf":
            safe.isetitem(position, np.fromiter(map(_as_text, column), object))
    # Without the byte-order mark, Excel garbles all that is not ASCII.
    write_whole(path, safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"))


def _as_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    >>> [_as_text(value) for value in ("=1+1", "-7.86e-05", -2.5, ["@a", "b"])]
    ["'=1+1", '-7.86e-05', -2.5, "'@a | b"]
    """
    if isinstance(value, list | tuple):
        value = " | ".join(map(str, value))
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
