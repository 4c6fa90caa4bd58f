"""A store and what is held in memory to search it. The store is the truth; this follows its journal."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from knowld.atoms import Category, Status
from knowld.errors import Unusable
from knowld.recall.arrays import Floats, Keys, Mask, numbers, pack, with_room
from knowld.recall.embedder import Embedder, Models
from knowld.recall.graph import drop_cached_graphs
from knowld.recall.keywords import Keywords
from knowld.recall.vectors import Vectors
from knowld.store import search
from knowld.store.atoms import Journal, searchable
from knowld.store.retrievals import Retrievals
from knowld.store.snapshots import KeptStore
from knowld.words import terms

_STATUS = {status: code for code, status in enumerate(get_args(Status), 1)}  # 0: no such atom
_CATEGORY = {category: code for code, category in enumerate(get_args(Category))}
_BULK = 1_000  # changed atoms; past this, loading afresh is quicker than following
_WORTH_WAITING = 100  # atoms still to embed; a query waits for this many, and no more
_STEP_SECONDS = 0.25  # of embedding, without the lock, for each commit


class Filter(NamedTuple):
    status: Status | None = "active"
    category: Category | None = None
    tags: tuple[str, ...] = ()
    shared_only: bool = False
    keys: Keys | list[int] | None = None


class Index:
    """Use the attributes below only inside `with index.current():`."""

    keywords: Keywords
    size: int  # the arrays are meaningful up to here: one more than the highest key
    atom_count: int
    term_counts: Floats  # by key
    _vectors: Vectors | None

    def __init__(self, store: KeptStore, models: Models, cache: Path, on_work: Callable[[], None]) -> None:
        self.store = store
        self.retrievals = Retrievals(store)
        self.model_name = ""  # empty when search by meaning is switched off
        self.used_at = time.monotonic()
        self._models, self._cache, self._on_work = models, cache, on_work
        self._reset()

    @property
    def embedder(self) -> Embedder | None:
        """Waits if the model is still loading, so ask before taking the store's lock."""
        return self._models.get(self.model_name)

    @property
    def bytes(self) -> int:
        return self.keywords.bytes + (self._vectors.bytes if self._vectors else 0)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Hold the store, with the index up to date, also with the writes of an open transaction."""
        with self.store:
            self._follow()
            yield

    def allowed(self, wanted: Filter) -> Mask:
        statuses = self._statuses[: self.size]
        mask: Mask = statuses == _STATUS[wanted.status] if wanted.status else statuses != 0
        if wanted.category:
            mask &= self._categories[: self.size] == _CATEGORY[wanted.category]
        if wanted.shared_only:
            mask &= self._shared[: self.size]
        for keys in (wanted.keys, *(search.keys_with_tag(self.store, tag) for tag in wanted.tags)):
            if keys is not None:
                listed = np.zeros(self.size, np.bool_)
                listed[keys] = True
                mask &= listed
        return mask

    def vectors(self, embedder: Embedder) -> Vectors:
        if self._vectors is None or self._vectors.fingerprint != embedder.fingerprint:
            self._vectors = Vectors(self.store, embedder, self._cache, np.flatnonzero(self._statuses))
        if self.is_working and not self.store.connection.in_transaction:  # a write may yet bring its vector
            self._on_work()
        return self._vectors

    def unembedded(self, embedder: Embedder) -> int:
        with self.current():
            return len(self.vectors(embedder).missing)

    def catch_up(self, embedder: Embedder) -> int:
        """Embed the latest writes now, so that a search sees them. Returns how many are still waiting."""
        waiting = self.unembedded(embedder)
        with suppress(Unusable):  # a read-only store can still be searched
            while 0 < waiting <= _WORTH_WAITING and self.embed_some(embedder, newest=1):
                waiting = self.unembedded(embedder)
        return waiting

    def embed_some(self, embedder: Embedder, newest: int = 0) -> bool:
        """Embed for a moment from the oldest waiting atom on, or just the `newest` few."""
        with self.current():
            missing = self.vectors(embedder).missing
            atoms = self.store.by_keys(islice(reversed(missing), newest) if newest else islice(missing, 64))
        done = {}
        deadline = time.monotonic() + _STEP_SECONDS
        for key, atom in atoms.items():
            done[key] = [pack(vector) for vector in embedder.windows(atom.text)]
            if time.monotonic() > deadline:
                break
        if done:
            with self.current(), self.store.transaction():
                missing = self.vectors(embedder).missing
                for key, atom in self.store.by_keys(done).items():
                    if key in missing and atom.text == atoms[key].text:
                        search.put_vectors(self.store, key, embedder.fingerprint, done[key])
        return bool(done)

    def work(self) -> bool:
        """One short step of background work, if any is waiting."""
        journal = self.store.journal
        # Opening a store for its start card should not load its vectors.
        awake = self._vectors is not None or journal.added or journal.rewritten
        if not (awake and self.store.is_open and (embedder := self.embedder)):
            return False
        with self.current():
            vectors = self.vectors(embedder)
        if not vectors.wants_graph:
            return self.embed_some(embedder)
        if graph := vectors.grow_graph():
            with self.current():
                vectors.adopt(graph)
        return True

    @property
    def is_working(self) -> bool:
        return self._vectors is not None and bool(self._vectors.missing or self._vectors.wants_graph)

    def save(self, graph_changes: int = 2_000) -> None:
        """Write out what is only in memory. A graph that lags a little catches up when it is loaded."""
        with self.store:
            if self.store.is_open:
                self.retrievals.save()
            if self._vectors and self._loaded and self.store.is_open:
                self._follow()
            if self._vectors:
                self._vectors.save_graph(graph_changes)

    def scrub(self) -> None:
        """After deleting atoms: leave no trace of them in the store's file or the graph's."""
        with self.current():
            self.store.scrub()
            drop_cached_graphs(self._cache, self.store.id)
            if self._vectors:
                self._vectors.save_graph()

    def close(self) -> None:
        """Free the memory and the file. The next use opens both again."""
        with self.store:
            with suppress(Unusable, OSError):
                self.save(graph_changes=200)
            self.store.close()
            self._reset()

    def _reset(self) -> None:
        self._loaded: object = None  # the connection and the foreign commit that this was loaded at
        self._vectors = None
        self.keywords = Keywords(self.store)
        self.size, self.atom_count = 1, 0
        self.term_counts = np.zeros(1, np.float32)
        self._statuses: NDArray[np.uint8] = np.zeros(1, np.uint8)
        self._categories: NDArray[np.uint8] = np.zeros(1, np.uint8)
        self._shared: Mask = np.zeros(1, np.bool_)

    def _follow(self) -> None:
        state = (self.store.connection, search.foreign_commits(self.store))
        journal = self.store.journal
        changed = journal.added | journal.touched | journal.rewritten
        if state == self._loaded and not changed and not journal.embedded:
            return
        self.store.journal = Journal()
        loaded, self._loaded = self._loaded, None  # so that a failure below ends in loading afresh
        if state != loaded or len(changed) > _BULK:
            self._reset()
            self._read_facets(None)
        else:
            self._read_changes(journal, list(changed))
        self._loaded = state

    def _read_changes(self, journal: Journal, changed: list[int]) -> None:
        if changed:
            self._make_room(max(changed))
            self._statuses[changed] = 0
            self._read_facets(changed)
        self.keywords.drop(journal.terms)
        if journal.added:
            for key, atom in sorted(self.store.by_keys(journal.added).items()):
                self.keywords.add(key, terms(searchable(atom)))
        if self._vectors and (keys := sorted(journal.added | journal.rewritten | journal.embedded)):
            gone = {key for key in keys if not self._statuses[key]}
            self._vectors.reload(keys, journal.added - journal.rewritten, gone)

    def _read_facets(self, among: list[int] | None) -> None:
        for status, category, shared, listed, term_counts in search.facets(self.store, among):
            keys = numbers(listed)
            self._make_room(int(keys.max()))
            self._statuses[keys], self._categories[keys] = _STATUS[status], _CATEGORY[category]
            self._shared[keys], self.term_counts[keys] = shared, numbers(term_counts)
        self.atom_count = int(np.count_nonzero(self._statuses))

    def _make_room(self, key: int) -> None:
        self.size = max(self.size, key + 1)
        self._statuses = with_room(self._statuses, self.size)
        self._categories = with_room(self._categories, self.size)
        self._shared = with_room(self._shared, self.size)
        self.term_counts = with_room(self.term_counts, self.size)
