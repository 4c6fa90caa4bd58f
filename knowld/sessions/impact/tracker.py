"""Follows the tool stream of every session. `handle` is the engine's one way in."""

import logging
import os
import threading
import time
from typing import TypeVar

import msgspec

from knowld.code import files, shell
from knowld.projects import Project
from knowld.recall.library import Library
from knowld.recall.scope import Scope
from knowld.sessions.events import Event, ToolCall
from knowld.sessions.impact import gate, wording
from knowld.sessions.impact.findings import GateAction
from knowld.sessions.impact.read_set import END, ReadSet
from knowld.sessions.impact.readers import Readers

_log = logging.getLogger(__name__)
_Detail = TypeVar("_Detail")
_MAX_RUNNING = 256
_MAX_PATHS = 200  # of one kind in one event


class Outcome(msgspec.Struct):
    refusal: str = ""
    card: str = ""
    read: list[str] = []  # by a tool that has finished, relative to the project
    written: list[str] = []


_trackers: dict[Library, "Tracker"] = {}
_trackers_lock = threading.Lock()


def of(library: Library) -> "Tracker":
    with _trackers_lock:
        if library not in _trackers:
            _trackers[library] = Tracker(Readers(library.reads))
        return _trackers[library]


def handle(scope: Scope, event: Event) -> Outcome:
    """Whatever goes wrong in here, the write is allowed."""
    outcome, project = Outcome(), scope.project
    if project is None:
        return outcome
    try:
        of(scope.library).follow(scope, project, event, outcome)
    except Exception as error:
        _log.warning("change impact skipped an event: %s", type(error).__name__)
        if scope.library.reads.discard_if_damaged(error):
            _trackers.pop(scope.library, None)
    return outcome


class Tracker:
    def __init__(self, readers: Readers) -> None:
        self.readers = readers
        self._running: dict[tuple[str, ...], shell.Effects] = {}

    def follow(self, scope: Scope, project: Project, event: Event, outcome: Outcome) -> None:
        self.readers.outlines.busy_at = time.monotonic()
        if event.kind == "end" or (event.kind == "subagent_stop" and event.agent):
            self.readers.end(event.session, event.agent)
            return
        root, tool = str(project.worktree), event.tool or ToolCall(name="")
        effects = self._effects(event, tool)
        reads: list[tuple[str, tuple[int, int] | None]] = []
        if event.kind == "after_tool" and not (tool.failed or tool.output_withheld):
            reads += [(read.path, (read.first_line, read.last_line or END)) for read in tool.reads]
            reads += [(path, None) for path in effects.reads]
        # A command that failed may have got as far as writing.
        writes = [(write.path, write.new_text) for write in tool.writes if not tool.failed]
        writes += [(path, effects.texts.get(path, "")) for path in effects.writes]
        reads, writes = _inside(root, event.cwd, reads), _inside(root, event.cwd, writes)
        places = _places(root, effects.rewrites + effects.writes)  # `rm` and `mv` take directories too
        if event.kind == "after_tool":
            outcome.read = [path for path in dict(reads) if os.path.isfile(f"{root}/{path}")]
            outcome.written = list(dict(writes))
        if event.kind == "before_tool" and not (writes or places):
            return
        read_set = self.readers.of(event, project)
        enabled = scope.config["impact.enabled"]
        with read_set.lock:
            if event.kind == "before_tool":
                if enabled:
                    # What has changed by now is not the coming command's doing.
                    read_set.check([*dict(writes), *read_set.within(places)])
                    outcome.refusal = self._gate(
                        read_set, writes, scope.config["impact.gate"], event.can_refuse
                    )
                return
            # Evidence needs to know what was opened, even with impact off.
            read_set.rewrote(places)
            for path, text in writes:
                read_set.wrote(path, text)
            for path, lines in reads:
                read_set.read(path, lines)
            if enabled and event.kind in ("after_tool", "prompt", "start"):
                read_set.sweep(everything=event.kind != "after_tool" or effects.moves_tree)
                if event.can_tell and (untold := self.readers.findings.take_untold(read_set.reader.key)):
                    outcome.card = wording.card(untold)
        if writes:
            self.readers.suspect(root, outcome.written)

    def _effects(self, event: Event, tool: ToolCall) -> shell.Effects:
        """As judged before the command ran, since afterwards a host may report the directory that it left."""
        if not tool.commands:
            return shell.Effects()
        call = (event.session, event.agent, tool.id or str(hash(tuple(tool.commands))))
        earlier = self._running.pop(call, None)
        if earlier and event.kind == "after_tool":
            return earlier
        effects = shell.effects("\n".join(tool.commands), event.cwd)
        if event.kind == "before_tool":
            for unfinished in list(self._running)[:-_MAX_RUNNING]:
                self._running.pop(unfinished, None)
            self._running[call] = effects
        return effects

    def _gate(self, read_set: ReadSet, writes: list[tuple[str, str]], mode: str, can_refuse: bool) -> str:
        if mode == "off":
            return ""
        action: GateAction = "refused" if mode == "enforce" and can_refuse else "withheld"
        findings = self.readers.findings
        stopping = {
            finding.id: finding
            for target, text in writes
            for finding in gate.obstacles(read_set, findings, target, text)
            if findings.stop(finding, target, action)
        }
        return wording.refusal(list(stopping.values())) if stopping and action == "refused" else ""


def _inside(root: str, cwd: str, uses: list[tuple[str, _Detail]]) -> list[tuple[str, _Detail]]:
    found = ((files.relative(root, os.path.join(cwd, path)), detail) for path, detail in uses[:_MAX_PATHS])
    return [(path, detail) for path, detail in found if path]


def _places(root: str, rewrites: list[str]) -> list[str]:
    if any(files.covers(place, root) for place in rewrites):
        return ["."]
    return [path for place in rewrites[:_MAX_PATHS] if (path := files.relative(root, place))]
