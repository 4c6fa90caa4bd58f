"""Knowl, driven as its users drive it, with the same model and no update check."""

import json
import os
import subprocess

from knowld.config import DEFAULT_MODEL
from tests.harness import CACHE, Mcp


class Peer:
    def __init__(self, bench):
        self._bench, self.command = bench, bench.peer
        root = bench.scratch()
        self.path = root / "app"
        for folder in (self.path / ".knowl", root / "home"):
            folder.mkdir(parents=True)
        self.env = {"HOME": str(root / "home"), "KNOWL_HOME": str(root / "home" / ".knowl")}
        self.env |= {name: os.environ[name] for name in ("PATH", "NODE_EXTRA_CA_CERTS") if name in os.environ}
        subprocess.run(["git", "init", "-q"], cwd=self.path, env=self.env, check=True)
        vector = {"enabled": True, "provider": "local", "preset": "minilm-l6-en", "model": DEFAULT_MODEL}
        settings = {
            "version": 1,
            "security": {"rejectSecrets": False, "secretPatterns": []},
            "search": {"vector": vector | {"dtype": "q8", "cacheDir": str(CACHE / "peer-models")}},
            "updateCheck": {"enabled": False},
            "impact": {"enabled": True, "gate": "shadow"},
        }
        (self.path / ".knowl" / "config.json").write_text(json.dumps(settings))
        self.run("init")

    def run(self, *arguments, input=""):
        command = [*self.command, *arguments]
        return subprocess.run(
            command, cwd=self.path, env=self.env, input=input, capture_output=True, text=True, check=True
        )

    def mcp(self):
        server = Mcp([*self.command, "serve"], self.path, self.env)
        self._bench.callback(server.close)
        return server

    def hook(self, event, payload):
        return self.run(
            "agent-hook", "claude", event, "--json", input=json.dumps({**payload, "cwd": str(self.path)})
        )
