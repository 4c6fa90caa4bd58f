"""Which atoms nobody needs any more, and the log of those that went."""

from knowld.atoms import Atom
from knowld.store.atoms import Store
from knowld.store.transfer import GC

_IDLE_SINCE = """body ->> 'updatedAt' <= ?1
    AND NOT EXISTS (SELECT 1 FROM retrievals WHERE atom_id = id AND last_at > min(?1, ?2))
    AND NOT EXISTS (SELECT 1 FROM feedback WHERE atom_id = id AND at > min(?1, ?2) AND (used OR useful))
    AND NOT EXISTS (
        SELECT 1 FROM disputes WHERE (older_id = id OR newer_id = id)
        AND kind IN ('rival', 'contested') AND NOT settled AND at > min(?1, ?2)
    )"""


def idle(store: Store, unchanged_since: str, unused_since: str) -> list[Atom]:
    """Retired atoms and unverified working state that were neither changed, used nor disputed lately."""
    kinds = """status IN ('superseded', 'archived')
        OR (status = 'active' AND category = 'state' AND body ->> 'tier' = 'asserted')"""
    return store.select(f"({kinds}) AND {_IDLE_SINCE} ORDER BY key", (unchanged_since, unused_since))


def repeats(store: Store) -> list[Atom]:
    """Active atoms whose title and content another has too, oldest first."""
    shared = "SELECT digest FROM atoms WHERE status = 'active' GROUP BY digest HAVING count(*) > 1"
    return store.select(f"digest IN ({shared}) AND +status = 'active' ORDER BY key")


def successors(store: Store) -> dict[str, str]:
    sql = """SELECT id, body ->> 'supersededById' AS next FROM atoms
        WHERE status = 'superseded' AND next NOT NULL"""
    return dict(store.execute(sql))


def log(store: Store) -> list[tuple[str, str, str, str]]:
    """The time, id, action and reason of all that `gc` did, newest first."""
    return store.execute(
        """SELECT deleted_at, id, 'delete', substr(reason, length(?1) + 1)
        FROM tombstones WHERE instr(reason, ?1) = 1
        UNION ALL SELECT at, atom_id, action, substr(actor, length(?1) + 1)
        FROM changes WHERE instr(actor, ?1) = 1
        ORDER BY 1 DESC""",
        (GC,),
    )
