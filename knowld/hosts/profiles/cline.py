"""Cline, through plugins/cline.js."""

from knowld.hosts import plugins
from knowld.hosts.payloads import Payload, Tool, dig, flag, text
from knowld.hosts.plan import SERVER, ConfigFile, File, OwnFile, Server, Site
from knowld.hosts.profile import Fields, Hook, HookOutput, Profile, envelope
from knowld.sessions.events import Event, ToolCall

_PLUGIN = {
    "beforeRun": Hook("prompt", tells=True),
    "beforeTool": Hook("before_tool", refuses=True),
    "afterTool": Hook("after_tool", tells=True),
    "afterRun": Hook("stop"),
}
# For a user who calls the shim from `.clinerules/hooks/`, where there are no plugins.
_COMMAND = {
    "TaskStart": Hook("start"),
    "UserPromptSubmit": Hook("prompt"),
    "PreToolUse": Hook("before_tool", tells=True, refuses=True),
    "PostToolUse": Hook("after_tool", tells=True),
    "PreCompact": Hook("before_compact"),
    "TaskComplete": Hook("stop"),
    "SessionShutdown": Hook("end"),
}
_READ = Tool(reads="path", first_line="start_line", last_line="end_line")


class Cline(Profile):
    name = "cline"
    title = "Cline"
    programs = ("cline",)
    folders = (".cline",)
    hooks = _PLUGIN | _COMMAND
    tools = {"editor": Tool(writes="path", new_text="new_text"), "apply_patch": Tool(patch="input")}
    fields = Fields(
        session="sessionId|sessionContext.rootSessionId|taskId",
        cwd="workspaceRoots.0|cwd",
        agent="subagentId",
        prompt="prompt|userPromptSubmit.prompt",
        tool_name="toolCall.toolName|tool_call.name|tool_result.name",
        tool_input="toolCall.input|tool_call.input|tool_result.input",
        mcp_input="toolCall.input|tool_call.input",
        tool_id="toolCall.toolCallId|tool_call.id|tool_result.id",
    )

    def event(self, name: str, payload: Payload, cwd: str) -> Event | None:
        if "toolCall" in payload and not text(payload, self.fields.session):
            payload = payload | {"sessionId": cwd}  # Cline doesn't promise its plugins a session
        event = super().event(name, payload, cwd)
        if event is None or (event.agent and event.kind == "stop"):
            return None
        if event.agent or event.prompt.startswith("[SYSTEM]"):
            event.prompt = ""
        if event.tool:
            event.tool.failed = flag(payload, "isError") or dig(payload, "postToolUse.success") is False
        return event

    def tool_call(self, name: str, arguments: Payload) -> ToolCall:
        call = super().tool_call(name, arguments)
        if name == "read_files" and isinstance(files := arguments.get("files"), list):
            call.reads = [read for file in files for read in _READ.call(name, file).reads]
        elif name == "run_commands" and isinstance(commands := arguments.get("commands"), list):
            call.commands = [command for command in commands if isinstance(command, str)]
        return call

    def tell(self, name: str, context: str) -> HookOutput:
        return envelope({"appendContext" if name in _PLUGIN else "contextModification": context})

    def refuse(self, name: str, reason: str) -> HookOutput:
        if name in _PLUGIN:
            return envelope({"skip": True, "reason": reason})
        return envelope({"cancel": True, "errorMessage": reason})

    def files(self, site: Site) -> list[File]:
        user = site.user_folder(".cline", "CLINE_DIR")
        folder = site.project / ".cline" if site.project else user
        server = Server(("mcpServers", SERVER), self.server(site.machine))
        return [
            OwnFile(folder / "plugins/knowl.js", plugins.source(site, "daemon.js", "cline.js")),
            ConfigFile(user / "data/settings/cline_mcp_settings.json", [server], shared=True),
        ]
