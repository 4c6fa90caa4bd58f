"""Cursor."""

from collections.abc import Mapping
from pathlib import Path

from knowld.hosts.payloads import Payload, Tool, text
from knowld.hosts.plan import SERVER, ConfigFile, Default, File, Item, Server, Site
from knowld.hosts.profile import Fields, Hook, HookOutput, Profile, envelope, is_from_claude
from knowld.sessions.events import Event

_WIRED = {
    "sessionStart": Hook("start", tells=True),
    "beforeSubmitPrompt": Hook("prompt", tells=True),
    "preToolUse": Hook("before_tool", refuses=True),
    "postToolUse": Hook("after_tool", tells=True),
    "postToolUseFailure": Hook("after_tool", tells=True, failed=True),
    "preCompact": Hook("before_compact"),
    "stop": Hook("stop", refuses=True),
    "sessionEnd": Hook("end"),
}
_IN_CLAUDE = {"beforeSubmitPrompt": "UserPromptSubmit"}
# These repeat postToolUse, so they are understood but not wired. The payload itself holds the arguments.
_TOOL_OF = {"beforeReadFile": "Read", "afterFileEdit": "Write", "afterShellExecution": "Shell"}
_WRITE = Tool(writes="file_path|path", new_text="content|contents|new_string", edits="edits")


class Cursor(Profile):
    name = "cursor"
    title = "Cursor"
    programs = ("cursor", "cursor-agent")
    folders = (".cursor",)
    hooks = {
        **_WIRED,
        **{_IN_CLAUDE.get(name, name[0].upper() + name[1:]): hook for name, hook in _WIRED.items()},
        **dict.fromkeys(_TOOL_OF, Hook("after_tool")),
    }
    tools = {
        "Read": Tool(reads="file_path|path", first_line="offset", line_count="limit"),
        **dict.fromkeys(("Write", "Edit", "StrReplace", "Delete"), _WRITE),
        **dict.fromkeys(("Shell", "Bash"), Tool(runs="command", workdir="working_directory|cwd")),
    }
    fields = Fields(
        session="conversation_id|session_id", cwd="cwd|workspace_roots.0", already_held="loop_count"
    )

    def event(self, name: str, payload: Payload, cwd: str) -> Event | None:
        if name in _TOOL_OF:
            payload = payload | {"tool_name": _TOOL_OF[name], "tool_input": payload}
        event = super().event(name, payload, cwd)
        if event and event.kind == "stop" and text(payload, "status") in ("aborted", "error"):
            event.can_refuse = False
        return event

    def borrows(self, payload: Payload, context: Mapping[str, str]) -> bool:
        return "cursor_version" in payload or (
            "CURSOR_VERSION" in context and not is_from_claude(payload, context)
        )

    def tell(self, name: str, context: str) -> HookOutput:
        proceed = {"continue": True} if self.hooks[name].kind == "prompt" else {}
        return envelope({**proceed, "additional_context": context})

    def refuse(self, name: str, reason: str) -> HookOutput:
        if self.hooks[name].kind == "stop":
            return envelope({"followup_message": reason})
        return envelope({"permission": "deny", "agent_message": reason, "user_message": reason})

    def files(self, site: Site) -> list[File]:
        folder = (site.project or Path.home()) / ".cursor"
        hooks = [Item(("hooks", name), self.handler(site, name)) for name in _WIRED]
        return [
            ConfigFile(folder / "mcp.json", [Server(("mcpServers", SERVER), self.server(site))]),
            ConfigFile(folder / "hooks.json", [Default(("version",), 1), *hooks]),
        ]

    def approvals(self, site: Site) -> list[str]:
        return ['Trust the workspace in Cursor, and turn on the MCP server "knowl".'] if site.project else []
