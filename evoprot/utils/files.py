"""Writing files so that a crash never leaves half of one."""

import errno
import glob
import os
import shutil
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from .errors import InputError

PathLike = str | os.PathLike[str]


def write_whole(path: PathLike, content: bytes, tidy: bool = True) -> None:
    """Replace `path` in one step. `tidy` removes what killed writers of that file left.

    A link stays a link, and a private file private.
    """
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device
        Path(path).write_bytes(content)
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}.partial")
    try:
        while True:
            with partial.open("xb") as file:
                with suppress(OSError):
                    shutil.copymode(target, partial)
                file.write(content)
                file.flush()
                _sync(file.fileno())
            with suppress(FileNotFoundError):  # another writer took it for a leftover
                partial.replace(target)
                break
    except OSError as error:
        # Name the file that the user asked for, not the temporary one.
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        with suppress(OSError):
            partial.unlink()
    if tidy:
        remove_partials(target.parent, glob.escape(target.name))


def _sync(descriptor: int) -> None:
    """Wait until the data are on the disk, unless it is a drive that cannot say so."""
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
            raise


def remove_partials(folder: Path, pattern: str) -> None:
    """Remove unfinished copies of the files that match. A live writer just writes its own again."""
    for leftover in folder.glob(f".{pattern}.{'[0-9a-f]' * 32}.partial"):
        with suppress(OSError):
            leftover.unlink()


def require_writable(folder: Path, what: str) -> None:
    """Refuse a folder that could be neither written to nor made. Nothing is left behind."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(b"room?")
            _sync(probe.fileno())
    except OSError as error:
        raise unwritable(folder, what, error) from error


def unwritable(folder: Path, what: str, error: OSError) -> InputError:
    """Make the error for a folder that cannot be written to."""
    return InputError(f"{what} cannot be written to {folder}: {error.strerror or error}.")
