"""How a check fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..core.errors import EvoprotError

# Differences of fewer standard errors than this are put down to chance.
BEYOND_CHANCE = 6


class ContractError(EvoprotError, AssertionError):
    """A component breaks its contract."""


def require(holds: object, component: Any, fault: str, mend: str) -> None:
    if not holds:
        raise ContractError(f"The {component.kind} {component.name!r} {fault}. {mend}")


@contextmanager
def trying(component: Any, what: str, mend: str) -> Iterator[None]:
    """Turn whatever the block raises into a broken contract."""
    try:
        yield
    except ContractError:
        raise
    except Exception as error:
        cause = error.__cause__ if isinstance(error, EvoprotError) and error.__cause__ else error
        if "read-only" in str(cause):
            mend = "What it is given is read-only: change a copy."
        detail = f"{type(cause).__name__}: {cause}".rstrip(".")
        raise ContractError(
            f"The {component.kind} {component.name!r} failed {what} ({detail}). {mend}"
        ) from error
