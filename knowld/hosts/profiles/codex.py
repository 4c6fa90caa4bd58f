"""Codex CLI."""

import shlex
from pathlib import Path

import msgspec

from knowld.hosts.payloads import Payload, Tool, flag, text, transcript_start
from knowld.hosts.plan import SERVER, ConfigFile, Fault, File, Item, Server, Site
from knowld.hosts.profile import Hook, Profile, template
from knowld.sessions.events import Event, ToolCall

# Codex skips a hook whose template names an absent field, so these name only fields that are always there.
_CALL = template("tool_name", "tool_use_id", "tool_input")
_SHELL = Tool(runs="command", workdir="workdir")


class Codex(Profile):
    name = "codex"
    title = "Codex"
    programs = ("codex",)
    folders = (".codex",)
    # Any change to a handler makes each user approve it again.
    hooks = {
        "SessionStart": Hook("start", tells=True, template=template("source")),
        "UserPromptSubmit": Hook("prompt", tells=True, template=template("prompt")),
        "PreToolUse": Hook(
            "before_tool",
            tells=True,
            refuses=True,
            matcher="^(apply_patch|Bash|shell|shell_command|mcp__knowl__.*)$",
            template=_CALL,
        ),
        "PostToolUse": Hook("after_tool", tells=True, template=_CALL),
        "SubagentStart": Hook("subagent_start", tells=True, template=template("agent_id", "transcript_path")),
        "SubagentStop": Hook("subagent_stop", template=template("agent_id")),
        "PreCompact": Hook("before_compact", template=template()),
        "Stop": Hook("stop", refuses=True, template=template("stop_hook_active")),
        "SessionEnd": Hook("end", timeout=3),
    }
    tools = {
        "Bash": _SHELL,
        "shell": _SHELL,
        "shell_command": _SHELL,
        "apply_patch": Tool(patch="command|input"),
    }

    def event(self, name: str, payload: Payload, cwd: str) -> Event | None:
        event = super().event(name, payload, cwd)
        if event is None:
            return None
        thread = text(payload, "_meta.threadId")
        if not event.agent and thread != event.session:
            event.agent = thread
        if event.agent:
            event.prompt = ""  # a subagent's task, written by its parent
        if event.kind == "subagent_start":
            event.fork = _is_fork(payload)
        return event

    def tool_call(self, name: str, arguments: Payload) -> ToolCall:
        words = arguments.get("command")
        if isinstance(words, list):  # `shell` takes an argument vector, mostly bash -lc LINE
            words = [str(word) for word in words]
            arguments = {"command": words[2] if words[1:-1] in (["-c"], ["-lc"]) else shlex.join(words)}
        return super().tool_call(name, arguments)

    def handler(self, site: Site, name: str) -> Payload:
        handler = super().handler(site, name)
        if "command" in handler:  # Codex runs it in the user's own shell, which may be fish
            handler["command"] = f"sh -c {shlex.quote(handler['command'])}"
        return handler

    def files(self, site: Site) -> list[File]:
        folder = self._folder(site)
        hooks = [Item(("hooks", name), self.group(site, name)) for name in self.hooks]
        server = site.server() | {"env_vars": ["KNOWL_HOME", "KNOWL_DISABLED"]}
        return [
            ConfigFile(folder / "config.toml", [Server(("mcp_servers", SERVER), server)]),
            ConfigFile(folder / "hooks.json", [*hooks], takes_comments=False, takes_bom=False),
        ]

    def approvals(self, site: Site) -> list[str]:
        folder = " here, trust the folder," if site.project else ""
        return [f"Start codex{folder} and approve the hooks it lists. Until then, codex exec skips them."]

    def faults(self, site: Site) -> list[Fault]:
        from knowld.hosts.codex_trust import trust_faults

        return trust_faults(self._folder(site) / "hooks.json", site.project or Path.home())

    def _folder(self, site: Site) -> Path:
        return site.project / ".codex" if site.project else site.user_folder(".codex", "CODEX_HOME")


def _is_fork(payload: Payload) -> bool:
    """No payload marks a fork, but the first line of its transcript does."""
    try:
        return flag(
            msgspec.json.decode(transcript_start(payload).partition(b"\n")[0]), "payload.forked_from_id"
        )
    except ValueError:
        return False
