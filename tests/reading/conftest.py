import numpy as np
import pandas as pd
import pytest

import evoprot
from tests.reading.examples import FEATURES, text, write


@pytest.fixture
def read(tmp_path):
    """Saves text, bytes or a DataFrame as a file, and reads that."""

    def read(content, name="table.csv", **options):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return evoprot.read(tmp_path / name, **options)

    return read


@pytest.fixture
def frame():
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(2, size=(12, 3)), columns=FEATURES)
    frame.insert(0, "class", ["ill", "well"] * 6)
    frame.insert(0, "id", [f"s{number}" for number in range(12)])
    return frame


@pytest.fixture
def study(tmp_path):
    files = {f"{kind}/{kind[0]}{n}.csv": text(level=n) for kind in ("ill", "well") for n in (1, 2)}
    return write(tmp_path / "study", files)
