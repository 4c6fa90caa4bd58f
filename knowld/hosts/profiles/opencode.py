"""OpenCode, through plugins/opencode.js."""

from knowld.hosts import plugins
from knowld.hosts.payloads import Payload, Tool, dig, flag, number, text
from knowld.hosts.plan import SERVER, ConfigFile, File, OwnFile, Server, Site
from knowld.hosts.profile import Fields, Hook, HookOutput, Profile, envelope
from knowld.sessions.events import Event, Read


class OpenCode(Profile):
    name = "opencode"
    title = "OpenCode"
    programs = ("opencode",)
    folders = (".config/opencode",)
    hooks = {
        "session.created": Hook("start"),
        "chat.message": Hook("prompt", tells=True),
        "tool.execute.before": Hook("before_tool", refuses=True),
        "tool.execute.after": Hook("after_tool", tells=True),
        "experimental.session.compacting": Hook("before_compact"),
        "session.compacted": Hook("start"),
        "session.idle": Hook("stop", refuses=True),
        "session.deleted": Hook("end"),
    }
    tools = {
        "read": Tool(reads="filePath", first_line="offset", line_count="limit"),
        "write": Tool(writes="filePath", new_text="content"),
        "edit": Tool(writes="filePath", new_text="newString"),
        "apply_patch": Tool(patch="patchText"),
        "bash": Tool(runs="command", workdir="workdir"),
    }
    fields = Fields(
        session="input.sessionID|properties.sessionID|properties.info.id",
        tool_name="input.tool",
        tool_input="input.args|output.args",
        mcp_input="output.args",
        tool_id="input.callID",
    )

    def event(self, name: str, payload: Payload, cwd: str) -> Event | None:
        event = super().event(name, payload, cwd)
        if event is None:
            return None
        event.compacted = name == "session.compacted"
        if parent := text(payload, "parentID|properties.info.parentID"):
            event.session, event.agent = parent, event.session
            if name == "session.created":
                event.kind = "subagent_start"
            elif event.kind in ("stop", "end"):
                event.kind, event.can_refuse = "subagent_stop", False
        elif event.kind == "prompt" and isinstance(parts := dig(payload, "output.parts"), list):
            event.prompt = "\n".join(text(part, "text") for part in parts if not flag(part, "synthetic"))
        if (call := event.tool) and flag(payload, "output.metadata.truncated"):
            call.output_withheld = bool(call.commands)
            if call.reads and (last := number(payload, "output.metadata.display.lineEnd")):
                call.reads = [Read(call.reads[0].path, call.reads[0].first_line, last)]
        return event

    def tell(self, name: str, context: str) -> HookOutput:
        return envelope({"context": context})

    def refuse(self, name: str, reason: str) -> HookOutput:
        return envelope({"decision": "deny", "reason": reason})

    def files(self, site: Site) -> list[File]:
        user = site.user_folder(".config", "XDG_CONFIG_HOME") / "opencode"
        settings = (site.project or user) / "opencode.jsonc"
        server = self.server(site)
        command = [server["command"], *server["args"]]
        entry = Server(("mcp", SERVER), {"type": "local", "command": command, "environment": server["env"]})
        folder = site.project / ".opencode" if site.project else user
        return [
            OwnFile(folder / "plugins/knowl.js", plugins.source(site, "daemon.js", "opencode.js")),
            ConfigFile(settings if settings.exists() else settings.with_suffix(".json"), [entry]),
        ]
