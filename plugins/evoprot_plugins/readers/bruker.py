"""The folders of Bruker's flex instruments: sample/0_A1/1/1SLin/fid, with acqu beside it."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np

from evoprot import FloatArray, Reader, Source, Spectrum

SPOT = re.compile(r"\d+_\w+")
POLARITIES = {"LD+": "positive", "LD-": "negative"}
NOT_APPLIED = "Bruker's high-precision calibration is not applied, since its formula is not public"


class Bruker(Reader):
    """Bruker flex spectra (fid and acqu), on their calibrated m/z axis."""

    def accepts(self, source: Source) -> bool:
        return source.path.name.lower() == "fid"

    def sample_of(self, place: PurePosixPath) -> PurePosixPath:
        is_usual = len(place.parts) > 3 and SPOT.fullmatch(place.parts[-4])
        sample = place.parents[3] if is_usual else place.parent
        return sample if sample.name else PurePosixPath("spot")

    def read_spectra(self, source: Source) -> Iterator[Spectrum]:
        settings = source.beside("acqu") or source.beside("acqus")
        if settings is None:
            raise source.error("its calibration is in the file acqu, which is not beside it.")
        text = settings.content().decode("latin-1")
        acqu = {key: one.strip("<> \r") for key, one in re.findall(r"##[$.]([\w ]+)=(.*)", text)}
        if acqu.get("SPType") == "2" or acqu.get("TLift", "0") not in ("0", "0.0"):
            raise source.error(
                "this is a LIFT spectrum of fragments, which is no sample's profile."
            )
        content = source.content()
        with settings.parsing("Bruker's settings"):
            count = int(acqu["TD"])
            if len(content) < 4 * count:
                raise source.error(f"it should have {count:,} points, so it is cut short.")
            intensity = np.frombuffer(content, ">i4" if acqu["BYTORDA"] == "1" else "<i4", count)
            mz = _mz(float(acqu["DELAY"]) + float(acqu["DW"]) * np.arange(count), acqu)
        spot, run = acqu.get("SPOTNO") or acqu.get("PATCHNO", ""), "1"
        if len(parts := source.path.parts) > 3 and SPOT.fullmatch(parts[-4]):
            spot, run = parts[-4].removeprefix("0_"), parts[-3]
        has_hpc = acqu.get("HPClUse") == "yes" and acqu.get("HPClOrd", "0") != "0"
        yield Spectrum(
            mz,
            intensity.astype(float),
            spot if run == "1" else f"{spot} ({run})",
            is_profile=True,
            polarity=POLARITIES.get(acqu.get("IONIZATION MODE", ""), ""),
            spot=spot,
            note=NOT_APPLIED if has_hpc else "",
        )


def _mz(times: FloatArray, acqu: dict[str, str]) -> FloatArray:
    """The time of flight is quadratic in the root of m/z, or cubic if "enhanced"."""
    constants = [acqu["ML2"], acqu["ML1"], acqu["ML3"], "0", "0"]
    enhanced = acqu.get("NTBCal", "").partition("V1.0CTOF2CalibrationConstants")[2].split()
    start, scale, square, cube, offset = map(float, enhanced[2:7] or constants)
    flight = np.polynomial.Polynomial([start, np.sqrt(1e12 / scale), square, cube])
    root = np.zeros(len(times))
    for _ in range(8):  # Newton's method; the polynomial is nearly a line
        root -= (flight(root) - times) / flight.deriv()(root)
    return np.asarray(root * np.abs(root) - offset)
