"""The files that one context has read in one worktree, each at the version that it believes in."""

import sys
import threading
import time
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from knowld import clock
from knowld.atoms import new_id
from knowld.code.calls import likely_names
from knowld.code.files import GONE, Snapshot, Stamp, covers, snapshot, stamp_of
from knowld.code.grammars import grammar_of
from knowld.code.symbols import can_outline
from knowld.sessions.impact.compare import Shown, View, compare
from knowld.sessions.impact.findings import Finding, Findings
from knowld.sessions.impact.outlines import Outlines
from knowld.store.database import Database

MAX_FILES = 5_000
END = sys.maxsize - 1
_MAX_VIEWS = 16
_SLICE = 32  # files looked at on each event
_FULL_SWEEP_SECONDS = 5
_PATIENCE_SECONDS = 0.1  # after a checkout of many files, the rest waits for the next event


class Reader(NamedTuple):
    key: int
    session: str
    agent: str
    worktree: str
    project: str
    host: str


class Belief(msgspec.Struct, array_like=True):
    digest: str  # as last read, or as the session's own edit left it
    whole_file: bool = False
    views: list[View] = []  # a shell read adds none, since it doesn't say which symbols were shown

    @property
    def was_read(self) -> bool:
        """False for a file that the session only edited."""
        return self.whole_file or bool(self.views)


class Seen(msgspec.Struct):
    belief: Belief
    stamp: Stamp | None = None  # when last checked
    names: frozenset[str] | None = None  # of the symbols shown: a guess or None until the file is parsed


_decode = msgspec.msgpack.Decoder(Belief).decode


class ReadSet:
    """Callers hold `lock`, except to add to `suspects`."""

    def __init__(self, reader: Reader, database: Database, outlines: Outlines, findings: Findings) -> None:
        self.reader = reader
        self.lock = threading.Lock()
        self.active_in = ""  # the hour in which it was last recorded as active
        self.suspects: set[str] = set()  # looked at first on the next sweep
        self.stale = findings.current_digests(reader.key)  # the files known to differ from the belief
        self._database = database
        self._outlines = outlines
        self._findings = findings
        rows = database.execute("SELECT path, body FROM reads WHERE reader = ?", (reader.key,))
        self.files = {path: Seen(_decode(body)) for path, body in rows}
        self._turns = deque(self.files)
        self._swept_at = -float("inf")
        for path in self.files:
            self._index_later(path)

    def read(self, path: str, lines: tuple[int, int] | None) -> None:
        """`lines` is None for a shell read."""
        version = snapshot(self.reader.worktree, path)
        if not version or version.digest == GONE:
            return
        seen = self.files.get(path)
        belief = seen.belief if seen else Belief(version.digest)
        partial = lines is not None and (lines[0] > 1 or lines[1] < _line_count(version))
        views = belief.views
        if seen and belief.digest != version.digest:
            if lines and partial and self._misses_change(path, version, View(version.digest, *lines)):
                return
            views = views if lines else []
        if lines and partial:
            view = View.of(version, *lines)
            views = views if view in views else [*views[-_MAX_VIEWS:], view]
        elif lines:
            views = [View(version.digest, 1, END)]
        if seen:
            self._findings.settle(self.reader.key, path, "repaired")
        self._believe(path, version, Belief(version.digest, belief.whole_file or not partial, views))

    def wrote(self, path: str, text: str = "") -> None:
        version = snapshot(self.reader.worktree, path)
        seen = self.files.get(path)
        if not version or (version.digest == GONE and not seen):
            return
        belief = seen.belief if seen else Belief(version.digest)
        if text and text.encode(errors="replace") == version.data:
            belief = Belief(version.digest, True, [View(version.digest, 1, END)])
        if seen:
            self._findings.supersede(self.reader.key, path)
        self._believe(path, version, msgspec.structs.replace(belief, digest=version.digest))

    def rewrote(self, places: list[str]) -> None:
        """Take what has just changed there for the session's own doing, unless it was stale before."""
        for path in self.within(places):
            if stamp_of(self.reader.worktree, path) != self.files[path].stamp and path not in self.stale:
                self.wrote(path)

    def within(self, places: list[str]) -> list[str]:
        return [path for path in self.files if any(covers(place, path) for place in places)] if places else []

    def sweep(self, *, everything: bool) -> None:
        """Look for changes: in a slice of the files, in turn, and every few seconds in all of them."""
        now = time.monotonic()
        if everything or now - self._swept_at > _FULL_SWEEP_SECONDS:
            self._swept_at = now
            due = list(self._turns)
        else:
            due = [self._turns[at] for at in range(min(_SLICE, len(self._turns)))]
            self._turns.rotate(-_SLICE)
        self.check([*(self.suspects.pop() for _ in range(len(self.suspects))), *due])

    def check(self, paths: Iterable[str]) -> None:
        """Bring the findings on these files up to date."""
        root, deadline = self.reader.worktree, time.monotonic() + _PATIENCE_SECONDS
        for path in paths:
            seen = self.files.get(path)
            if seen and stamp_of(root, path) != seen.stamp:
                if time.monotonic() > deadline:
                    self.suspects.add(path)
                elif version := snapshot(root, path):
                    self._judge(path, seen, version)

    def defining(self, names: set[str]) -> tuple[dict[str, list[str]], list[str]]:
        """By bare name, the files that showed such a signature; and the files that aren't indexed yet."""
        found: dict[str, list[str]] = {}
        unindexed = []
        for path, seen in self.files.items():
            if seen.names is None:
                unindexed.append(path)
            elif not seen.names.isdisjoint(names):
                for name in seen.names & names:
                    found.setdefault(name, []).append(path)
        return found, unindexed

    def _index_later(self, path: str) -> None:
        seen = self.files[path]

        def index() -> None:
            self._outlines.get(path, seen.belief.digest)
            shown = self._shown(path, seen.belief).signatures
            seen.names = frozenset(sys.intern(part) for name in shown for part in name.split("."))

        if grammar_of(path) and seen.belief.was_read:
            self._outlines.in_a_lull(index)
        if not (grammar_of(path) and seen.belief.views):
            seen.names = frozenset()

    def _believe(self, path: str, version: Snapshot, belief: Belief) -> None:
        seen = self.files.get(path)
        self.stale.pop(path, None)
        if seen and seen.belief == belief:
            seen.stamp = version.stamp
            return
        if not seen:
            if len(self.files) >= MAX_FILES:
                self._drop(next(iter(self.files)))
            self._turns.append(path)
        row = (path, self.reader.key, msgspec.msgpack.encode(belief))
        self._database.execute("INSERT OR REPLACE INTO reads VALUES (?, ?, ?)", row)
        self.files[path] = Seen(belief, version.stamp)
        if belief.was_read:
            self._outlines.hold(path, version)
        if belief.views and version.data and can_outline(path, version.data):
            self.files[path].names = likely_names(path, version.data)
        self._index_later(path)

    def _drop(self, path: str) -> None:
        del self.files[path]
        self._turns.remove(path)
        self.stale.pop(path, None)
        self._database.execute("DELETE FROM reads WHERE path = ? AND reader = ?", (path, self.reader.key))
        self._findings.settle(self.reader.key, path, "expired")

    def _judge(self, path: str, seen: Seen, version: Snapshot) -> None:
        belief, reader = seen.belief, self.reader
        if version.digest == self.stale.get(path) or not belief.was_read:
            pass
        elif version.digest != belief.digest:
            deleted = version.digest == GONE
            before = self._outlines.get(path, belief.digest)
            after = self._outlines.get(path, version.digest, version.data) if before else None
            survive = all(view.survives_in(version.data or b"") for view in belief.views) and not deleted
            # After a shell read, any symbol's change is worth telling, though the gate holds none.
            everything = Belief(belief.digest, views=[View(belief.digest, 1, END)])
            shown = self._shown(path, belief if belief.views else everything)
            tier, changes = compare(before, after, shown, whole_file=belief.whole_file, lines_survive=survive)
            finding = Finding(
                id=new_id(),
                path=path,
                tier=tier,
                deleted=deleted,
                changes=changes,
                session=reader.session,
                agent=reader.agent,
                host=reader.host,
                detected_at=clock.now(),
            )
            self._findings.record(reader.key, reader.project, finding, version.digest)
            self.stale[path] = version.digest
        elif self.stale.pop(path, None):  # the change was undone
            self._findings.settle(reader.key, path, "expired")
        seen.stamp = version.stamp

    def _shown(self, path: str, belief: Belief) -> Shown:
        shown = Shown(set(), set(), set())
        for view in belief.views if grammar_of(path) else []:
            if view.last_line == END and view.first_line == 1:  # and so all that it has added since
                view = view._replace(digest=belief.digest)
            if outline := self._outlines.get(path, view.digest):
                shown.add(outline, view)
        return shown

    def _misses_change(self, path: str, version: Snapshot, view: View) -> bool:
        """Whether a partial re-read shows none of the symbols that changed."""
        self._judge(path, self.files[path], version)
        finding = self._findings.current(self.reader.key, path)
        changed = {change.symbol for change in finding.changes if change.line} if finding else set()
        return bool(changed) and changed.isdisjoint(
            self._shown(path, Belief(view.digest, views=[view])).parts
        )


def _line_count(version: Snapshot) -> int:
    return version.data.count(b"\n", 0, -1) + 1 if version.data is not None else END
