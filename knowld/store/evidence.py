"""What each atom rests on, and which atoms rest on no code at all."""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec

from knowld.atoms import Atom, Category, Label, Reply, Text
from knowld.store.atoms import Store, as_json, refuse_secret

EvidenceType = Literal["file", "symbol", "commit", "test", "user", "agent", "command", "url"]
FLAGGED = "json_extract(body, '$.freshness') != 'fresh'"  # spelled as its index is
_PROSE = ("md", "mdx", "mdc", "txt", "rst", "adoc")


class Evidence(Reply, kw_only=True):
    type: EvidenceType
    locator: Label  # a file's path within the project, or `symbol://path#Name`
    relationship: Literal["supports", "contradicts", "derived_from"] = "supports"
    content_hash: Label | None = None  # without one, it is never stale
    excerpt: Text | None = None
    observed_at: str
    metadata: dict[str, Any] | None = None


def of(store: Store, atom_id: str) -> list[Evidence]:
    return [
        Evidence(
            type=kind,
            locator=locator,
            relationship=relationship,
            content_hash=content_hash,
            excerpt=excerpt,
            observed_at=observed_at,
            metadata=metadata and msgspec.json.decode(metadata),
        )
        for _, kind, locator, relationship, content_hash, excerpt, observed_at, metadata in store.execute(
            "SELECT * FROM evidence WHERE atom_id = ?", (atom_id,)
        )
    ]


def replace(store: Store, atom_id: str, evidence: Iterable[Evidence]) -> None:
    """Make this the whole of a stored atom's evidence."""
    rows = []
    for item in evidence:
        metadata = msgspec.json.encode(item.metadata).decode() if item.metadata else None
        for text in filter(None, (item.locator, item.excerpt, metadata)):
            refuse_secret("evidence", text)
        rows.append((atom_id, *msgspec.structs.astuple(item)[:-1], metadata))
    with store.transaction():
        store.execute("DELETE FROM evidence WHERE atom_id = ?", (atom_id,))
        store.execute_many("INSERT OR REPLACE INTO evidence VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def doubtful_atoms(store: Store) -> list[Atom]:
    """The active atoms that can go stale or are flagged for review, newest first."""
    hashed = "SELECT key FROM atoms WHERE id IN (SELECT atom_id FROM evidence WHERE content_hash NOT NULL)"
    flagged = f"SELECT key FROM atoms WHERE {FLAGGED}"
    return store.select(
        f"key IN ({hashed} UNION ALL {flagged}) AND +status = 'active' ORDER BY valid_from DESC"
    )


def ids_citing(store: Store, paths: Iterable[str]) -> list[str]:
    """Of the active atoms that cite one of these files, or a directory above it."""
    parts = [path.split("/") for path in paths]
    cited = {"/".join(names[: depth + 1]) for names in parts for depth in range(len(names))}
    return store.column(
        """SELECT DISTINCT id FROM labels CROSS JOIN atoms ON key = atom_key
        WHERE kind = 'path' AND value IN (SELECT value FROM json_each(?)) AND status = 'active'""",
        (as_json(cited),),
    )


def claims_without_code(store: Store) -> list[tuple[int, Category, str]]:
    """Key, category and `valid_from` of each active atom that cites only prose or nothing."""
    code = " AND ".join(f"value NOT LIKE '%.{suffix}'" for suffix in _PROSE)
    return store.execute(
        f"""SELECT key, category, valid_from FROM atoms WHERE status = 'active'
        AND key NOT IN (SELECT atom_key FROM labels WHERE kind = 'path' AND {code})"""
    )


def first_written(store: Store) -> str | None:
    moment: str | None = store.value("SELECT min(valid_from) FROM assertions")
    return moment
