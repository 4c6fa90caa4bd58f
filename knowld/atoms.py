"""The atom, one piece of typed knowledge, and the records of its history."""

import secrets
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

Category = Literal["fact", "decision", "goal", "constraint", "architecture", "state", "skill"]
Status = Literal["active", "deprecated", "rejected", "archived", "superseded"]
Freshness = Literal["fresh", "stale", "needs_review"]
Tier = Literal["asserted", "verified"]
Provenance = Literal["observed", "user_stated", "inferred"]
Visibility = Literal["repo", "workspace"]
Namespace = Literal["session", "project", "organization", "global"]
# What the change log calls a move to each status.
STATUS_ACTIONS = {
    "active": "restore",
    "archived": "archive",
    "deprecated": "deprecate",
    "rejected": "reject",
    "superseded": "supersede",
}

MAX_TEXT = 20_000
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Label = Annotated[str, Meta(max_length=1_000)]
Texts = Annotated[list[Text], Meta(max_length=100)]
Labels = Annotated[list[Label], Meta(max_length=200)]
Confidence = Annotated[float, Meta(ge=0, le=1)]
ConflictScope = Annotated[dict[Label, Label | int | float | bool | None], Meta(max_length=50)]


class Request(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    """Base of what a caller sends: camelCase on the wire, and an unknown argument is an error."""


class Reply(msgspec.Struct, rename="camel", omit_defaults=True):
    """Base of what a caller gets: a field that has its default value is left out."""


class Atom(msgspec.Struct, rename="camel", kw_only=True, frozen=True):
    id: str
    category: Category
    title: Text
    content: Text
    status: Status = "active"
    reasoning: Text | None = None
    alternatives: Texts = []
    steps: Texts = []
    tags: Labels = []
    source: Label | None = None
    source_commit: Label | None = None
    affected_paths: Labels = []
    freshness: Freshness = "fresh"
    confidence: Confidence = 1.0
    provenance: Provenance | None = None
    tier: Tier = "asserted"
    tier_since: str
    conflict_key: Label | None = None
    conflict_scope: ConflictScope | None = None
    conflict_exclusive: bool = False
    superseded_by_id: str | None = None
    visibility: Visibility = "repo"
    local: bool = False  # never published to a team or a workspace
    author: Label | None = None  # the teammate who wrote it; None for this user's own
    version: int = 1
    created_at: str
    updated_at: str  # moves on housekeeping too
    valid_from: str  # the open assertion's start: moves only when the claim is restated

    @property
    def text(self) -> str:
        """The claim as one passage, without saying a title twice that only repeats the content."""
        repeats = self.content.startswith(self.title.removesuffix("…"))
        return self.content if repeats else f"{self.title}\n{self.content}"


class Assertion(msgspec.Struct, rename="camel", frozen=True):
    """What an atom claimed from `valid_from` until its next assertion. Never changed once written."""

    title: str
    content: str
    reasoning: str | None
    confidence: float
    valid_from: str


class Change(msgspec.Struct, rename="camel", frozen=True):
    """One line of the change log. It holds no knowledge text, so it can outlive a forgotten atom."""

    seq: int
    atom_id: str
    at: str
    action: str
    status: Status | None  # after the change; None once forgotten
    actor: str  # the agent session that made it, where known
    other_id: str | None  # the successor, for a supersession


def new_id() -> str:
    return secrets.token_hex(8)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"
