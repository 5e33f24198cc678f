"""Sizes beyond which input is refused before it can fill the memory."""

from .errors import InputError

MAX_BYTES = 4 << 30  # of one file, also after unpacking
MAX_VALUES = 1_000_000_000  # samples x features
MAX_FILES = 200_000
# Measurements compress about 3 to 30 times. A small file may compress more, which does no harm.
MAX_PACKING, HARMLESS_BYTES = 200, 64 << 20


def most_bytes(packed: int) -> int:
    """How large a file of `packed` bytes may become."""
    return min(MAX_BYTES, max(HARMLESS_BYTES, MAX_PACKING * packed))


def check_bytes(name: str, size: int, packed: int) -> None:
    """Refuse a file whose unpacked `size` is too large, in itself or for its `packed` size."""
    if size > MAX_BYTES:
        raise InputError(f"{name} holds more than the limit of {MAX_BYTES / 2**30:g} GiB a file.")
    if size > most_bytes(packed):
        raise InputError(
            f"{name} unpacks to more than the limit of {MAX_PACKING} times its size. "
            "If it is sound, unpack it first."
        )


def check_values(name: str, count: int, advice: str = "") -> None:
    """Refuse a table that has too many values."""
    if count > MAX_VALUES:
        raise InputError(f"{name} has {count:,} values, and the limit is {MAX_VALUES:,}.{advice}")
