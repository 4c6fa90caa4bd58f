"""Claude Desktop, by MCP alone. It has no working directory, so its one server is told the project."""

import sys
from pathlib import Path

from knowld.hosts.documents import read_settings
from knowld.hosts.payloads import dig
from knowld.hosts.plan import SERVER, ConfigFile, File, Server, Site
from knowld.hosts.profile import Profile

_FOLDER = "Library/Application Support/Claude" if sys.platform == "darwin" else ".config/Claude"


class ClaudeDesktop(Profile):
    name = "claude-desktop"
    title = "Claude Desktop"
    folders = (_FOLDER,)

    def files(self, site: Site) -> list[File]:
        path = Path.home() / _FOLDER / "claude_desktop_config.json"
        server = site.machine.server() | {"args": [str(site.project or "/")]}
        serves_another = dig(read_settings(path), f"mcpServers.{SERVER}.args") != server["args"]
        return [ConfigFile(path, [Server(("mcpServers", SERVER), server)], shared=serves_another)]

    def approvals(self, site: Site) -> list[str]:
        return [f"Quit and reopen Claude Desktop. All its chats then use {site.project or 'global'} memory."]
