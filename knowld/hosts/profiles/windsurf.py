"""Windsurf. Its only route to the model is stderr with exit 2, which also blocks a `pre_` event."""

from pathlib import Path

from knowld.hosts.payloads import Payload, Tool, text
from knowld.hosts.plan import SERVER, ConfigFile, File, Item, Server, Site
from knowld.hosts.profile import Fields, Hook, HookOutput, Profile
from knowld.sessions.events import Event

_MAX_WAITING = 20
_BEFORE = Hook("before_tool", refuses=True)
_AFTER = Hook("after_tool", tells=True)


class Windsurf(Profile):
    name = "windsurf"
    title = "Windsurf"
    programs = ("windsurf",)
    folders = (".codeium/windsurf",)
    hooks = {
        "pre_user_prompt": Hook("prompt"),
        **dict.fromkeys(("pre_write_code", "pre_run_command"), _BEFORE),
        **dict.fromkeys(("post_read_code", "post_write_code", "post_run_command"), _AFTER),
        "pre_mcp_tool_use": Hook("before_tool"),
        "post_mcp_tool_use": _AFTER,
        "post_cascade_response": Hook("stop"),
    }
    tools = {
        "read_code": Tool(reads="file_path"),
        "write_code": Tool(writes="file_path", edits="edits"),
        "run_command": Tool(runs="command_line", workdir="cwd"),
    }
    fields = Fields(
        session="trajectory_id",
        prompt="tool_info.user_prompt",
        tool_input="tool_info",
        mcp_input="tool_info.mcp_tool_arguments",
    )

    def __init__(self) -> None:
        self._unanswered: dict[str, str] = {}  # by session: its prompt, until an event can carry the recall

    def event(self, name: str, payload: Payload, cwd: str) -> Event | None:
        tool_name = text(payload, "tool_info.mcp_tool_name") or name.partition("_")[2]
        event = super().event(name, payload | {"tool_name": tool_name}, cwd)
        if event and event.kind == "prompt":
            self._unanswered = dict([*self._unanswered.items()][-_MAX_WAITING:]) | {
                event.session: event.prompt
            }
        elif event and (event.can_tell or event.kind == "stop"):
            event.prompt = self._unanswered.pop(event.session, "")
        return event

    def tell(self, name: str, context: str) -> HookOutput:
        return HookOutput(stderr=context, exit_code=2)

    def refuse(self, name: str, reason: str) -> HookOutput:
        return self.tell(name, reason)

    def handler(self, site: Site, name: str) -> Payload:
        return {"command": site.hook_line(self.name, name, passes_exit_2=True), "show_output": False}

    def files(self, site: Site) -> list[File]:
        user = Path.home() / ".codeium/windsurf"
        hooks = [Item(("hooks", name), self.handler(site, name)) for name in self.hooks]
        server = Server(("mcpServers", SERVER), self.server(site.machine))
        return [
            ConfigFile((site.project / ".windsurf" if site.project else user) / "hooks.json", [*hooks]),
            ConfigFile(user / "mcp_config.json", [server], shared=True),
        ]
