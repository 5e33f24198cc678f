"""Fetching a GEO accession, once."""

import gzip
import os
import tempfile
import zlib
from pathlib import Path

from evoprot import InputError, Source

SERVER = "https://ftp.ncbi.nlm.nih.gov/geo"


def address(accession: str) -> str:
    """Where GEO keeps it, below the server's root.

    >>> address("GDS4100")
    'datasets/GDS4nnn/GDS4100/soft/GDS4100.soft.gz'
    >>> address("GSE781")
    'series/GSEnnn/GSE781/matrix/GSE781_series_matrix.txt.gz'
    """
    folder = f"{accession[:3]}{accession[3:-3]}nnn/{accession}"
    if accession.startswith("GDS"):
        return f"datasets/{folder}/soft/{accession}.soft.gz"
    return f"series/{folder}/matrix/{accession}_series_matrix.txt.gz"


def download(accession: str) -> Path:
    """The file in the cache. Only a whole and sound download gets there."""
    from http.client import HTTPException
    from urllib.request import urlopen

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
            with urlopen(url, timeout=60) as response, partial.open("wb") as file:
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
            hint = "Check the accession. If the series has several platforms, download one."
        raise InputError(f"{accession} could not be fetched from {url}: {error}. {hint}") from error
    return target
