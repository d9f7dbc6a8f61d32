"""Decisions as JSON values and as text."""

from collections.abc import Iterator, Sequence
from typing import Any

from stages.gallery.decisions import Decision, Policy


def as_result(decisions: Sequence[Decision], policy: Policy, people: int) -> dict[str, Any]:
    """What `identify --json` writes."""
    return {
        "far": policy.far if policy.threshold is None else None,
        "gallery_size": max(policy.gallery_size, people if policy.claim is None else 1),
        "claim": policy.claim,
        "probes": [as_entry(decision) for decision in decisions],
    }


def as_entry(decision: Decision) -> dict[str, Any]:
    """One decision as JSON values."""
    return vars(decision) | {"candidates": [vars(one).copy() for one in decision.candidates]}


def decision_lines(result: dict[str, Any]) -> Iterator[str]:
    """A line for each probe, and one that says what the threshold stands for."""
    for probe in result["probes"]:
        best = [f"{one['name']} {one['score']:.3f}" for one in probe["candidates"]]
        limit = "" if probe["threshold"] is None else f", threshold {probe['threshold']:.3f}"
        if probe["match"] is None:
            score = "" if probe["score"] is None else f"; score {probe['score']:.3f}{limit}"
            hint = f"; {probe['hint'].replace('_', ' ')}" if probe["hint"] else ""
            yield f"{probe['id']}: unknown ({probe['reason']}{score}{hint})"
        else:
            others = f"; next: {', '.join(best[1:])}" if best[1:] else ""
            unchecked = "" if probe["depth_checked"] else "; no depth to check"
            details = f"score {probe['score']:.3f}{limit}{others}{unchecked}"
            yield f"{probe['id']}: {probe['match']} ({details})"
    accepted = sum(probe["match"] is not None for probe in result["probes"])
    basis = "the threshold that was given"
    if result["far"]:
        basis = f"a false accept rate of {100 * result['far']:g}%"
        basis += f" for a gallery of {result['gallery_size']}"
    yield f"accepted {accepted} of {len(result['probes'])}, at {basis}"
