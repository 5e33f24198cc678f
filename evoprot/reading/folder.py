"""A folder or zip file of spectra, with whatever else lies in it."""

import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath

import pandas as pd

from ..core import limits
from ..core.dataset import Dataset, Origin
from ..core.errors import InputError
from ..core.features import as_names
from . import names
from .options import Options
from .reader import Reader
from .source import Source
from .spectra import Spectrum, Stack, checked
from .threads import in_turn

STRAY = re.compile(
    r"(.*/)?([.]|~\$|__macosx/).*|(.*/)?(read[ _-]?me|licen[cs]e|notes?|changelog|thumbs|desktop"
    r"|md5|sha\d+|checksums?|manifest)(?![a-z])[^/]*",
    re.IGNORECASE,
)


def list_files(root: Path, archive: zipfile.ZipFile | None, options: Options) -> dict[str, Source]:
    """Every file by its path below `root`, in the same order on every system."""
    if archive:
        paths = (PurePosixPath(one.filename) for one in archive.infolist() if not one.is_dir())
        found = ((str(path).replace("\\", "/"), Source(path, options, archive)) for path in paths)
    else:
        found = ((path.relative_to(root).as_posix(), Source(path, options)) for path in _walk(root))
    files = dict(islice(found, limits.MAX_FILES + 1))
    if len(files) > limits.MAX_FILES:
        raise InputError(f"{root} holds more than the limit of {limits.MAX_FILES:,} files.")
    return dict(
        sorted(
            zip(names.clean(list(files)), files.values(), strict=True),
            key=lambda item: item[0].split("/"),
        )
    )


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Follows links, but not in a circle. A folder that cannot be listed is an error."""
    if (real := folder.resolve()) not in above:
        for path in folder.iterdir():
            if not path.name.startswith(".evoprot"):  # of a run that writes here
                yield from _walk(path, (*above, real)) if path.is_dir() else [path]


def is_ignored(place: str, options: Options) -> bool:
    path = PurePosixPath(place)
    return not {place, path.stem, *path.parts}.isdisjoint(options.ignore)


def read_spectra(
    files: dict[str, Source], readers: Sequence[Reader], options: Options, forced: bool = False
) -> tuple[Dataset | None, dict[str, Source]]:
    """The spectra among `files`, if there are any, and the files that are none."""

    def parse(source: Source) -> tuple[str, list[Spectrum]]:
        source = replace(source)  # a copy, whose text goes when it does
        for reader in readers:
            if forced or reader.accepts(source):
                return reader.name, [
                    checked(one, str(source)) for one in reader.read_spectra(source)
                ]
        return "", []

    stack, others, formats = Stack(options), {}, set()
    found: list[tuple[PurePosixPath, str]] = []
    parsed = in_turn(parse, files.values())
    for (place, source), (format_, spectra) in zip(files.items(), parsed, strict=True):
        if not spectra:
            others[place] = source
            continue
        formats.add(format_)
        for spectrum in spectra:
            stack.add(spectrum, str(source))
            path = PurePosixPath(place).parent / source.stem
            found.append((path, spectrum.id if len(spectra) > 1 else ""))
    if not found:
        return None, others
    X, mz, how = stack.finish()
    data = Dataset(pd.DataFrame(X, _ids(found), as_names(mz), copy=False), mz=mz)
    data.notes = {"Format": ", ".join(sorted(formats)), "m/z axis": how}
    data.origin = Origin(readers=sorted(formats))
    _annotate(data, [path for path, _ in found])
    return data, others


def _ids(found: list[tuple[PurePosixPath, str]]) -> pd.Index:
    """The files' names, with their folders where that is needed to tell them apart."""
    for with_folder in (False, True):
        ids = pd.Index(
            names.clean(
                [
                    f"{path if with_folder else path.name}{part and ':'}{part}"
                    for path, part in found
                ]
            )
        )
        if ids.is_unique:
            return ids
    raise InputError(f"The spectrum {ids[ids.duplicated()][0]!r} is there twice. Remove one copy.")


def _annotate(data: Dataset, paths: list[PurePosixPath]) -> None:
    """Classes from the top-level folders. Spectra that share a subfolder or file are a group."""
    shared = len(PurePosixPath(posixpath.commonpath([path.parent for path in paths])).parts)
    folders = [path.parent.parts[shared:] for path in paths]
    known = pd.DataFrame(
        {
            "folder": ["".join(parts[:1]) for parts in folders],
            "subfolder": ["/".join(parts[:2]) if parts[1:] else "" for parts in folders],
            "file": list(map(str, paths)) if len(set(paths)) < len(paths) else "",
        },
        data.X.index,
    )
    data.annotations = known = known.loc[:, (known != "").any()]
    n_classes = known["folder"].nunique() if "folder" in known else 1
    data.y = known.get("folder")
    # With fewer than three to a class they are more likely plates or days than subjects.
    subjects = [
        title
        for title in ("subfolder", "file")
        if title in known and known[title].nunique() >= 3 * n_classes
    ]
    data.groups = known[subjects[0]] if subjects else None
