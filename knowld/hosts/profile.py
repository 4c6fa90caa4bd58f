"""What a host's profile declares. The defaults are the contract that Claude Code and Codex share."""

import os
import re
from collections.abc import Mapping
from typing import ClassVar

import msgspec

from knowld.errors import Refused
from knowld.hosts.payloads import Payload, Tool, flag, table, text
from knowld.hosts.plan import HOOK_TOOL, SERVER, Fault, File, Site
from knowld.sessions.events import Event, Kind, ToolCall

# Hosts prefix an MCP tool with its server's name, each in its own way.
_MEMORY_TOOL = re.compile(r"(?:mcp_+|MCP:)?(?:knowl[-_]+)?(knowl_[a-z_]+)")
_OTHER_TOOL = Tool()


class HookOutput(msgspec.Struct, frozen=True):
    """With no arguments, the neutral answer."""

    stdout: str = ""
    stderr: str = ""
    exit_code: int = 0


def envelope(body: Payload) -> HookOutput:
    return HookOutput(msgspec.json.encode(body).decode())


class Hook(msgspec.Struct, frozen=True):
    """One of a host's events."""

    kind: Kind
    tells: bool = False  # context in the answer reaches the model
    refuses: bool = False  # the answer can deny the tool call or hold the stop
    failed: bool = False  # fires for a tool call that failed
    matcher: str = ""
    timeout: int = 10  # seconds; longer than the shim's own deadline
    template: Payload | None = None  # the fields that an `mcp_tool` hook sends, where the host can run one


class Fields(msgspec.Struct, frozen=True, kw_only=True):
    """Where a host's payload keeps each fact, as paths that `payloads.dig` reads."""

    session: str = "session_id"
    cwd: str = "cwd"
    agent: str = "agent_id"
    source: str = "source"
    prompt: str = "prompt"
    tool_name: str = "tool_name"
    tool_input: str = "tool_input"
    mcp_input: str = "tool_input"
    tool_id: str = "tool_use_id"
    already_held: str = "stop_hook_active"


class Profile:
    """One agent host. Subclasses declare, and override a method only where their host departs from it."""

    name: ClassVar[str]
    title: ClassVar[str]
    programs: ClassVar[tuple[str, ...]] = ()  # on PATH, a sign that the host is installed
    folders: ClassVar[tuple[str, ...]] = ()  # the same, under the user's home
    hooks: ClassVar[Mapping[str, Hook]] = {}  # by the host's own event name
    tools: ClassVar[Mapping[str, Tool]] = {}
    fields: ClassVar[Fields] = Fields()

    def event(self, name: str, payload: Payload, cwd: str) -> Event | None:
        """Translate a payload. None ignores it, and Refused counts it as dropped."""
        hook, fields = self.hooks[name], self.fields
        source = text(payload, fields.source) if hook.kind == "start" else ""
        event = Event(
            host=self.name,
            kind=hook.kind,
            session=text(payload, fields.session),
            cwd=os.path.join(cwd, text(payload, fields.cwd) or cwd),
            agent=text(payload, fields.agent),
            fork=source == "fork",
            resumed=source == "resume",
            compacted=source == "compact",
            cleared=source == "clear",
            prompt=text(payload, fields.prompt) if hook.kind == "prompt" else "",
            can_tell=hook.tells,
            can_refuse=hook.refuses and not flag(payload, fields.already_held),
        )
        if not event.session:
            raise Refused(f"the payload has no {fields.session}")
        if hook.kind in ("before_tool", "after_tool"):
            tool_name, arguments = text(payload, fields.tool_name), table(payload, fields.tool_input)
            event.tool = self.tool_call(tool_name, arguments)
            event.tool.id = text(payload, fields.tool_id)
            event.tool.failed = hook.failed
            if workdir := text(arguments, self.tools.get(tool_name, _OTHER_TOOL).workdir):
                event.cwd = os.path.join(event.cwd, workdir)
        return event

    def tool_call(self, name: str, arguments: Payload) -> ToolCall:
        if ours := _MEMORY_TOOL.fullmatch(name):
            return ToolCall(name=name, memory_tool=ours[1])
        return self.tools.get(name, _OTHER_TOOL).call(name, arguments)

    def borrows(self, payload: Payload, context: Mapping[str, str]) -> bool:
        """Whether this host is the real sender of an event from Claude Code's hook file.

        A profile that says so must also answer to Claude Code's event names in `hooks`.
        """
        return False

    def had_a_turn(self, payload: Payload) -> bool:
        """At a session's end: whether it is certain that the model spoke, so that hooks should have fired."""
        return False

    def tell(self, name: str, context: str) -> HookOutput:
        return envelope({"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}})

    def refuse(self, name: str, reason: str) -> HookOutput:
        if self.hooks[name].kind != "before_tool":
            return envelope({"decision": "block", "reason": reason})
        verdict = {"hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": reason}
        return envelope({"hookSpecificOutput": verdict})

    def files(self, site: Site) -> list[File]:
        """What wiring this host adds to the project, or to the machine when `site.project` is None."""
        raise NotImplementedError

    def approvals(self, site: Site) -> list[str]:
        """What the user must still do in the host after `init`."""
        return []

    def faults(self, site: Site) -> list[Fault]:
        """What keeps the host from running wiring that is in place."""
        return []

    def server(self, site: Site) -> Payload:
        """For a host that doesn't tell its MCP server who is calling; see `callers`."""
        return site.server() | {"env": {"KNOWL_HOST": self.name}}

    def handler(self, site: Site, name: str) -> Payload:
        hook = self.hooks[name]
        if hook.template is None or site.transport == "command":
            return {"type": "command", "command": site.hook_line(self.name, name), "timeout": hook.timeout}
        arguments = {"host": self.name, "event": name, "scope": site.scope, **hook.template}
        return {
            "type": "mcp_tool",
            "server": SERVER,
            "tool": HOOK_TOOL,
            "input": arguments,
            "timeout": hook.timeout,
        }

    def group(self, site: Site, name: str) -> Payload:
        """The handler inside the `{matcher, hooks}` wrapper that most hosts use."""
        matcher = self.hooks[name].matcher
        return ({"matcher": matcher} if matcher else {}) | {"hooks": [self.handler(site, name)]}


def is_from_claude(payload: Payload, context: Mapping[str, str]) -> bool:
    """Claude Code inherits the variables of a host whose shell started it, and adds this one."""
    return context.get("CLAUDE_CODE_SESSION_ID") == text(payload, "session_id")


def template(*paths: str) -> Payload:
    """An `mcp_tool` input that rebuilds these fields of the payload, so both transports share one parser."""
    rebuilt: Payload = {}
    for path in ("session_id", "cwd", *paths):
        *parents, key = path.split(".")
        node = rebuilt
        for parent in parents:
            node = node.setdefault(parent, {})
        node[key] = f"${{{path}}}"
    return rebuilt
