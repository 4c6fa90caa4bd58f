"""Plugins that run inside a host. `init` copies their text; the daemon never imports them."""

import json
from pathlib import Path

from knowld.hosts.plan import Site


def source(site: Site, *names: str) -> str:
    """The files as one. A project's copy gets committed, so only the machine's is told the Knowl home."""
    text = "\n".join((Path(__file__).parent / name).read_text("utf-8") for name in names)
    home = json.dumps("" if site.project else str(site.home), ensure_ascii=False)
    return text.replace('"<the Knowl home>"', home, 1)
