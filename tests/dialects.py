"""How each host words an event and reads an answer, from its captured payloads or else its documentation."""

import itertools
import json
import uuid
from typing import NamedTuple

from knowld.hosts.payloads import dig

_calls = itertools.count()


class Dialect(NamedTuple):
    events: str  # its names for: start (or -), prompt, before a tool, after a tool, stop
    session: object  # (id, folder) to the fields of every payload
    prompt: object
    call: object  # (name, arguments, id) to a tool event's fields
    read: object  # these three give (name, arguments)
    shell: object
    write: object
    told: str  # where an answer has its context
    denied: tuple  # (path, value, the reason's path)
    held: tuple = ()  # the same for a stop


def _snake(name, arguments, call_id):
    return {"tool_name": name, "tool_input": arguments, "tool_use_id": call_id}


_CLAUDE = Dialect(
    "SessionStart UserPromptSubmit PreToolUse PostToolUse Stop",
    lambda session, cwd: {"session_id": session, "cwd": cwd},
    lambda text: {"prompt": text},
    _snake,
    lambda path: ("Read", {"file_path": path}),
    lambda line: ("Bash", {"command": line}),
    lambda path, text: ("Write", {"file_path": path, "content": text}),
    "hookSpecificOutput.additionalContext",
    ("hookSpecificOutput.permissionDecision", "deny", "hookSpecificOutput.permissionDecisionReason"),
    ("decision", "block", "reason"),
)
_DENY = ("decision", "deny", "reason")

DIALECTS = {
    "claude": _CLAUDE,
    "codex": _CLAUDE._replace(
        read=lambda path: ("shell", {"command": ["cat", path]}),
        shell=lambda line: ("shell_command", {"command": line}),
        write=lambda path, text: ("apply_patch", {"command": f"*** Add File: {path}\n+{text}"}),
    ),
    "hermes": _CLAUDE._replace(
        events="on_session_start pre_llm_call pre_tool_call transform_tool_result pre_verify",
        prompt=lambda text: {"user_message": text},
        call=lambda name, arguments, call_id: {"tool_name": name, "args": arguments, "tool_call_id": call_id},
        read=lambda path: ("read_file", {"path": path}),
        shell=lambda line: ("terminal", {"command": line}),
        write=lambda path, text: ("write_file", {"path": path, "content": text}),
        told="context",
        denied=("action", "block", "message"),
        held=("action", "continue", "message"),
    ),
    "antigravity": Dialect(
        "- PreInvocation PreToolUse PostToolUse Stop",
        lambda session, cwd: {"conversationId": session, "workspacePaths": [cwd]},
        lambda text: {"invocationNum": 0, "lastUserInput": text},
        lambda name, arguments, call_id: {
            "toolCall": {"name": name, "args": arguments},
            "stepIdx": int(call_id),
        },
        lambda path: ("view_file", {"AbsolutePath": path}),
        lambda line: ("run_command", {"CommandLine": line}),
        lambda path, text: ("write_to_file", {"TargetFile": path, "CodeContent": text}),
        "injectSteps.0.ephemeralMessage",
        _DENY,
        ("decision", "continue", "reason"),
    ),
    "cursor": _CLAUDE._replace(
        events="sessionStart beforeSubmitPrompt preToolUse postToolUse stop",
        session=lambda session, cwd: {"conversation_id": session, "workspace_roots": [cwd]},
        shell=lambda line: ("Shell", {"command": line}),
        told="additional_context",
        denied=("permission", "deny", "agent_message"),
        held=("", None, "followup_message"),
    ),
    "copilot": _CLAUDE._replace(
        events="sessionStart userPromptSubmitted preToolUse postToolUse agentStop",
        session=lambda session, cwd: {"sessionId": session, "cwd": cwd},
        call=lambda name, arguments, _: {"toolName": name, "toolArgs": json.dumps(arguments)},
        read=lambda path: ("view", {"path": path}),
        shell=lambda line: ("bash", {"command": line}),
        write=lambda path, text: ("create", {"path": path, "file_text": text}),
        told="additionalContext",
        denied=("permissionDecision", "deny", "permissionDecisionReason"),
    ),
    "gemini": _CLAUDE._replace(
        events="SessionStart BeforeAgent BeforeTool AfterTool AfterAgent",
        read=lambda path: ("read_file", {"file_path": path}),
        shell=lambda line: ("run_shell_command", {"command": line}),
        write=lambda path, text: ("write_file", {"file_path": path, "content": text}),
        denied=_DENY,
        held=_DENY,
    ),
    "windsurf": Dialect(
        "- pre_user_prompt pre_{} post_{} post_cascade_response",
        lambda session, _: {"trajectory_id": session},
        lambda text: {"tool_info": {"user_prompt": text}},
        lambda _, arguments, __: {"tool_info": arguments},
        lambda path: ("read_code", {"file_path": path}),
        lambda line: ("run_command", {"command_line": line}),
        lambda path, text: ("write_code", {"file_path": path, "edits": [{"new_string": text}]}),
        "stderr",
        ("exit", 2, "stderr"),
    ),
    "openhands": Dialect(
        _CLAUDE.events,
        lambda session, cwd: {"session_id": session, "working_dir": cwd},
        lambda text: {"message": text},
        _snake,
        lambda path: ("file_editor", {"command": "view", "path": path}),
        lambda line: ("terminal", {"command": line}),
        lambda path, text: ("file_editor", {"command": "create", "path": path, "file_text": text}),
        "additionalContext",
        _DENY,
        _DENY,
    ),
    "opencode": Dialect(
        "session.created chat.message tool.execute.before tool.execute.after session.idle",
        lambda session, _: {"properties": {"sessionID": session}},
        lambda text: {"output": {"parts": [{"type": "text", "text": text}]}},
        lambda name, arguments, call_id: {
            "input": {"tool": name, "callID": call_id},
            "output": {"args": arguments},
        },
        lambda path: ("read", {"filePath": path}),
        lambda line: ("bash", {"command": line}),
        lambda path, text: ("write", {"filePath": path, "content": text}),
        "context",
        _DENY,
        _DENY,
    ),
    "cline": Dialect(
        "- beforeRun beforeTool afterTool afterRun",
        lambda session, _: {"sessionId": session},
        _CLAUDE.prompt,
        lambda name, arguments, call_id: {
            "toolCall": {"toolName": name, "input": arguments, "toolCallId": call_id}
        },
        lambda path: ("read_files", {"files": [{"path": path}]}),
        lambda line: ("run_commands", {"commands": [line]}),
        lambda path, text: ("editor", {"path": path, "new_text": text}),
        "appendContext",
        ("skip", True, "reason"),
    ),
}


class Session:
    """One session of a host, through the real shim. `heard` is all that its model has been told."""

    def __init__(self, host, folder):
        self.host, self.folder, self.dialect = host, folder, DIALECTS[host]
        self.id, self.heard = str(uuid.uuid4()), ""
        start, self.on_prompt, self.before, self.after, self.on_stop = self.dialect.events.split()
        if start != "-":
            self.send(start, {})

    def send(self, event, fields, refusal=()):
        """Returns the reason, if the answer has the shape of `refusal`."""
        payload = self.dialect.session(self.id, str(self.folder.path)) | fields
        done = self.folder.hook(self.host, event, json.dumps(payload))
        assert done.returncode == 0 or (done.returncode, self.host) == (2, "windsurf")
        if not done.stdout and not done.returncode:
            return None
        answer = json.loads(done.stdout) if done.stdout else {"exit": done.returncode, "stderr": done.stderr}
        if refusal and dig(answer, refusal[0]) == refusal[1] and (reason := dig(answer, refusal[2])):
            return reason
        self.heard += dig(answer, self.dialect.told)  # anything else but silence is a fault
        return None

    def prompt(self, text):
        self.send(self.on_prompt, self.dialect.prompt(text))

    def use(self, name, arguments, action=None):
        fields = self.dialect.call(name, arguments, str(next(_calls)))
        if reason := self.send(self.before.format(name), fields, self.dialect.denied):
            return reason
        if action:
            action()
        return self.send(self.after.format(name), fields)

    def read(self, path):
        return self.use(*self.dialect.read(str(self.folder.path / path)))

    def shell(self, line):
        return self.use(*self.dialect.shell(line))

    def write(self, path, text):
        file = self.folder.path / path
        return self.use(*self.dialect.write(str(file), text), lambda: file.write_text(text))

    def stop(self):
        return self.send(self.on_stop, {}, self.dialect.held)
