"""What a protocol's YAML file says. docs/protocols.md describes the keys."""

from dataclasses import dataclass, field
from typing import Any

from stages.formats.documents import items, number, section, text, whole_number
from stages.protocols.selection import Selector

MAX_FOLDS = MAX_PARTS = 100
COUNTS = ("subjects", "captures", "train", "gallery", "probes")
ENROLMENTS = ("all", "first", "frontal")
_KEYS = (
    *("description", "dataset", "folds", "test_subjects", "train", "gallery", "enrol"),
    *("probes", "parts", "expect", "published"),
)


@dataclass(frozen=True)
class HeldOut:
    """The subjects who are tested and never trained on.

    They are those `having` a capture that the selector picks or, failing that, a seeded `share`.
    """

    having: Selector | None = None
    share: float | None = None
    seed: int = 0


@dataclass(frozen=True)
class Part:
    """One set of probes, and the counts expected with it. No selector means all other captures."""

    name: str = ""
    probes: Selector | None = None
    expect: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Definition:
    """A protocol's rules, checked.

    Attributes:
        description: A sentence for listings and reports.
        dataset: The named dataset that it belongs to, or None if it suits any.
        folds: The folds' numbers, if it has folds.
        published: Figures from papers, each with `method`, `rank1`, `source` and `part`.
    """

    description: str
    dataset: str | None
    folds: tuple[int, ...]
    test_subjects: HeldOut | None
    train: Selector | None
    gallery: Selector
    enrol: str
    parts: tuple[Part, ...]
    published: list[dict[str, Any]]


def parse_definition(document: Any) -> dict[str, Any]:
    """The fields of a Definition. Raises ValueError, naming the key that is wrong."""
    given = section("the protocol", document, _KEYS)
    enrol = text("enrol", given.get("enrol", "all")).lower()
    if enrol not in ENROLMENTS:
        raise ValueError(f"enrol must be one of {', '.join(ENROLMENTS)}")
    if enrol == "all" and "gallery" not in given:
        raise ValueError("the protocol needs the key gallery, or `enrol: first` or `frontal`")
    folds = whole_number("folds", given.get("folds", "0"))
    if folds > MAX_FOLDS:
        raise ValueError(f"folds is above the limit of {MAX_FOLDS}")
    return {
        "description": text("description", given.get("description", "")),
        "dataset": text("dataset", given.get("dataset", "")).lower() or None,
        "folds": tuple(range(1, folds + 1)),
        "test_subjects": _held_out(given["test_subjects"]) if "test_subjects" in given else None,
        "train": _selector(given, "train"),
        "gallery": _selector(given, "gallery") or Selector(),
        "enrol": enrol,
        "parts": _parts(given),
        "published": [_figure(figure) for figure in items(given.get("published", []))],
    }


def _selector(given: dict[str, Any], key: str) -> Selector | None:
    return Selector.parse(key, given[key]) if key in given else None


def _held_out(value: Any) -> HeldOut:
    given = section("test_subjects", value, ("having", "share", "seed"))
    share = number("share", given["share"]) if "share" in given else None
    if not (0 < share < 1 if share is not None else "having" in given):
        raise ValueError("test_subjects needs `having`, or a share above 0 and below 1")
    return HeldOut(_selector(given, "having"), share, whole_number("seed", given.get("seed", "0")))


def _parts(given: dict[str, Any]) -> tuple[Part, ...]:
    shared = _counts(given)
    if "parts" not in given:
        return (Part("", _selector(given, "probes"), shared),)
    parts = given["parts"]
    if "probes" in given or not isinstance(parts, dict) or not 0 < len(parts) <= MAX_PARTS:
        raise ValueError(f"parts takes the place of probes, and names 1 to {MAX_PARTS} tests")
    own = {name: section(name, part, ("expect",), ("probes",)) for name, part in parts.items()}
    return tuple(Part(name, _selector(p, "probes"), shared | _counts(p)) for name, p in own.items())


def _counts(given: dict[str, Any]) -> dict[str, int]:
    counts = section("expect", given.get("expect", {}), COUNTS)
    return {name: whole_number(f"expect: {name}", count) for name, count in counts.items()}


def _figure(value: Any) -> dict[str, Any]:
    given = section("published", value, ("part",), ("method", "rank1", "source"))
    rank1 = number("rank1", given["rank1"])
    if not 0 <= rank1 <= 1:
        raise ValueError("a published rank1 is a rate from 0 to 1")
    words = {key: text(key, given.get(key, "")) for key in ("method", "source", "part")}
    return words | {"rank1": rank1}
