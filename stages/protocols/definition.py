"""What a protocol's YAML file says. docs/protocols.md describes the keys."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, StringConstraints, model_validator

from stages.formats.documents import Section, Several
from stages.protocols.selection import Selector

MAX_FOLDS = MAX_PARTS = 100
_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class HeldOut(Section):
    """The subjects who are tested and never trained on.

    They are those `having` a capture that the selector picks or, failing that, a seeded `share`.
    """

    having: Selector | None = None
    share: float | None = Field(None, gt=0, lt=1)
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _picks_someone(self) -> Self:
        if not (self.having or self.share):
            raise ValueError("needs `having` or `share`")
        return self


class Counts(Section):
    """How many of each a test has on the whole dataset."""

    subjects: NonNegativeInt | None = None
    captures: NonNegativeInt | None = None
    train: NonNegativeInt | None = None
    gallery: NonNegativeInt | None = None
    probes: NonNegativeInt | None = None


class Figure(Section):
    """A result from a paper."""

    method: str
    source: str
    part: str = ""
    rank1: float = Field(ge=0, le=1)


class Part(NamedTuple):
    """One set of probes, and the counts expected with it. No selector means all other captures."""

    name: str
    probes: Selector | None
    expect: dict[str, int]


class _NamedPart(Section):
    probes: Selector
    expect: Counts | None = None


class Definition(Section):
    """A protocol's rules, checked.

    Attributes:
        description: A sentence for listings and reports.
        dataset: The named dataset that it belongs to, or None if it suits any.
    """

    description: str = ""
    dataset: Annotated[str, StringConstraints(to_lower=True)] | None = None
    fold_count: int = Field(0, alias="folds", ge=0, le=MAX_FOLDS)
    test_subjects: HeldOut | None = None
    train: Selector | None = None
    gallery: Selector | None = None
    enrol: Annotated[Literal["all", "first", "frontal"], _ANY_CASE] = "all"
    probes: Selector | None = None
    named_parts: dict[str, _NamedPart] = Field({}, alias="parts", max_length=MAX_PARTS)
    expect: Counts | None = None
    figures: Several[Figure] = Field([], alias="published")

    @property
    def folds(self) -> tuple[int, ...]:
        """The folds' numbers, if it has folds."""
        return tuple(range(1, self.fold_count + 1))

    @property
    def parts(self) -> tuple[Part, ...]:
        """Its tests. A protocol that names none has one, with an empty name."""
        shared = _given(self.expect)
        named = (Part(n, p.probes, shared | _given(p.expect)) for n, p in self.named_parts.items())
        return tuple(named) or (Part("", self.probes, shared),)

    @property
    def published(self) -> list[dict[str, Any]]:
        """Figures from papers, each with `method`, `rank1`, `source` and `part`."""
        return [figure.model_dump() for figure in self.figures]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.enrol == "all" and not self.gallery:
            raise ValueError("needs the key gallery, or `enrol: first` or `frontal`")
        if self.probes and self.named_parts:
            raise ValueError("has both probes and parts, which takes its place")
        return self


def _given(counts: Counts | None) -> dict[str, int]:
    return {name: count for name, count in counts or () if count is not None}
