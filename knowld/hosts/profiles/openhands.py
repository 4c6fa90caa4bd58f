"""OpenHands."""

from pathlib import Path

from knowld.hosts.documents import read_settings
from knowld.hosts.payloads import Payload, Tool, flag
from knowld.hosts.plan import SERVER, ConfigFile, File, Item, Server, Site
from knowld.hosts.profile import Fields, Hook, HookOutput, Profile, envelope
from knowld.sessions.events import Event, ToolCall

# By the event's name: its key in hooks.json.
_KEYS = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt_submit",
    "PreToolUse": "pre_tool_use",
    "PostToolUse": "post_tool_use",
    "Stop": "stop",
    "SessionEnd": "session_end",
}
_HOOKS = {
    "SessionStart": Hook("start"),  # the CLI discards its context, so the card waits for the prompt
    "UserPromptSubmit": Hook("prompt", tells=True),
    "PreToolUse": Hook("before_tool", refuses=True, matcher="*"),
    "PostToolUse": Hook("after_tool", matcher="*"),
    "Stop": Hook("stop", refuses=True),
    "SessionEnd": Hook("end"),
}
_VIEW = Tool(reads="path", first_line="view_range.0", last_line="view_range.1")


class OpenHands(Profile):
    name = "openhands"
    title = "OpenHands"
    programs = ("openhands",)
    folders = (".openhands",)
    hooks = _HOOKS | {_KEYS[name]: hook for name, hook in _HOOKS.items()}
    tools = {
        "file_editor": Tool(writes="path", new_text="file_text|new_str"),
        "apply_patch": Tool(patch="patch"),
        "terminal": Tool(runs="command"),
    }
    fields = Fields(cwd="working_dir", prompt="message")

    def event(self, name: str, payload: Payload, cwd: str) -> Event | None:
        event = super().event(name, payload, cwd)
        if event and event.tool:
            event.tool.failed = flag(payload, "tool_response.is_error")
        return event

    def tool_call(self, name: str, arguments: Payload) -> ToolCall:
        if name == "file_editor" and arguments.get("command") == "view":
            return _VIEW.call(name, arguments)
        return super().tool_call(name, arguments)

    def tell(self, name: str, context: str) -> HookOutput:
        return envelope({"additionalContext": context})

    def refuse(self, name: str, reason: str) -> HookOutput:
        return envelope({"decision": "deny", "reason": reason})

    def files(self, site: Site) -> list[File]:
        user = Path.home() / ".openhands"
        path = (site.project / ".openhands" if site.project else user) / "hooks.json"
        # The file has several spellings and may not mix them, so ours follows the user's.
        present = read_settings(path)
        wrapper, events = (("hooks",), present["hooks"]) if "hooks" in present else ((), present)
        hooks = [
            Item((*wrapper, name if name in (events or ()) else key), self.group(site, name))
            for name, key in _KEYS.items()
        ]
        server = Server(("mcpServers", SERVER), self.server(site.machine))
        return [ConfigFile(path, [*hooks]), ConfigFile(user / "mcp.json", [server], shared=True)]

    def approvals(self, site: Site) -> list[str]:
        theirs = Path.home() / ".openhands/hooks.json"
        copy = f"The project's hooks.json replaces {theirs} here; copy over any hooks of yours."
        return [copy] if site.project and theirs.exists() else []
