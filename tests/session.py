"""A session that sends Claude Code's hook events straight over the socket, and returns what it is told."""

import json
import os
import uuid

from knowl_shim import wire


class Session:
    def __init__(self, folder, session_id=None, host="claude", **identity):
        self.folder, self.host, self.id = folder, host, session_id or str(uuid.uuid4())
        self.identity = {"session_id": self.id, **identity}

    def event(self, name, **fields):
        self.folder.machine.start()
        connection = wire.connect(str(self.folder.machine.knowl_home), 60)
        context = os.fsencode(f"cwd={self.folder.path}\0host={self.host}\0event={name}")
        payload = json.dumps({"cwd": str(self.folder.path), **self.identity, **fields}).encode()
        try:
            answer = json.loads(wire.exchange(connection, b"hook", context, payload)[1] or "{}")
        finally:
            connection.close()
        return answer.get("reason") or answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def start(self, source="startup"):
        return self.event("SessionStart", source=source)

    def prompt(self, text):
        return self.event("UserPromptSubmit", prompt=text)

    def tool(self, name="WebSearch", **arguments):
        return self.event("PostToolUse", tool_name=name, tool_input=arguments)

    def read(self, path):
        return self.tool("Read", file_path=self._file(path))

    def edit(self, path):
        return self.tool("Edit", file_path=self._file(path), new_string="pass")

    def subagent(self, agent_type="general-purpose"):
        return Session(self.folder, self.id, self.host, agent_id=uuid.uuid4().hex, agent_type=agent_type)

    def mcp(self):
        return self.folder.mcp({"CLAUDE_CODE_SESSION_ID": self.id})

    def _file(self, path):
        file = self.folder.path / path
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("pass\n")
        return str(file)


def started(folder, **options):
    """One that has had its start card, so that it knows nothing of what is stored from now on."""
    session = Session(folder, **options)
    session.start()
    return session
