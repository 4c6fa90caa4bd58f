"""What agents and people said about an atom, and which atoms have earned promotion."""

from knowld.atoms import Atom
from knowld.store.atoms import Store, as_json, cited_file

_ASSERTED = "status = 'active' AND body ->> 'tier' = 'asserted'"
_SINCE = "body ->> 'tierSince'"
_CORRECTIONS = "FROM feedback AS correction WHERE correction.atom_id = id AND correction.caused_correction"


def add(
    store: Store,
    atom_id: str,
    at: str,
    used: bool | None,
    useful: bool | None,
    caused_correction: bool | None,
) -> None:
    store.execute(
        "INSERT INTO feedback VALUES (NULL, ?, ?, ?, ?, ?)", (atom_id, at, used, useful, caused_correction)
    )


def useful_days(store: Store, atom_id: str | None = None) -> dict[str, int]:
    """For asserted atoms, on how many days each was useful since it was last reworded or corrected."""
    return dict(
        store.execute(
            f"""SELECT id, count(DISTINCT substr(at, 1, 10)) FROM feedback CROSS JOIN atoms ON id = atom_id
            WHERE {"atom_id = ?" if atom_id else "? IS NULL"} AND useful AND {_ASSERTED} AND at >= {_SINCE}
            AND at > (SELECT coalesce(max(correction.at), '') {_CORRECTIONS}) GROUP BY id""",
            (atom_id,),
        )
    )


def retrieval_days(store: Store, at_least: int) -> dict[str, int]:
    """Fresh, asserted atoms that cite a file and were retrieved on this many days, for as many questions."""
    return dict(
        store.execute(
            f"""WITH often AS MATERIALIZED (
                SELECT id, {_SINCE} AS since FROM (
                    SELECT atom_id FROM retrievals GROUP BY atom_id HAVING count(*) >= ?1
                ) CROSS JOIN atoms ON id = atom_id
                WHERE {_ASSERTED} AND body ->> 'freshness' = 'fresh'
                AND body ->> '$.affectedPaths[0]' NOT NULL
                AND NOT EXISTS (SELECT 1 {_CORRECTIONS} AND correction.at >= {_SINCE})
            )
            SELECT id, count(DISTINCT day) FROM often
            CROSS JOIN retrievals ON atom_id = id AND last_at >= since
            GROUP BY id HAVING count(DISTINCT day) >= ?1 AND count(DISTINCT question) >= ?1""",
            (at_least,),
        )
    )


def siblings(store: Store, atom: Atom, limit: int) -> list[Atom]:
    """Fresh atoms from the same call, source, commit or file, those nearest in time first."""
    return store.select(
        """+status = 'active' AND id != ?1 AND body ->> 'freshness' = 'fresh' AND (
            body ->> 'createdAt' = ?2 OR body ->> 'source' = ?3 OR body ->> 'sourceCommit' = ?4 OR key IN (
                SELECT atom_key FROM labels WHERE kind = 'path' AND value IN (SELECT value FROM json_each(?5))
            )
        ) ORDER BY abs(key - (SELECT key FROM atoms WHERE id = ?1)), key LIMIT ?6""",
        (
            *(atom.id, atom.created_at, atom.source or None, atom.source_commit or None),
            *(as_json(map(cited_file, atom.affected_paths)), limit),
        ),
    )
