"""The contract of a file format."""

from .component import Component


class Reader(Component):
    """Reads one format."""

    kind = "reader"
