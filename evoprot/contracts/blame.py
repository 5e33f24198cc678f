"""Errors that say which component failed."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import EvoprotError, PluginError
from .component import Component


@contextmanager
def blaming(component: Component) -> Iterator[None]:
    try:
        yield
    except (EvoprotError, MemoryError):
        raise
    except Exception as error:
        raise failure(component, error) from error


def failure(component: Component, error: Exception, where: str = "") -> PluginError:
    return PluginError(f"The {component.label} failed{where}: {type(error).__name__}: {error}")
