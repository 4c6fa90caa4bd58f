"""GitHub Copilot CLI."""

from collections.abc import Mapping

from knowld.hosts.payloads import Payload, Tool, text
from knowld.hosts.plan import SERVER, ConfigFile, Default, File, Item, Server, Site
from knowld.hosts.profile import Fields, Hook, HookOutput, Profile, envelope, is_from_claude
from knowld.sessions.events import Event

_WIRED = {
    "sessionStart": Hook("start", tells=True),
    "userPromptSubmitted": Hook("prompt", tells=True),
    "preToolUse": Hook("before_tool", tells=True, refuses=True),
    "postToolUse": Hook("after_tool", tells=True),
    "postToolUseFailure": Hook("after_tool", tells=True, failed=True),
    "subagentStart": Hook("subagent_start", tells=True),
    "subagentStop": Hook("subagent_stop"),
    "preCompact": Hook("before_compact"),
    "agentStop": Hook("stop", refuses=True),
    "sessionEnd": Hook("end"),
}
# Under Claude Code's event names, the payload is in snake case and has Claude's tool names.
_IN_CLAUDE = {"userPromptSubmitted": "UserPromptSubmit", "agentStop": "Stop"}
_VIEW = Tool(reads="path", first_line="view_range.0", last_line="view_range.1")
_WRITE = Tool(writes="path", new_text="file_text|new_str", patch="input|patch")


class Copilot(Profile):
    name = "copilot"
    title = "Copilot CLI"
    programs = ("copilot",)
    folders = (".copilot",)
    hooks = _WIRED | {_IN_CLAUDE.get(name, name[0].upper() + name[1:]): hook for name, hook in _WIRED.items()}
    tools = {
        **dict.fromkeys(("view", "Read"), _VIEW),
        **dict.fromkeys(("create", "edit", "apply_patch", "Write", "Edit"), _WRITE),
        **dict.fromkeys(("bash", "Bash"), Tool(runs="command")),
    }
    fields = Fields(
        session="parentAgentId|sessionId|parent_agent_id|session_id",
        agent="agentId|agent_id",
        tool_name="toolName|tool_name",
        tool_input="toolArgs|tool_input",
    )

    def event(self, name: str, payload: Payload, cwd: str) -> Event | None:
        event = super().event(name, payload, cwd)
        if event is None or (event.agent and event.kind == "stop"):  # subagentStop follows
            return None
        if event.agent:
            event.prompt = ""  # a subagent's task, written by its parent
        if event.tool:
            result = text(payload, "toolResult.resultType|tool_result.result_type")
            event.tool.failed |= result not in ("", "success")
        return event

    def borrows(self, payload: Payload, context: Mapping[str, str]) -> bool:
        return "COPILOT_CLI" in context and not is_from_claude(payload, context)

    def tell(self, name: str, context: str) -> HookOutput:
        return envelope({"additionalContext": context})

    def refuse(self, name: str, reason: str) -> HookOutput:
        if self.hooks[name].kind == "before_tool":
            return envelope({"permissionDecision": "deny", "permissionDecisionReason": reason})
        return super().refuse(name, reason)

    def handler(self, site: Site, name: str) -> Payload:
        line = site.hook_line(self.name, name)
        return {"type": "command", "bash": line, "timeoutSec": self.hooks[name].timeout}

    def files(self, site: Site) -> list[File]:
        folder = site.project / ".github" if site.project else site.user_folder(".copilot", "COPILOT_HOME")
        server = Server(("mcpServers", SERVER), {"type": "stdio", **site.server(), "tools": ["*"]})
        hooks = [Item(("hooks", name), self.handler(site, name)) for name in _WIRED]
        return [
            ConfigFile(folder / ("mcp.json" if site.project else "mcp-config.json"), [server]),
            ConfigFile(folder / "hooks/knowl.json", [Default(("version",), 1), *hooks]),
        ]

    def approvals(self, site: Site) -> list[str]:
        trust = "Start copilot here and trust the folder. Until then, copilot -p skips the hooks."
        return [trust] if site.project else []
