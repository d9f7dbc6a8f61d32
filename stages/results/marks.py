"""Marks: why a result's figures are not those of the protocol as it is meant.

Every table shows them, and no gate passes a result that has one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

SYNTHETIC = "SYNTHETIC: these are rendered faces, so the figures say nothing of real people"


@dataclass(frozen=True)
class Mark:
    """One reason not to take a result at its word."""

    word: str
    reason: str

    def __str__(self) -> str:
        return f"{self.word.upper()}: {self.reason}"

    @property
    def subject(self) -> str:
        """Such as `a partial result`."""
        return f"{'an' if self.word[0] in 'aeiou' else 'a'} {self.word} result"


def marks(result: Mapping[str, Any]) -> list[Mark]:
    """The marks of a result or a comparison."""
    return list(_marks(result))


def _marks(result: Mapping[str, Any]) -> Iterator[Mark]:
    if result.get("fitted_on") == "other-subjects":
        reason = "each subject's fusion was fitted on the test probes of the others"
        yield Mark("cross-fitted", reason)
    elif result.get("fitted_on_probes"):
        yield Mark("optimistic", "a fusion was fitted on the test probes")
    if copies := result.get("copies"):
        reason = f"{copies} probes are copies of gallery captures"
        if copies == 1:
            reason = "1 probe is a copy of a gallery capture"
        if "pairs" in result:
            reason = f"in {copies} of the pairs, both sides are one capture or one video"
        yield Mark("optimistic", reason)
    if result["partial"]:
        yield Mark("partial", str(result["partial"]))
