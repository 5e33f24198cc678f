import gc
import logging
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import evoprot
from evoprot.utils import arrays
from tests.cohorts import amounts, quick

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_finish():
    # The libraries and the tests live to the end, so the garbage collector need not visit them.
    gc.freeze()


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which the project does not ship."""
    folder = os.environ.get("EVOPROT_DATA")
    if not folder:
        pytest.skip("set EVOPROT_DATA to the folder of real data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def ovarian(real_data):
    return evoprot.read(real_data / "ovarian-8-7-02")


@pytest.fixture
def planted():
    """60 x 30 noise, in which columns 3 and 17 tell two classes apart."""
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    X = rng.normal(size=(60, 30))
    X[:, 3] += 3 * y
    X[:, 17] -= 3 * y
    return X, y


@pytest.fixture(scope="session")
def scheduler():
    """The address of a Dask cluster of two worker processes, on loopback."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        # Dask gives up on a worker that is killed as it starts, which its own retries would do.
        scheduler_kwargs={
            "allowed_failures": 0,
            "dashboard": False,
            "dashboard_address": "127.0.0.1:0",
        },
        silence_logs=logging.CRITICAL,
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def model():
    """A search that is fitted on 80 samples of `amounts`."""
    return quick().fit(*amounts(80, 0))


@pytest.fixture
def new():
    """Other samples for that model."""
    return amounts(60, 1)


@pytest.fixture
def small_parts(monkeypatch):
    """Makes whatever works through a table in parts take many of them."""
    monkeypatch.setattr(arrays, "CACHED_VALUES", 2**12)
