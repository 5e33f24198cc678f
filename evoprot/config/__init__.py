"""A search's settings as plain data and TOML, and the record that repeats a run."""

from .record import RunRecord
from .settings import from_config, to_config
from .toml import load_config, read_toml, save_config, to_toml

__all__ = [
    "RunRecord",
    "from_config",
    "load_config",
    "read_toml",
    "save_config",
    "to_config",
    "to_toml",
]
