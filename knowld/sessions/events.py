"""The host-neutral language between a host's profile and the lifecycle engine.

These fields are the allowlist: whatever else a payload holds never gets past its profile.
"""

from typing import Literal

import msgspec

Kind = Literal[
    "start",
    "prompt",
    "before_tool",
    "after_tool",
    "before_compact",
    "subagent_start",
    "subagent_stop",
    "stop",
    "end",
]


class Read(msgspec.Struct, frozen=True):
    """A file that a read tool showed. Lines count from 1, inclusive; None means to the end."""

    path: str
    first_line: int = 1
    last_line: int | None = None


class Write(msgspec.Struct, frozen=True):
    path: str
    new_text: str = ""  # what the edit puts in, where the host tells


class ToolCall(msgspec.Struct, kw_only=True):
    """Paths are as the host gave them: absolute, or relative to the event's `cwd`."""

    name: str
    id: str = ""  # pairs a before with its after, where the host has one
    reads: list[Read] = []
    writes: list[Write] = []
    commands: list[str] = []  # shell lines, unparsed
    failed: bool = False
    output_withheld: bool = False  # the model saw only a preview, or the command runs in the background
    memory_tool: str = ""  # one of our own tools, by its bare name, such as "knowl_store"


class Event(msgspec.Struct, kw_only=True):
    host: str
    kind: Kind
    session: str
    cwd: str
    agent: str = ""  # a subagent's id; empty on the main thread
    fork: bool = False  # this session or subagent inherited its parent's context
    resumed: bool = False  # a start that continues an earlier context
    compacted: bool = False  # a start after the host dropped the earlier context
    cleared: bool = False  # a start after the person dropped it
    prompt: str = ""  # the person's words; empty for a prompt that the host made up
    tool: ToolCall | None = None
    bridge: str = ""  # the MCP bridge that carried it, which carries the same session's tool calls
    can_tell: bool = False  # `Answer.context` will reach the model
    can_refuse: bool = False  # `Answer.refusal` will deny this tool call, or hold this stop


class Answer(msgspec.Struct):
    """Both empty is the neutral answer."""

    context: str = ""
    refusal: str = ""
