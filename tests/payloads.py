"""Payloads captured from real hosts, and what each host's `mcp_tool` hook would make of them."""

import json
from pathlib import Path

from knowld.hosts.plan import Site
from knowld.hosts.profiles import PROFILES

CAPTURED_IN = "/home/dev/app"


def captured(host, project=CAPTURED_IN):
    """By case: the event's name, then its tool or variant."""
    text = (Path(__file__).parent / f"data/payloads/{host}.json").read_text()
    return json.loads(text.replace(CAPTURED_IN, str(project)))


def tool_hook_call(host, payload):
    """The (arguments, _meta) that the host sends to knowl_hook, or None where it runs the shim."""

    def expand(node):
        if isinstance(node, dict):
            return {key: expand(value) for key, value in node.items()}
        if not node.startswith("${"):
            return node
        value = payload
        for key in node[2:-1].split("."):
            assert host != "codex" or key in value, "Codex would never send this call"
            value = value.get(key, "") if isinstance(value, dict) else ""
        return value if host == "codex" or isinstance(value, str) else json.dumps(value)

    handler = PROFILES[host].handler(Site(Path(), Path()), payload["hook_event_name"])
    meta = {"threadId": payload.get("agent_id", payload["session_id"])} if host == "codex" else {}
    return (expand(handler["input"]), meta) if "input" in handler else None
