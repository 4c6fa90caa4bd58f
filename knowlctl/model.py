"""Getting an embedding model ready."""

from knowlctl.client import call
from knowld import model_files
from knowld.errors import KnowlError
from knowld.paths import knowl_home


def ensure_model(name: str) -> None:
    """Fetch it if it is missing or damaged, and have the daemon load it."""
    for again in (False, True):
        model_files.fetch(knowl_home(), name, again=again)
        reply = call("project.load_model", name=name)
        if reply["loaded"]:
            return
    raise KnowlError(reply["problem"])
