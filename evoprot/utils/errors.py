"""The errors and warnings that evoprot raises on purpose, and help with wording them."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class EvoprotError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(EvoprotError, ValueError):
    """The data, a file or a setting is wrong."""


class SampleError(InputError):
    """Some samples cannot be used.

    Parameters
    ----------
    reason
        What is wrong with them, as a clause without a full stop.
    ids
        The ids of all the samples.
    is_faulty
        A mask over `ids` that marks those which cannot be used.
    """

    def __init__(self, reason: str, ids: Any, is_faulty: Any) -> None:
        super().__init__(reason, ids, is_faulty)
        self.reason, self.ids, self.is_faulty = reason, ids, is_faulty

    def __str__(self) -> str:
        return f"Cannot use {listing(self.ids[self.is_faulty])}: {self.reason}."


class PluginError(EvoprotError, RuntimeError):
    """A component failed, or broke its contract."""


def listing(items: Sequence[object], most: int = 5) -> str:
    """Return the first few items as quoted text for a message, with a count of the others.

    Parameters
    ----------
    items
        What to list.
    most
        How many to show at most.

    Examples
    --------
    >>> listing(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    shown = ", ".join(repr(str(item)) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def did_you_mean(given: object, choices: Sequence[str]) -> str:
    """A question to append to a message, or nothing if no choice is near."""
    nearest = get_close_matches(str(given), choices, n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def unknown(what: str, given: object, choices: Iterable[str]) -> InputError:
    """Make the error for a name that is not among the choices.

    Parameters
    ----------
    what
        The kind of thing that was asked for, such as "fitness".
    given
        The name that the user gave.
    choices
        The valid names.

    Returns
    -------
    InputError
        The error to raise. It lists the choices and suggests the nearest.
    """
    names = sorted(choices)
    hint = did_you_mean(given, names)
    offer = f"Choices: {listing(names, most=20)}." if names else "There are none to choose from."
    return InputError(f"Unknown {what} {given!r}.{hint} {offer}")


def require_length(values: Any, what: str, rows: int) -> None:
    """Raise an `InputError` unless `values` has an entry for each of the `rows` of X."""
    if len(values) != rows:
        raise InputError(f"X has {rows} samples, but {what} has {len(values)}: the lengths differ.")


class InterruptedWarning(UserWarning):
    """Ctrl-C ended a search early."""


class SetAsideWarning(UserWarning):
    """Samples were left out in reading."""
