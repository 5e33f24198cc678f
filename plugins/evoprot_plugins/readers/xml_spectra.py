"""mzML and mzXML, as pyteomics reads them."""

import io
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from evoprot import Reader, Source, Spectrum

Scan = dict[str, Any]


class MzML(Reader):
    """mzML with one MS1 spectrum for each sample, as from MALDI or direct infusion."""

    name = "mzml"
    suffixes = (".mzml",)

    def read_spectra(self, source: Source) -> Iterator[Spectrum]:
        from pyteomics import mzml

        content = source.content()
        with source.parsing("mzML"):
            file = mzml.MzML(
                io.BytesIO(content),
                cv=_vocabulary(),
                use_index=False,
                decode_binary=False,
                huge_tree=True,
            )
            scans = list(file)
            times = [
                scan.get("scanList", {}).get("scan", [{}])[0].get("scan start time")
                for scan in scans
            ]
            _refuse_chromatography(source, scans, times)
            if b"mzML_0." in content[:2000]:
                raise source.error("drafts of mzML before 1.0 are not read. Convert it again.")
            yield from _spectra(source, scans)


class MzXML(Reader):
    """mzXML with one MS1 spectrum for each sample."""

    name = "mzxml"
    suffixes = (".mzxml",)

    def read_spectra(self, source: Source) -> Iterator[Spectrum]:
        from pyteomics import mzxml

        with source.parsing("mzXML"):
            file = mzxml.MzXML(
                io.BytesIO(source.content()), use_index=False, decode_binary=False, huge_tree=True
            )
            scans = list(file)
            _refuse_chromatography(source, scans, [scan.get("retentionTime") for scan in scans])
            yield from _spectra(source, scans)


@cache
def _vocabulary() -> Any:
    """The copy that psims ships. Left to itself, pyteomics downloads one for each file."""
    from psims.controlled_vocabulary import OBOCache

    shipped = OBOCache(enabled=False, use_remote=False)
    return shipped.load("http://purl.obolibrary.org/obo/ms/psi-ms.obo")


def _refuse_chromatography(source: Source, scans: list[Scan], times: Iterable[Any]) -> None:
    has_fragments = any(int(scan.get("ms level") or scan.get("msLevel") or 1) > 1 for scan in scans)
    are_spots = len({scan.get("spotID") for scan in scans}) == len(scans)
    if has_fragments or (len(set(times)) > 1 and not are_spots):
        raise source.error(
            "this is an LC-MS or MS/MS run, whose scans are not samples. Quantify it first, for "
            "example with MaxQuant or DIA-NN, and read the resulting table."
        )


def _spectra(source: Source, scans: list[Scan]) -> Iterator[Spectrum]:
    if not scans:
        raise source.error("there is no spectrum in it.")
    for scan in scans:
        if "m/z array" not in scan or "intensity array" not in scan:
            raise source.error(f"the spectrum {scan.get('id')!r} has no points.")
        declared = int(scan.get("defaultArrayLength") or scan.get("peaksCount") or 0)
        source.check_values(declared)
        mz, intensity = scan["m/z array"].decode(), scan["intensity array"].decode()
        if declared != len(mz):
            raise source.error(
                f"the spectrum {scan.get('id')!r} declares {declared:,} points but has {len(mz):,}."
            )
        yield Spectrum(mz, intensity, str(scan.get("spotID") or scan.get("id")))
