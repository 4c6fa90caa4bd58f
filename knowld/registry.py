"""What this user chose for each project. It lives in the Knowl home, since a repository is untrusted."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from knowld.errors import Unusable
from knowld.paths import replace_file


class Connection(msgspec.Struct):
    url: str  # may hold credentials
    token: str  # random; names the mirror, and ties the store's queue to this connection


class Links(msgspec.Struct, rename="camel", omit_defaults=True):
    root: str = ""  # where the project was last seen
    use_global: bool = False
    organization: str | None = None  # a store's path
    workspace: str | None = None
    name: str = ""  # its label in that workspace
    team: Connection | None = None
    paused: bool = False


class Registry:
    """Links by store id, which survives a move of the project's folder and not its deletion."""

    def __init__(self, home: Path) -> None:
        self._path = home / "projects.json"
        self._lock = threading.Lock()
        self._projects: dict[str, Links] | None = None

    def all(self) -> dict[str, Links]:
        if self._projects is None:
            try:
                self._projects = msgspec.json.decode(self._path.read_bytes(), type=dict[str, Links])
            except FileNotFoundError:
                self._projects = {}
            except msgspec.DecodeError as error:
                raise Unusable(
                    f"{self._path} is damaged ({error}); fix it, or delete it and link again"
                ) from None
        return self._projects

    def get(self, store_id: str) -> Links:
        return self.all().get(store_id) or Links()

    @contextmanager
    def edit(self, store_id: str) -> Iterator[Links]:
        with self._lock:
            links = msgspec.structs.replace(self.get(store_id))
            yield links
            projects = {**self.all(), store_id: links}
            replace_file(self._path, msgspec.json.format(msgspec.json.encode(projects)))
            self._projects = projects
