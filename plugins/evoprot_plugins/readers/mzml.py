"""mzML and mzXML. pyteomics parses the XML, and mzML's compressed arrays are decoded here."""

import base64
import io
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa

from evoprot import Reader, Source, Spectrum
from evoprot.utils import FloatArray

Scan = dict[str, Any]
ARRAYS = ("m/z array", "intensity array")
# A direct infusion takes a minute or two, and a chromatographic run usually far longer.
MAX_INFUSION_MINUTES = 5
# In an infusion, both halves of the run see the same ions, so their spectra have a cosine near 1.
MIN_INFUSION_COSINE = 0.8

NUMPRESS = {"linear prediction": "linear", "positive integer": "pic", "short logged float": "slof"}


class MzML(Reader):
    """mzML from MALDI, with a sample for each spot, or from direct infusion."""

    name = "mzml"
    suffixes = (".mzml",)

    def read_spectra(self, source: Source) -> Iterator[Spectrum]:
        content = source.content()
        with source.parsing("mzML"):
            scans = list(_parsers()[0](io.BytesIO(content), cv=_AnyTerm(), **_SETTINGS))
            _refuse_fragments(source, scans)
            if b"mzML_0." in content[:2000]:
                raise source.error("drafts of mzML before 1.0 are not read. Convert it again.")
            scans = [scan.get("scanList", {}).get("scan", [{}])[0] | scan for scan in scans]
            spectra = [self._spectrum(source, scan) for scan in scans]
            yield from _samples(source, spectra, [scan.get("scan start time") for scan in scans])

    def _spectrum(self, source: Source, scan: Scan) -> Spectrum:
        source.check_values(count := int(scan.get("defaultArrayLength") or 0))
        mz, intensity = (_decode_array(scan.get(name), count) for name in ARRAYS)
        spot = scan.get("spotID") or scan.get("maldi spot identifier") or ""
        is_profile = "profile spectrum" in scan or (False if "centroid spectrum" in scan else None)
        polarity = "".join(sign for sign in ("positive", "negative") if f"{sign} scan" in scan)
        spectrum = Spectrum(mz, intensity, is_profile=is_profile, polarity=polarity)
        return _named(source, spectrum, str(scan.get("id")), str(spot).removesuffix(".0"), count)


class MzXML(Reader):
    """mzXML from MALDI or direct infusion."""

    name = "mzxml"
    suffixes = (".mzxml",)

    def read_spectra(self, source: Source) -> Iterator[Spectrum]:
        with source.parsing("mzXML"):
            scans = list(_parsers()[1](io.BytesIO(source.content()), **_SETTINGS))
            _refuse_fragments(source, scans)
            spectra = [self._spectrum(source, scan) for scan in scans]
            yield from _samples(source, spectra, [scan.get("retentionTime") for scan in scans])

    def _spectrum(self, source: Source, scan: Scan) -> Spectrum:
        source.check_values(count := int(scan.get("peaksCount") or 0))
        mz, intensity = (scan[name].decode() if count else np.zeros(0) for name in ARRAYS)
        is_profile = not scan["centroided"] if "centroided" in scan else None
        polarity = {"+": "positive", "-": "negative"}.get(scan.get("polarity", ""), "")
        spectrum = Spectrum(mz, intensity, is_profile=is_profile, polarity=polarity)
        return _named(source, spectrum, str(scan.get("id")), "", count)


_SETTINGS = {"use_index": False, "decode_binary": False, "huge_tree": True}


class _AnyTerm:
    """A vocabulary that has every term, so that pyteomics downloads none and accepts new terms."""

    def __getitem__(self, accession: str) -> Any:
        return SimpleNamespace(name=accession, relationship=())


@cache
def _parsers() -> tuple[Any, Any]:
    """Import pyteomics, which is slow to load, and return its parsers of mzML and mzXML."""
    # It warns of missing plugins that only writing mzMLb would need.
    with warnings.catch_warnings(action="ignore"):
        from pyteomics import mzml, mzxml

    class EveryCompression(mzml.MzML):
        def _determine_compression(self, info: Scan) -> str:
            """Join all the terms, since pyteomics keeps just one and ignores those it lacks."""
            terms = [*info, *np.atleast_1d(info.get("name", []))]
            return ", ".join(term for term in terms if "compression" in term or "encoding" in term)

    return EveryCompression, mzxml.MzXML


def _named(source: Source, spectrum: Spectrum, name: str, spot: str, declared: int) -> Spectrum:
    """Check a spectrum's number of points, and name it after its spot if it has one."""
    if declared != len(spectrum.mz):
        raise source.error(
            f"the spectrum {name!r} declares {declared:,} points but has {len(spectrum.mz):,}."
        )
    return replace(spectrum, id=spot or name, spot=spot)


def _refuse_fragments(source: Source, scans: list[Scan]) -> None:
    if not scans:
        raise source.error("there is no spectrum in it.")
    if any(int(scan.get("ms level") or scan.get("msLevel") or 1) > 1 for scan in scans):
        raise _chromatography(source)


def _chromatography(source: Source) -> Exception:
    return source.error(
        "this is an LC-MS or MS/MS run, whose scans are not samples. Quantify it first, for "
        "example with MaxQuant or DIA-NN, and read the resulting table."
    )


def _samples(source: Source, spectra: list[Spectrum], times: list[Any]) -> Iterator[Spectrum]:
    """Yield each spot as a sample. Scans over time are averaged by polarity, if nothing elutes."""
    minutes = [
        float(time) / (60 if getattr(time, "unit_info", "") in ("second", "UO:0000010") else 1)
        for time in times
        if isinstance(time, int | float)
    ]
    if all(spectrum.spot for spectrum in spectra) or len(set(minutes)) < 2:
        yield from spectra
        return
    for polarity in dict.fromkeys(spectrum.polarity for spectrum in spectra):
        scans = [scan for scan in spectra if scan.polarity == polarity and len(scan.mz)]
        if np.ptp(minutes) > MAX_INFUSION_MINUTES or not _is_steady(scans):
            raise _chromatography(source)
        yield _average_scans(scans)


def _is_steady(scans: list[Spectrum]) -> bool:
    """Tell whether the two halves of a run have similar spectra, in bins of 1 Da."""
    if len(scans) < 2:
        return bool(scans)
    size = min(int(max(scan.mz.max() for scan in scans)), 1 << 20) + 1
    halves = np.zeros((2, size))
    for number, scan in enumerate(scans):
        places = scan.mz.clip(0, size - 1).astype(int)
        halves[2 * number // len(scans)] += np.bincount(places, scan.intensity, size)
    return bool(halves[0] @ halves[1] > MIN_INFUSION_COSINE * np.linalg.norm(halves, axis=1).prod())


def _average_scans(scans: list[Spectrum]) -> Spectrum:
    """Average scans. Centroids are pooled, and profiles are interpolated onto the longest."""
    fullest = max(scans, key=lambda scan: len(scan.mz))
    if fullest.is_profile is False:
        mz = np.concatenate([scan.mz for scan in scans])
        order = np.argsort(mz)
        mz, total = mz[order], np.concatenate([scan.intensity for scan in scans])[order]
    else:
        mz = fullest.mz
        total = np.sum([np.interp(mz, scan.mz, scan.intensity, 0, 0) for scan in scans], axis=0)
    note = "the scans of an infusion are averaged"
    return replace(fullest, mz=mz, intensity=total / len(scans), note=note)


def _decode_array(array: Any, count: int) -> FloatArray:
    """Decode `count` numbers from base64, undoing each step that the array's compression names."""
    # No encoding takes more than this, so a corrupt file cannot unpack to more either.
    max_bytes = 17 * count + 64
    if not (data := array and base64.b64decode(array.data or "")):
        return np.zeros(0)
    compression, dtype = array.compression, np.dtype(array.dtype or float)
    if "zlib" in compression:
        data = zlib.decompressobj().decompress(data, max_bytes)
    elif "zstd" in compression:
        data = pa.input_stream(pa.py_buffer(data), "zstd").read(max_bytes)
    elif "Numpress" not in compression and compression not in ("", "no compression"):
        raise ValueError(f"{compression!r} is not known")
    if "Numpress" in compression:
        kind = next(kind for name, kind in NUMPRESS.items() if name in compression)
        return _from_numpress(data, kind, count)
    if "dictionary" in compression:
        start, length = map(int, np.frombuffer(data, "<u8", 2))
        places = _unshuffled(data[start:], np.dtype(f"<u{(len(data) - start) // length}"))
        return np.asarray(_unshuffled(data[16:start], dtype)[places], float)
    values = _unshuffled(data, dtype) if "shuffled" in compression else np.frombuffer(data, dtype)
    if "prediction" in compression:
        from psims.mzml.binary_encoding import delta_predict, linear_predict

        values = (delta_predict if "delta" in compression else linear_predict)(values)
    return np.asarray(values, float)


def _from_numpress(data: bytes, kind: str, count: int) -> FloatArray:
    """Decode MS-Numpress.

    The data are padded, since the library aborts if they stop within a number.
    """
    try:
        import pynumpress
    except ImportError:
        raise ValueError(
            "MS-Numpress compression needs: pip install pynumpress. "
            "Or convert the file again, with zlib compression."
        ) from None

    padding = b"" if kind == "slof" else b"\x88" * 5
    if len(data) < {"linear": 16, "slof": 8, "pic": 0}[kind] or (kind == "slof" and len(data) % 2):
        raise ValueError("a Numpress array is cut short")
    values = getattr(pynumpress, f"decode_{kind}")(np.frombuffer(data + padding, "u1").copy())
    # The padding is ten zeros, or three numbers where the data end in half a byte.
    if padding and len(values) - count not in (10, 3):
        raise ValueError(f"a Numpress array does not hold the {count:,} numbers declared")
    return np.asarray(values[:count] if padding else values)


def _unshuffled(data: bytes, dtype: np.dtype[Any]) -> Any:
    """Undo byte shuffling, which stores all the first bytes, then the second ones, and so on."""
    return np.frombuffer(data, "u1").reshape(dtype.itemsize, -1).T.copy().view(dtype).ravel()
