"""Both hook transports: a host's payload becomes one Event, and the engine's Answer the host's envelope."""

import json
import logging
import os
import time
import traceback
from pathlib import Path
from typing import Any

import msgspec

from knowld import config
from knowld.errors import KnowlError, Refused
from knowld.hosts import callers
from knowld.hosts.payloads import Payload, table, text
from knowld.hosts.profile import HookOutput, Profile
from knowld.hosts.profiles import PROFILES, named
from knowld.hosts.twins import Twins
from knowld.projects import FOLDER
from knowld.recall.library import Library
from knowld.recall.scope import Scope
from knowld.sessions import engine, health, pausing
from knowld.sessions.events import Event
from knowld.sessions.state import keep_latest

_NEUTRAL = HookOutput()
_log = logging.getLogger(__name__)
_twins = Twins()
_only_started: dict[str, None] = {}  # new sessions that have sent nothing since their start
_MAX_ONLY_STARTED = 1_000


def run_command_hook(
    library: Library, host: str, event: str, payload: bytes, context: dict[str, str]
) -> HookOutput:
    if pausing.is_disabled(context):
        return _NEUTRAL
    try:
        profile = named(host)
        fields = msgspec.convert(json.loads(payload), dict[str, Any])  # unlike msgspec, it takes a BOM
    except Refused as error:
        return HookOutput(stderr=f"{error}\n")
    except (ValueError, RecursionError):
        health.of(library.home).count_dropped(host, "payload")
        return _NEUTRAL
    if host == "claude":
        profile = next((other for other in PROFILES.values() if other.borrows(fields, context)), profile)
    return _run(library, profile, event, fields, context, f"{host} {context.get('KNOWL_SCOPE', 'project')}")


def run_tool_hook(
    library: Library, arguments: dict[str, Any], meta: dict[str, Any], context: dict[str, str]
) -> HookOutput:
    profile, scope = named(text(arguments, "host")), text(arguments, "scope")
    if pausing.is_disabled(context):
        return _NEUTRAL
    if _transport(library, scope, context) == "command":
        health.of(library.home).count_dropped(profile.name, "transport")
        raise Refused(f"hooks.transport is command, so knowl_hook is off; run `knowlctl init {profile.name}`")
    payload = arguments | {"_meta": meta}
    return _run(library, profile, text(arguments, "event"), payload, context, f"{profile.name} {scope}")


def _transport(library: Library, scope: str, context: dict[str, str]) -> str:
    """The setting that `init` would write this hook by today."""
    home, folder = library.home, f"{context['cwd']}/{FOLDER}"
    try:
        if scope == "machine":
            settings = config.load(home)
        elif os.path.exists(f"{folder}/knowl.db"):  # the usual case, for a third of the cost of a search
            settings = config.load(home, Path(folder))
        else:
            settings = Scope(library, context["cwd"]).config
    except KnowlError:
        return "mcp"  # the engine meets the same trouble, and it is counted there
    return str(settings["hooks.transport"])


def _run(
    library: Library, profile: Profile, name: str, payload: Payload, context: dict[str, str], wiring: str
) -> HookOutput:
    if name and name not in profile.hooks:
        return _NEUTRAL  # not an event that we asked for, so none is lost
    started, counts = time.perf_counter(), health.of(library.home)
    cause: health.Cause = "payload"
    try:
        event = profile.event(name, payload, context["cwd"])
        if event is None or _twins.is_second(event, wiring):
            return _NEUTRAL
        if event.kind == "before_tool" and event.tool and event.tool.memory_tool:
            callers.announce(event, event.tool.memory_tool, table(payload, profile.fields.mcp_input))
        event.bridge, cause = context.get("bridge", ""), "engine"
        output = _answer(library, profile, name, event)
    except Exception as error:  # nothing may reach the host but a neutral answer
        if not isinstance(error, KnowlError):  # its message may quote a prompt, so log only where it arose
            frames = "".join(traceback.format_tb(error.__traceback__))
            _log.error("%s %s failed with %s\n%s", profile.name, name, type(error).__name__, frames)
        counts.count_dropped(profile.name, cause)
        return _NEUTRAL
    counts.count_received(profile.name, time.perf_counter() - started)
    if _ends_unheard(event) and profile.had_a_turn(payload):
        counts.count_dropped(profile.name, "server")
    return output


def _ends_unheard(event: Event) -> bool:
    """A host that can't reach the MCP server sends only its start and its end, which take the shim."""
    unheard = event.session in _only_started
    if event.kind == "start" and not (event.resumed or event.fork or event.compacted):
        _only_started[event.session] = None
        keep_latest(_only_started, _MAX_ONLY_STARTED)
    elif unheard:
        _only_started.pop(event.session, None)
    return unheard and event.kind == "end"


def _answer(library: Library, profile: Profile, name: str, event: Event) -> HookOutput:
    answer = engine.handle(library, event)
    if answer.refusal and event.can_refuse:
        reason = "\n\n".join(filter(None, (answer.refusal, answer.context)))
        return msgspec.structs.replace(profile.refuse(name, reason), stderr=reason)
    return profile.tell(name, answer.context) if answer.context and event.can_tell else _NEUTRAL
