"""What an audit reports."""

from dataclasses import dataclass
from html import escape
from typing import Any, Literal

SEVERITIES = ("serious", "warning", "note")
LEVEL = 0.001  # of each test, after correction: an audit that cries wolf is ignored


@dataclass(frozen=True)
class AuditFinding:
    """One doubt about the data. `message` is plain text, and `figures` suit JSON."""

    kind: Literal["matrix_noise", "batch", "missingness", "duplicates", "perfect_separation"]
    severity: Literal["serious", "warning", "note"]
    message: str
    figures: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.severity.capitalize()}: {self.message}"


class Audit(list[AuditFinding]):
    """A list of findings, which prints as sentences. It is empty if all looks well."""

    def __repr__(self) -> str:
        return "\n".join(map(str, self)) or "The audit found nothing."

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in repr(self).splitlines())
