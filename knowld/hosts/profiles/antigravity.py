"""Antigravity: the app, the IDE and `agy`. It denies a tool on any answer but silence, even `{}`."""

import os
from pathlib import Path

import msgspec

from knowld.hosts.payloads import Payload, Tool, flag, text
from knowld.hosts.plan import SERVER, ConfigFile, File, Item, Server, Site
from knowld.hosts.profile import Fields, Hook, HookOutput, Profile, envelope
from knowld.sessions.events import Event, ToolCall

_EDITS = ("write_to_file", "replace_file_content", "multi_replace_file_content")
_GATED = "|".join((*_EDITS, "run_command", "call_mcp_tool", "mcp_knowl_.*"))
_TRANSCRIPT_TAIL = 256 * 1024


class Antigravity(Profile):
    name = "antigravity"
    title = "Antigravity"
    programs = ("agy", "antigravity")
    folders = (".gemini/antigravity", ".gemini/antigravity-cli", ".antigravity")
    # Only some builds have SessionStart, so the first PreInvocation stands in for it.
    _wired = {
        "PreInvocation": Hook("prompt", tells=True),
        "PreToolUse": Hook("before_tool", refuses=True, matcher=_GATED),
        "PostToolUse": Hook("after_tool", matcher="*"),
        "Stop": Hook("stop", refuses=True),
    }
    hooks = _wired | {"SessionStart": Hook("start", tells=True)}
    tools = {
        "view_file": Tool(reads="AbsolutePath", first_line="StartLine", last_line="EndLine"),
        **dict.fromkeys(_EDITS, Tool(writes="TargetFile", new_text="CodeContent|ReplacementContent")),
        "run_command": Tool(runs="CommandLine", workdir="Cwd"),
    }
    fields = Fields(
        session="conversationId",
        cwd="workspacePaths.0",
        prompt="lastUserInput",
        tool_name="toolCall.name",
        tool_input="toolCall.args",
        mcp_input="toolCall.args.Arguments|toolCall.args",
        already_held="executionNum",
    )

    def event(self, name: str, payload: Payload, cwd: str) -> Event | None:
        event = super().event(name, payload, cwd)
        if event and event.kind == "prompt":  # it fires before each model call, and number 0 opens a turn
            opens_turn = not flag(payload, "invocationNum")
            event.prompt = (
                event.prompt or _last_request(text(payload, "transcriptPath")) if opens_turn else ""
            )
        if event and event.tool:
            event.tool.id = str(payload.get("stepIdx", ""))
            event.tool.failed = flag(payload, "error")
        return event

    def tool_call(self, name: str, arguments: Payload) -> ToolCall:
        if isinstance(chunks := arguments.get("ReplacementChunks"), list):
            new_text = "\n".join(text(chunk, "ReplacementContent") for chunk in chunks)
            arguments = arguments | {"ReplacementContent": new_text}
        return super().tool_call(text(arguments, "ToolName") if name == "call_mcp_tool" else name, arguments)

    def tell(self, name: str, context: str) -> HookOutput:
        return envelope({"injectSteps": [{"ephemeralMessage": context}]})

    def refuse(self, name: str, reason: str) -> HookOutput:
        return envelope({"decision": "continue" if name == "Stop" else "deny", "reason": reason})

    def files(self, site: Site) -> list[File]:
        user = Path.home() / ".gemini"
        folder = site.project / ".agents" if site.project else user / "config"
        # A matcher group around any other event's handler is parsed, and then ignored.
        hooks = [
            Item((SERVER, name), self.group(site, name) if hook.matcher else self.handler(site, name))
            for name, hook in self._wired.items()
        ]
        server = Server(("mcpServers", SERVER), self.server(site.machine))
        return [
            ConfigFile(folder / "hooks.json", [*hooks]),
            *(
                ConfigFile(user / each / "mcp_config.json", [server], shared=True)
                for each in ("config", "antigravity")  # the CLI's and newer IDE's, and the older IDE's
            ),
        ]


def _last_request(transcript: str) -> str:
    """Only recent builds put the prompt in the payload."""
    if not os.path.isfile(transcript):
        return ""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(os.path.getsize(transcript) - _TRANSCRIPT_TAIL, 0))
            line = next(line for line in reversed(file.readlines()) if b'"USER_INPUT"' in line)
        content = text(msgspec.json.decode(line), "content")
    except (OSError, StopIteration, ValueError):
        return ""
    return content.partition("</USER_REQUEST>")[0].removeprefix("<USER_REQUEST>").strip()
