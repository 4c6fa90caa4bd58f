"""Hermes Agent, through plugins/hermes.py. One plugin serves every project, so it is always the machine's."""

from knowl_shim import __version__
from knowld.hosts import plugins
from knowld.hosts.documents import read_settings
from knowld.hosts.payloads import Payload, Tool, dig, flag, table, text
from knowld.hosts.plan import SERVER, ConfigFile, Fault, File, Item, OwnFile, Server, Site
from knowld.hosts.profile import Fields, Hook, HookOutput, Profile, envelope
from knowld.sessions.events import Event, Read, ToolCall, Write

# Without its kind, Hermes takes a plugin that has a MemoryProvider for nothing else, and skips its hooks.
_MANIFEST = f"""\
name: {SERVER}
version: {__version__}
description: Project memory that stays true
kind: standalone
"""
_WRITE = Tool(writes="path", new_text="content|new_string", patch="patch")
_DEFAULT_READ_LINES = 500


class Hermes(Profile):
    name = "hermes"
    title = "Hermes"
    programs = ("hermes",)
    folders = (".hermes",)
    hooks = {
        "on_session_start": Hook("start"),
        "pre_llm_call": Hook("prompt", tells=True),
        "prefetch": Hook("prompt", tells=True),
        "pre_tool_call": Hook("before_tool", refuses=True),
        "post_tool_call": Hook("after_tool"),
        "transform_tool_result": Hook("after_tool", tells=True),
        "subagent_start": Hook("subagent_start"),
        "subagent_stop": Hook("subagent_stop"),
        "on_pre_compress": Hook("before_compact"),
        "on_session_switch": Hook("start"),
        "pre_verify": Hook("stop", refuses=True),
        "on_session_end": Hook("stop"),  # despite its name, after each turn
        "on_session_finalize": Hook("end"),
    }
    tools = {
        "read_file": Tool(reads="path", first_line="offset", line_count="limit"),
        "write_file": _WRITE,
        "patch": _WRITE,
        "terminal": Tool(runs="command", workdir="workdir"),
    }
    fields = Fields(
        session="parent_session_id|session_id",
        agent="child_session_id",
        prompt="user_message|query",
        tool_input="args",
        mcp_input="args",
        tool_id="tool_call_id",
        already_held="attempt",
    )

    def event(self, name: str, payload: Payload, cwd: str) -> Event | None:
        event = super().event(name, payload, cwd)
        if event is None or (event.agent and event.kind == "stop"):
            return None
        event.compacted = name == "on_session_switch" and text(payload, "reason") == "compression"
        if event.agent:
            event.prompt = ""  # a subagent's task, written by its parent
        if event.tool and event.kind == "after_tool":
            _apply_result(event.tool, payload)
        return event

    def tell(self, name: str, context: str) -> HookOutput:
        return envelope({"context": context})

    def refuse(self, name: str, reason: str) -> HookOutput:
        return envelope({"action": "continue" if name == "pre_verify" else "block", "message": reason})

    def files(self, site: Site) -> list[File]:
        folder = site.user_folder(".hermes", "HERMES_HOME")
        server = self.server(site.machine)
        entries = (Item(("plugins", "enabled"), SERVER), Server(("mcp_servers", SERVER), server))
        return [
            OwnFile(folder / "plugins" / SERVER / "__init__.py", plugins.source(site.machine, "hermes.py")),
            OwnFile(folder / "plugins" / SERVER / "plugin.yaml", _MANIFEST),
            ConfigFile(folder / "config.yaml", [*entries]),
        ]

    def approvals(self, site: Site) -> list[str]:
        repairs = [f"{fault.problem}; {fault.remedy}." for fault in self.faults(site)]
        return [*repairs, "Restart Hermes. The plugin serves all your projects."]

    def faults(self, site: Site) -> list[Fault]:
        if SERVER in (dig(read_settings(self.files(site)[-1].path), "plugins.disabled") or ()):
            return [Fault("Hermes was told not to load the plugin", f"run `hermes plugins enable {SERVER}`")]
        return []


def _apply_result(call: ToolCall, payload: Payload) -> None:
    result = table(payload, "result")
    call.failed = text(payload, "status") in ("error", "blocked")
    call.output_withheld = flag(payload, "args.background")
    if call.reads and flag(result, "truncated") and call.reads[0].last_line is None:
        path, first = call.reads[0].path, call.reads[0].first_line
        call.reads = [Read(path, first, first + _DEFAULT_READ_LINES - 1)]
    if len(call.writes) == 1 and (path := text(result, "resolved_path")):
        call.writes = [Write(path, call.writes[0].new_text)]
