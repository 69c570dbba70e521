"""What a generator makes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    text: str
    """In C. It includes headers from this folder."""
    launches: int
