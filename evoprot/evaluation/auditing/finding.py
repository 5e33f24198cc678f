"""What an audit reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

SEVERITIES = ("serious", "warning", "note")
LEVEL = 0.001  # of each test, after correction: an audit that cries wolf is ignored


@dataclass(frozen=True)
class AuditFinding:
    """One doubt about the data. `message` is plain text, and `figures` suit JSON."""

    kind: str
    severity: Literal["serious", "warning", "note"]
    message: str
    figures: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.severity.capitalize()}: {self.message}"


class Audit(list[AuditFinding]):
    """A list of findings, which prints as sentences. It is empty if all looks well.

    `checked` and `unchecked` say what the data let it look for.
    """

    checked: Sequence[str] = ()
    unchecked: Sequence[str] = ()

    @property
    def scope(self) -> str:
        parts = [("Checked", self.checked), ("Could not be checked", self.unchecked)]
        return " ".join(f"{verb}: {'; '.join(items)}." for verb, items in parts if items)

    def __repr__(self) -> str:
        return "\n".join(map(str, self)) or f"The audit found nothing. {self.scope}".strip()

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines())
