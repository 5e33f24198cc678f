"""A folder or zip file: its spectra or tables of one sample each, and its other files."""

import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from ..data.dataset import Dataset, Origin, SetAside
from ..data.features import as_names
from ..utils import limits
from ..utils.errors import InputError, listing
from . import names
from .delimited import map_in_threads
from .features import prepare_features
from .options import Options
from .reader import Reader
from .source import Source, path_as_text
from .spectra import Spectrum, SpectrumStack, validate_spectrum

# Hidden files, lock files and documents that lie beside the data.
STRAY = re.compile(
    r"(.*/)?([.]|~\$|__macosx/).*|(.*/)?(read[ _-]?me|licen[cs]e|notes?|changelog|thumbs|desktop"
    r"|md5|sha\d+|checksums?|manifest)(?![a-z])[^/]*",
    re.IGNORECASE,
)


Files = dict[str, Source]  # by their paths within the folder


def list_files(root: Path, archive: zipfile.ZipFile | None, options: Options) -> Files:
    """Return every file by its path below `root`, in the same order on every system."""
    if archive:
        # Some programs write "./a/b" or "a\b", and readers look for "a/b".
        members = {
            PurePosixPath(member.filename.replace("\\", "/").lstrip("/")): member
            for member in archive.infolist()
            if not member.filename.endswith(("/", "\\"))
        }
        archive.NameToInfo = {str(path): member for path, member in members.items()}
        found = ((str(path), Source(path, options, archive)) for path in members)
    else:
        below = (path.relative_to(root) for path in _walk(root))
        found = ((path_as_text(path.as_posix()), Source(root / path, options)) for path in below)
    files = dict(islice(found, limits.MAX_FILES + 1))
    if len(files) > limits.MAX_FILES:
        raise InputError(f"{root} holds more than the limit of {limits.MAX_FILES:,} files.")
    places = zip(names.clean(list(files)), files.values(), strict=True)
    return dict(sorted(places, key=lambda item: item[0].split("/")))


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files below a folder. Links are followed, but not in a circle."""
    if (real := folder.resolve()) not in above:
        for path in folder.iterdir():
            if not path.name.startswith(".evoprot"):  # left by a run that writes here
                yield from _walk(path, (*above, real)) if path.is_dir() else [path]


def is_ignored(place: str, options: Options) -> bool:
    """Tell whether `ignore` names this file, with or without its suffix, or one of its folders."""
    path = PurePosixPath(place)
    return not {place, path.stem, *path.parts}.isdisjoint(options.ignore)


def read_spectra(
    files: Files, readers: Sequence[Reader], options: Options, forced: bool = False
) -> tuple[Dataset | None, Files]:
    """Return a `Dataset` of the spectra among `files`, or None, and the remaining files."""
    readers = list(filter(reads_spectra, readers))

    def parse(source: Source) -> tuple[Reader | None, list[Spectrum]]:
        source = replace(source)  # a copy, so that its cached text is freed afterwards
        for reader in readers:
            if forced or reader.accepts(source):
                return reader, [
                    validate_spectrum(spectrum, str(source), fill=not options.ppm)
                    for spectrum in reader.read_spectra(source)
                    if options.polarity is None or spectrum.polarity in ("", options.polarity)
                ]
        return None, []

    stack, others, formats, notes = SpectrumStack(options), {}, set(), set()
    paths: list[PurePosixPath] = []
    suffixes, spots, unwanted = [], [], []
    parsed = map_in_threads(parse, files.values())
    for (place, source), (reader, spectra) in zip(files.items(), parsed, strict=True):
        if reader is None:
            others[place] = source
            continue
        formats.add(reader.name)
        if not spectra:
            unwanted.append(place)
        path = _sample_path(reader, place, source)
        # A sample that is named after its folder, as Bruker's are, always shows its spot.
        is_moved = path.name != source.stem
        parts = names.make_unique(spectrum.id for spectrum in spectra)
        for spectrum, part in zip(spectra, parts, strict=True):
            stack.add(spectrum, str(source))
            paths.append(path)
            suffixes.append(f":{part}" if part and (len(spectra) > 1 or is_moved) else "")
            spots.append(spectrum.spot and f"{path}:{spectrum.spot}")
            notes.add(spectrum.note)
    if not paths:
        return None, others
    X, mz, how = stack.finish()
    data = Dataset(pd.DataFrame(X, _sample_ids(paths, suffixes), as_names(mz), copy=False), mz=mz)
    data.notes = {"Format": ", ".join(sorted(formats)), "m/z axis": how}
    if any(notes):
        data.notes["Spectra"] = "; ".join(sorted(notes - {""}))
    data.set_aside.append(SetAside("file", unwanted, "no spectrum that is wanted"))
    data.origin = Origin(readers=sorted(formats))
    _annotate(data, paths, spots)
    return data, others


def reads_spectra(reader: Reader) -> bool:
    return reader.overrides(Reader, "read_spectra")


def read_samples(
    files: Files, readers: Sequence[Reader], options: Options
) -> tuple[Dataset | None, Files]:
    """Return a `Dataset` of the tables with one sample each, or None, and the remaining files."""
    for reader in (reader for reader in readers if reader.one_sample):
        tables = {place: file for place, file in files.items() if reader.accepts(replace(file))}
        if not tables:
            continue
        parts: list[Any] = [reader.read_table(replace(source)) for source in tables.values()]
        paths = [_sample_path(reader, place, source) for place, source in tables.items()]
        for part in parts:
            part.X.columns = names.make_unique(part.X.columns)
        fullest = max((part.X.columns for part in parts), key=len)
        for part, source in zip(parts, tables.values(), strict=True):
            if lacking := fullest.difference(part.X.columns).tolist():
                raise source.error(f"unlike others, it lacks {listing(lacking)}. Is it cut short?")
        X = pd.concat([part.X for part in parts]).set_axis(_sample_ids(paths, [""] * len(paths)))
        data = replace(parts[0], X=X, origin=Origin(readers=[reader.name]))
        data.notes = {"Format": reader.name}
        for topic in parts[0].notes:
            data.notes[topic] = "; ".join(sorted({part.notes[topic] for part in parts}))
        _annotate(data, paths, [""] * len(paths))
        others = {place: source for place, source in files.items() if place not in tables}
        return prepare_features(data, options), others
    return None, files


def _sample_path(reader: Reader, place: str, source: Source) -> PurePosixPath:
    return reader.sample_of(PurePosixPath(place).parent / source.stem)


def _sample_ids(paths: list[PurePosixPath], suffixes: list[str]) -> pd.Index:
    """Name the samples after their files, with the folders where needed to tell them apart."""
    for files in ([path.name for path in paths], list(map(str, paths))):
        ids = pd.Index(names.clean([file + end for file, end in zip(files, suffixes, strict=True)]))
        if ids.is_unique:
            return ids
    raise InputError(f"The spectrum {ids[ids.duplicated()][0]!r} is there twice. Remove one copy.")


def _annotate(data: Dataset, paths: list[PurePosixPath], spots: list[str]) -> None:
    """Take the classes from the top-level folders. Shared subfolders, files or spots are groups."""
    shared = len(PurePosixPath(posixpath.commonpath([path.parent for path in paths])).parts)
    folders = [path.parent.parts[shared:] for path in paths]
    annotations = pd.DataFrame(
        {
            "folder": ["".join(parts[:1]) for parts in folders],
            "subfolder": ["/".join(parts[:2]) if parts[1:] else "" for parts in folders],
            "file": list(map(str, paths)) if len(set(paths)) < len(paths) else "",
            "spot": spots if all(spots) and len(set(spots)) < len(spots) else "",
        },
        data.X.index,
    )
    data.annotations = annotations = annotations.loc[:, (annotations != "").any()]
    n_classes = annotations["folder"].nunique() if "folder" in annotations else 1
    data.y = annotations.get("folder")
    # With fewer than three to a class, they are more likely plates or days than subjects.
    sizes = annotations.filter(["subfolder", "file"]).nunique()
    subjects = sizes.index[sizes >= 3 * n_classes].tolist()
    data.groups = annotations[subjects[0]] if subjects else annotations.get("spot")
