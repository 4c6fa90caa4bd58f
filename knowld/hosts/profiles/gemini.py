"""Gemini CLI."""

from knowld.hosts.payloads import Payload, Tool, flag
from knowld.hosts.plan import SERVER, ConfigFile, File, Item, Server, Site
from knowld.hosts.profile import Hook, HookOutput, Profile, envelope
from knowld.sessions.events import Event


class Gemini(Profile):
    name = "gemini"
    title = "Gemini CLI"
    programs = ("gemini",)  # ~/.gemini is no sign, since Antigravity makes it too
    # Not PreCompress, which fires before every model call.
    hooks = {
        "SessionStart": Hook("start", tells=True),
        "BeforeAgent": Hook("prompt", tells=True),
        "BeforeTool": Hook(
            "before_tool", refuses=True, matcher="^(write_file|replace|run_shell_command|mcp_knowl_.*)$"
        ),
        "AfterTool": Hook("after_tool", tells=True),
        "AfterAgent": Hook("stop", refuses=True),
        "SessionEnd": Hook("end"),
    }
    tools = {
        "read_file": Tool(reads="file_path", first_line="start_line", last_line="end_line"),
        "write_file": Tool(writes="file_path", new_text="content"),
        "replace": Tool(writes="file_path", new_text="new_string"),
        "run_shell_command": Tool(runs="command", workdir="dir_path"),
    }

    def event(self, name: str, payload: Payload, cwd: str) -> Event | None:
        if event := super().event(name, payload, cwd):
            if event.prompt.startswith("<hook_context>"):  # headless, the start card comes back in the prompt
                event.prompt = event.prompt.partition("</hook_context>")[2].lstrip()
            if event.tool:
                event.tool.failed = flag(payload, "tool_response.error")
        return event

    def refuse(self, name: str, reason: str) -> HookOutput:
        return envelope({"decision": "deny", "reason": reason})

    def handler(self, site: Site, name: str) -> Payload:
        return super().handler(site, name) | {"name": SERVER, "timeout": self.hooks[name].timeout * 1000}

    def files(self, site: Site) -> list[File]:
        folder = (site.project or site.user_folder("", "GEMINI_CLI_HOME")) / ".gemini"
        hooks = [Item(("hooks", name), self.group(site, name)) for name in self.hooks]
        server = Server(("mcpServers", SERVER), self.server(site))
        return [ConfigFile(folder / "settings.json", [server, *hooks])]

    def approvals(self, site: Site) -> list[str]:
        return ["Start gemini here and trust the folder."] if site.project else []
