"""Both hook transports: a host's payload becomes one Event, and the engine's Answer the host's envelope."""

import logging
import time
import traceback
from typing import Any

import msgspec

from knowld.errors import KnowlError, Refused
from knowld.hosts.payloads import Payload, text
from knowld.hosts.profile import HookOutput, Profile
from knowld.hosts.profiles import PROFILES, named
from knowld.hosts.twins import Twins
from knowld.recall.library import Library
from knowld.sessions import engine, health
from knowld.sessions.events import Event

__all__ = ["HookOutput", "run_command_hook", "run_tool_hook"]

_NEUTRAL = HookOutput()
_log = logging.getLogger(__name__)
_twins = Twins()


def run_command_hook(
    library: Library, host: str, event: str, payload: bytes, context: dict[str, str]
) -> HookOutput:
    profile = PROFILES.get(host)
    if profile is None or _disabled(context):
        return _NEUTRAL
    try:
        fields = msgspec.json.decode(payload, type=dict[str, Any])
    except (ValueError, RecursionError):
        health.of(library.home).count_dropped(host, "payload")
        return _NEUTRAL
    if host == "claude":
        profile = next((other for other in PROFILES.values() if other.borrows(fields, context)), profile)
    return _run(library, profile, event, fields, context, f"{host} {context.get('KNOWL_SCOPE', 'project')}")


def run_tool_hook(
    library: Library, arguments: dict[str, Any], meta: dict[str, Any], context: dict[str, str]
) -> HookOutput:
    profile = named(text(arguments, "host"))
    if _disabled(context):
        return _NEUTRAL
    wiring = f"{profile.name} {text(arguments, 'scope')}"
    return _run(library, profile, text(arguments, "event"), arguments | {"_meta": meta}, context, wiring)


def _disabled(context: dict[str, str]) -> bool:
    return context.get("KNOWL_DISABLED", "").lower() not in ("", "0", "false")


def _run(
    library: Library, profile: Profile, name: str, payload: Payload, context: dict[str, str], wiring: str
) -> HookOutput:
    started, counts = time.perf_counter(), health.of(library.home)
    cause: health.Cause = "payload"
    try:
        if name not in profile.hooks:
            raise Refused("the event is unknown")
        event = profile.event(name, payload, context.get("cwd", ""))
        if event is None or _twins.is_second(event, wiring):
            return _NEUTRAL
        cause = "engine"
        output = _answer(library, profile, name, event)
    except Exception as error:  # the one boundary: nothing may reach the host but a neutral answer
        if not isinstance(error, KnowlError):  # the message may quote a prompt, so log only where
            frames = "".join(traceback.format_tb(error.__traceback__))
            _log.error("%s %s failed with %s\n%s", profile.name, name, type(error).__name__, frames)
        counts.count_dropped(profile.name, cause)
        return _NEUTRAL
    counts.count_received(profile.name, time.perf_counter() - started)
    return output


def _answer(library: Library, profile: Profile, name: str, event: Event) -> HookOutput:
    answer = engine.handle(library, event)
    if answer.refusal and event.can_refuse:
        reason = "\n\n".join(filter(None, (answer.refusal, answer.context)))
        return msgspec.structs.replace(profile.refuse(name, reason), stderr=reason)
    return profile.tell(name, answer.context) if answer.context and event.can_tell else _NEUTRAL
