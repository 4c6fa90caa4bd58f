"""Claude Code."""

import os
from pathlib import Path

from knowld.hosts.documents import read_settings
from knowld.hosts.payloads import Payload, Tool, dig, flag, number, table, text, transcript_start
from knowld.hosts.plan import SERVER, ConfigFile, Fault, File, Item, Server, Site
from knowld.hosts.profile import Hook, Profile, template
from knowld.sessions.events import Event, Read

_CALL = ("agent_id", "agent_type", "tool_name", "tool_use_id")
_NEW_TEXT = ("new_string", "new_source", "content", "edits")
_ARGUMENTS = ("file_path", "notebook_path", "offset", "limit", "command", *_NEW_TEXT)
_BEFORE = (*_CALL, *(f"tool_input.{name}" for name in _ARGUMENTS))
_RESULTS = ("file.startLine", "file.numLines", "file.totalLines", "persistedOutputPath", "backgroundTaskId")
_AFTER = (*_BEFORE, *(f"tool_response.{name}" for name in _RESULTS))


class Claude(Profile):
    name = "claude"
    title = "Claude Code"
    programs = ("claude",)
    folders = (".claude",)
    # The MCP server is not up when a session starts, and is gone when it ends.
    hooks = {
        "SessionStart": Hook("start", tells=True),
        "UserPromptSubmit": Hook("prompt", tells=True, template=template("prompt")),
        "PreToolUse": Hook(
            "before_tool",
            tells=True,
            refuses=True,
            matcher="^(Edit|MultiEdit|Write|NotebookEdit|Bash|mcp__knowl__.*)$",
            template=template(*_BEFORE),
        ),
        "PostToolUse": Hook("after_tool", tells=True, template=template(*_AFTER)),
        "PostToolUseFailure": Hook("after_tool", tells=True, failed=True, template=template(*_BEFORE)),
        "SubagentStart": Hook("subagent_start", tells=True, template=template("agent_id", "agent_type")),
        "SubagentStop": Hook("subagent_stop", template=template("agent_id", "agent_type")),
        "PreCompact": Hook("before_compact", template=template("agent_id")),
        "Stop": Hook("stop", refuses=True, template=template("stop_hook_active")),
        "SessionEnd": Hook("end", timeout=3),
    }
    tools = {
        "Read": Tool(reads="file_path", first_line="offset", line_count="limit"),
        "Edit": Tool(writes="file_path", new_text="new_string"),
        "MultiEdit": Tool(writes="file_path", edits="edits"),
        "Write": Tool(writes="file_path", new_text="content"),
        "NotebookEdit": Tool(writes="notebook_path", new_text="new_source"),
        "Bash": Tool(runs="command"),
    }

    def event(self, name: str, payload: Payload, cwd: str) -> Event | None:
        event = super().event(name, payload, cwd)
        agent_type = text(payload, "agent_type")
        # Compaction ends with the stop of a nameless subagent that never started.
        if event is None or (event.kind == "subagent_stop" and not agent_type):
            return None
        event.fork |= agent_type == "fork"
        if event.prompt.startswith("<task-notification>"):
            event.prompt = ""
        if call := event.tool:
            response = table(payload, "tool_response")
            call.output_withheld = flag(response, "persistedOutputPath|backgroundTaskId")
            first, count = number(response, "file.startLine"), number(response, "file.numLines")
            if call.reads and first and count:  # a long file is cut even when no limit was asked for
                last = first + count - 1
                to_the_end = last == number(response, "file.totalLines")
                call.reads = [Read(call.reads[0].path, first, None if to_the_end else last)]
        return event

    def had_a_turn(self, payload: Payload) -> bool:
        return b'"role":"assistant"' in transcript_start(payload)

    def files(self, site: Site) -> list[File]:
        hooks = [Item(("hooks", name), self.group(site, name)) for name in self.hooks]
        server = Server(("mcpServers", SERVER), site.server() | {"alwaysLoad": True})
        if site.project:
            # Unlike settings.json, the local file is also loaded when Claude Code starts in a subfolder.
            return [
                ConfigFile(site.project / ".mcp.json", [server], takes_comments=False),
                ConfigFile(site.project / ".claude/settings.local.json", [*hooks], takes_comments=False),
                ConfigFile(site.project / ".claude/settings.json", []),
            ]
        state = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
        return [
            ConfigFile(state, [server], takes_comments=False),
            ConfigFile(self._user_settings(site), [*hooks], takes_comments=False),
        ]

    def approvals(self, site: Site) -> list[str]:
        settings = self._settings(site)
        if not site.project or any(
            each.get("enableAllProjectMcpServers") or SERVER in (dig(each, "enabledMcpjsonServers") or ())
            for each in settings
        ):
            return []
        return [
            'Start claude here, trust the folder, and say yes to the MCP server "knowl" (no is preselected).'
        ]

    def faults(self, site: Site) -> list[Fault]:
        settings, faults = self._settings(site), []
        if site.project and any(SERVER in (dig(each, "disabledMcpjsonServers") or ()) for each in settings):
            remedy = "run `claude mcp reset-project-choices`, start claude and accept it"
            faults.append(Fault('Claude Code was told not to use the MCP server "knowl"', remedy))
        if any(each.get("disableAllHooks") for each in settings):
            faults.append(Fault("Claude Code's hooks are off", "remove disableAllHooks from its settings"))
        return faults

    def _user_settings(self, site: Site) -> Path:
        return site.user_folder(".claude", "CLAUDE_CONFIG_DIR") / "settings.json"

    def _settings(self, site: Site) -> list[Payload]:
        local = sorted((site.project / ".claude").glob("settings*.json")) if site.project else []
        return [read_settings(path) for path in (self._user_settings(site), *local)]
