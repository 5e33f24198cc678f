"""Fetching a GEO accession, once."""

import gzip
import os
import re
import tempfile
import time
import zlib
from pathlib import Path
from typing import Any

from evoprot import InputError, Source

SERVER = "https://ftp.ncbi.nlm.nih.gov/geo"
BUSY = (429, 502, 503, 504)
PAUSES = (1, 3, 9)  # seconds, unless the server names a time


def address(accession: str) -> str:
    """Where GEO keeps it, below the server's root.

    >>> address("GDS4100")
    'datasets/GDS4nnn/GDS4100/soft/GDS4100.soft.gz'
    >>> address("GSE781-GPL96")
    'series/GSEnnn/GSE781/matrix/GSE781-GPL96_series_matrix.txt.gz'
    """
    series = accession.partition("-")[0]
    folder = f"{series[:3]}{series[3:-3]}nnn/{series}"
    if accession.startswith("GDS"):
        return f"datasets/{folder}/soft/{accession}.soft.gz"
    return f"series/{folder}/matrix/{accession}_series_matrix.txt.gz"


def download(accession: str) -> Path:
    """The file in the cache. Only a whole and sound download gets there."""
    from http.client import HTTPException

    from platformdirs import user_cache_dir

    url = f"{os.environ.get('EVOPROT_GEO_SERVER', SERVER).rstrip('/')}/{address(accession)}"
    cache = Path(os.environ.get("EVOPROT_CACHE") or user_cache_dir("evoprot")) / "geo"
    target = cache / url.rpartition("/")[2]
    if target.exists():
        return target
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            partial = Path(folder, target.name)
            with _opened(url) as response, partial.open("wb") as file:
                while piece := response.read(1 << 20):
                    Source(Path(accession)).check_bytes(file.tell() + len(piece))
                    file.write(piece)
            with gzip.open(partial) as packed:
                packed.read(1)  # not a proxy's login page
            Source(partial).content()
            partial.replace(target)
    except (OSError, EOFError, HTTPException, zlib.error, InputError) as error:
        hint = "Download the file yourself, and give its path."
        if getattr(error, "code", None) == 404:
            hint = _choices(url) or "Check the accession."
        raise InputError(f"{accession} could not be fetched from {url}: {error}. {hint}") from error
    return target


def _opened(url: str) -> Any:
    """GEO's server is often busy for a moment."""
    from urllib.error import HTTPError
    from urllib.request import urlopen

    for pause in PAUSES:
        try:
            return urlopen(url, timeout=60)
        except HTTPError as error:
            if error.code not in BUSY:
                raise
            asked = error.headers.get("Retry-After", "")
            error.close()
            time.sleep(min(int(asked), 60) if asked.isdigit() else pause)
    return urlopen(url, timeout=60)


def _choices(url: str) -> str:
    """A series with several platforms has a matrix for each, which its folder lists."""
    try:
        with _opened(url.rpartition("/")[0] + "/") as response:
            page = response.read(1 << 20).decode(errors="ignore")
    except OSError:
        return ""
    found = sorted(set(re.findall(r"(GSE\d+(?:-GPL\d+)?)_series_matrix", page)))
    return f"Name one of the series' platforms: {', '.join(found)}." if found else ""
