"""A Claude Code session without the model: each tool really runs, between its two hooks over MCP."""

import itertools
import json
import subprocess
import uuid

from tests.payloads import tool_hook_call

_calls = itertools.count()


class Agent:
    def __init__(self, folder, session=None, mcp=None, **identity):
        self.folder, self.cwd = folder, folder.path
        self.mcp = mcp or folder.mcp()
        self.identity = {"session_id": session or str(uuid.uuid4()), **identity}
        self.heard = []

    def subagent(self, agent_type="general-purpose"):
        agent_id = f"agent-{next(_calls)}"
        child = Agent(
            self.folder, self.identity["session_id"], self.mcp, agent_id=agent_id, agent_type=agent_type
        )
        child.hook("SubagentStart")
        return child

    def hook_arguments(self, event, **fields):
        payload = {"hook_event_name": event, "cwd": str(self.cwd), **self.identity, **fields}
        return tool_hook_call("claude", payload)[0]

    def hook(self, event, **fields):
        """Returns a refusal, if any, and adds a card to `heard`."""
        text = "".join(self.mcp.texts("knowl_hook", **self.hook_arguments(event, **fields)))
        output = json.loads(text or "{}").get("hookSpecificOutput", {})
        self.heard += filter(None, [output.get("additionalContext")])
        return output.get("permissionDecisionReason")

    def use(self, name, arguments, action=None, **response):
        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": f"toolu_{next(_calls)}"}
        if name != "Read" and (refusal := self.hook("PreToolUse", **call)):
            return refusal
        if action:
            action()
        return self.hook("PostToolUse", **call, tool_response=response)

    def read(self, path, **lines):
        self.use("Read", {"file_path": str(self.cwd / path), **lines})

    def write(self, path, text):
        file = self.cwd / path
        return self.use("Write", {"file_path": str(file), "content": text}, lambda: file.write_text(text))

    def edit(self, path, old, new):
        file = self.cwd / path
        arguments = {"file_path": str(file), "old_string": old, "new_string": new}
        return self.use("Edit", arguments, lambda: file.write_text(file.read_text().replace(old, new)))

    def shell(self, line, **response):
        def run():
            command = ["bash", "-c", f"{line}\npwd >&2"]
            done = subprocess.run(
                command, cwd=self.cwd, env=self.folder.machine.env, capture_output=True, text=True
            )
            self.cwd = self.cwd / done.stderr.splitlines()[-1]

        return self.use("Bash", {"command": line}, run, **response)

    def news(self):
        """What it has been told of changed code, up to and including one more tool call."""
        self.shell("true")
        heard, self.heard = self.heard, []
        return "\n".join(card for card in heard if "code that you read has changed" in card)
