"""mzML and mzXML, as pyteomics parses them."""

import io
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from evoprot import Reader, Source, Spectrum

from .binary_arrays import decoded

Scan = dict[str, Any]
LONGEST_INFUSION = 5  # minutes
STEADY = 0.8  # the cosine between the halves of a run, above which nothing elutes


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
        mz, intensity = (
            decoded(one.data, one.compression, one.dtype, count) if one else np.zeros(0)
            for one in map(scan.get, ("m/z array", "intensity array"))
        )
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
        mz, intensity = (
            scan[one].decode() if count else np.zeros(0) for one in ("m/z array", "intensity array")
        )
        spectrum = Spectrum(
            mz,
            intensity,
            is_profile=not scan["centroided"] if "centroided" in scan else None,
            polarity={"+": "positive", "-": "negative"}.get(scan.get("polarity", ""), ""),
        )
        return _named(source, spectrum, str(scan.get("id")), "", count)


_SETTINGS = {"use_index": False, "decode_binary": False, "huge_tree": True}


class _AnyTerm:
    """A vocabulary that has every term. pyteomics would download one, and fail on newer terms."""

    def __getitem__(self, accession: str) -> Any:
        return SimpleNamespace(name=accession, relationship=())


@cache
def _parsers() -> tuple[Any, Any]:
    with warnings.catch_warnings(action="ignore"):  # of the plugins that writing mzMLb would need
        from pyteomics import mzml, mzxml

    class EveryCompression(mzml.MzML):
        def _determine_compression(self, info: Scan) -> str:
            """All such terms. pyteomics keeps one, and takes any that it lacks for none."""
            terms = [*info, *np.atleast_1d(info.get("name", []))]
            return ", ".join(one for one in terms if "compression" in one or "encoding" in one)

    return EveryCompression, mzxml.MzXML


def _named(source: Source, spectrum: Spectrum, name: str, spot: str, declared: int) -> Spectrum:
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
    """Spots are samples. Scans in time are one sample of each polarity, if nothing elutes."""
    minutes = [
        float(time) / (60 if getattr(time, "unit_info", "") in ("second", "UO:0000010") else 1)
        for time in times
        if isinstance(time, int | float)
    ]
    if all(one.spot for one in spectra) or len(set(minutes)) < 2:
        yield from spectra
        return
    for polarity in dict.fromkeys(one.polarity for one in spectra):
        scans = [one for one in spectra if one.polarity == polarity and len(one.mz)]
        if np.ptp(minutes) > LONGEST_INFUSION or not _is_steady(scans):
            raise _chromatography(source)
        yield _mean(scans)


def _is_steady(scans: list[Spectrum]) -> bool:
    if len(scans) < 2:
        return bool(scans)
    size = min(int(max(one.mz.max() for one in scans)), 1 << 20) + 1
    halves = np.zeros((2, size))
    for number, scan in enumerate(scans):
        places = scan.mz.clip(0, size - 1).astype(int)
        halves[2 * number // len(scans)] += np.bincount(places, scan.intensity, size)
    return bool(halves[0] @ halves[1] > STEADY * np.linalg.norm(halves, axis=1).prod())


def _mean(scans: list[Spectrum]) -> Spectrum:
    fullest = max(scans, key=lambda one: len(one.mz))
    if fullest.is_profile is False:
        mz = np.concatenate([one.mz for one in scans])
        order = np.argsort(mz)
        mz, total = mz[order], np.concatenate([one.intensity for one in scans])[order]
    else:
        mz = fullest.mz
        total = np.sum([np.interp(mz, one.mz, one.intensity, 0, 0) for one in scans], axis=0)
    note = "the scans of an infusion are averaged"
    return replace(fullest, mz=mz, intensity=total / len(scans), note=note)
