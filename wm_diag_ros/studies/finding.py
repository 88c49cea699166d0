"""A named fault, as the studies report it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class Finding:
    fault: str
    family: str
    evidence: str
    advice: str


def remarks(findings: Iterable[Finding], notes: Iterable[str]) -> list[tuple[str, str]]:
    """Rows for `labelled`."""
    return [
        *(('finding', f'{f.fault} ({f.family}): {f.evidence}\n{f.advice}') for f in findings),
        *(('note', note) for note in notes),
    ]
