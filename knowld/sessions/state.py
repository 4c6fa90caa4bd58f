"""What is known of one agent's context. It is saved as it is, so it holds only ids, paths and counts."""

import threading
import time
import zlib
from typing import Any, Literal

import msgspec

from knowld.atoms import Atom
from knowld.recall.scope import Layer, Scope
from knowld.store import history

Key = tuple[str, str, str]  # host, session, subagent
CardKind = Literal["start", "prompt", "file", "change", "impact", "checkpoint", "nudge", "notice"]

UNNAMED = "mcp:"  # begins the id of a session that is known only by its bridge
LIVE_SECONDS = 2 * 3600
_MAX_ATOMS = 500
_MAX_OPENED = 1_000
_MAX_FILES = 20
_MAX_DELIVERIES = 30


class Known(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """An atom that the session was given."""

    store_id: str
    claim: int
    in_context: bool = True  # after compaction it may be told again, but a summary may still rest on it


class Delivery(msgspec.Struct, rename="camel", gc=False):
    at: str
    kind: CardKind
    characters: int
    atom_ids: list[str]


class Session(msgspec.Struct, omit_defaults=True, dict=True):
    host: str  # empty for an MCP client that sends no hook events
    id: str
    agent: str
    started_at: float
    seen_at: float = 0
    ended: bool = False
    working: bool = False  # in the middle of a turn
    folder: str = ""  # its project's worktree, or where it is if it has none
    fork: bool = False
    briefed: dict[str, str] = {}  # when it got each project's start card
    known: dict[str, Known] = {}  # by atom id, oldest first
    marks: dict[str, int] = {}  # how far it has followed each store's change log
    opened: dict[int, bool] = {}  # hashes of the files that recall has seen to
    unrecalled: list[str] = []  # files opened since an event could last tell it anything
    edited: list[str] = []  # latest last
    checkpoint_at: str = ""
    turns: int = 0
    tool_calls: int = 0
    stored: bool = False
    nudge: Literal["", "due", "withheld", "asked"] = ""
    deliveries: list[Delivery] = []
    characters: int = 0

    def __post_init__(self) -> None:
        self.lock = threading.RLock()
        self.dirty = False

    @property
    def key(self) -> Key:
        return self.host, self.id, self.agent

    @property
    def is_recent(self) -> bool:
        return time.time() - self.seen_at < LIVE_SECONDS

    @property
    def is_live(self) -> bool:
        return self.is_recent and not self.ended

    def has(self, atom: Atom) -> bool:
        known = self.known.get(atom.id)
        return known is not None and known.in_context and known.claim == claim_of(atom)

    def learn(self, layer: Layer, atom: Atom, *, in_context: bool = True) -> None:
        store_id = layer.store.id
        if store_id not in self.marks:
            self.marks[store_id] = history.last_change(layer.store)
        in_context = in_context or self.has(atom)
        self.known.pop(atom.id, None)
        self.known[atom.id] = Known(store_id, claim_of(atom), in_context)
        keep_latest(self.known, _MAX_ATOMS)

    def open(self, paths: list[str]) -> None:
        for path in paths:
            if (name := zlib.crc32(f"{self.folder}/{path}".encode(errors="replace"))) not in self.opened:
                self.opened[name] = True
                self.unrecalled = [*self.unrecalled, path][-_MAX_FILES:]
        keep_latest(self.opened, _MAX_OPENED)

    def edit(self, paths: list[str]) -> None:
        if paths:
            self.edited = [*(path for path in self.edited if path not in paths), *paths][-_MAX_FILES:]

    def count(self, delivery: Delivery) -> None:
        self.characters += delivery.characters
        self.deliveries = [*self.deliveries, delivery][-_MAX_DELIVERIES:]

    def inherit(self, parent: "Session") -> None:
        self.known, self.marks, self.opened = dict(parent.known), dict(parent.marks), dict(parent.opened)

    def lose_context(self) -> None:
        self.fork, self.briefed, self.opened = False, {}, {}
        self.known = {atom_id: Known(was.store_id, was.claim, False) for atom_id, was in self.known.items()}


def folder_of(scope: Scope) -> str:
    return str(scope.project.worktree if scope.project else scope.cwd)


def claim_of(atom: Atom) -> int:
    """Differs when the atom says something else or is retired, and not after housekeeping."""
    return zlib.crc32("\0".join((atom.status, atom.title, atom.content, *atom.steps)).encode())


def keep_latest(entries: dict[Any, Any], limit: int) -> None:
    while len(entries) > limit:
        del entries[next(iter(entries))]
