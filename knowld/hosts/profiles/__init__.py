"""One profile for each host, by the name that users type."""

from knowld.errors import Refused
from knowld.hosts.profile import Profile
from knowld.hosts.profiles.claude import Claude
from knowld.hosts.profiles.codex import Codex

PROFILES: dict[str, Profile] = {profile.name: profile for profile in (Claude(), Codex())}


def named(host: str) -> Profile:
    if host not in PROFILES:
        raise Refused(f"{host[:40]!r} is not a known host; choose from {', '.join(PROFILES)}")
    return PROFILES[host]
