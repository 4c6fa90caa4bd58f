"""One profile for each host, by the name that users type."""

from knowld.errors import Refused
from knowld.hosts.profile import Profile
from knowld.hosts.profiles.antigravity import Antigravity
from knowld.hosts.profiles.claude import Claude
from knowld.hosts.profiles.claude_desktop import ClaudeDesktop
from knowld.hosts.profiles.cline import Cline
from knowld.hosts.profiles.codex import Codex
from knowld.hosts.profiles.copilot import Copilot
from knowld.hosts.profiles.cursor import Cursor
from knowld.hosts.profiles.gemini import Gemini
from knowld.hosts.profiles.hermes import Hermes
from knowld.hosts.profiles.opencode import OpenCode
from knowld.hosts.profiles.openhands import OpenHands
from knowld.hosts.profiles.windsurf import Windsurf

PROFILES: dict[str, Profile] = {
    profile.name: profile
    for profile in (
        Claude(),
        Codex(),
        Hermes(),
        Antigravity(),
        Cursor(),
        Copilot(),
        Gemini(),
        Windsurf(),
        OpenHands(),
        OpenCode(),
        Cline(),
        ClaudeDesktop(),
    )
}


def named(host: str) -> Profile:
    if host not in PROFILES:
        raise Refused(f"{host[:40]!r} is not a known host; choose from {', '.join(PROFILES)}")
    return PROFILES[host]
