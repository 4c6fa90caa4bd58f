"""A finding says that one file changed under one session. It stays open until it is resolved."""

from typing import Any, Literal

import msgspec

from knowld import clock
from knowld.atoms import Reply
from knowld.errors import NotFound, Refused
from knowld.sessions.impact.compare import SymbolChange, Tier
from knowld.store.database import Database

Resolution = Literal["repaired", "dismissed", "expired", "false_positive"]
GateAction = Literal["withheld", "refused"]

BAR_PRECISION = 0.95
BAR_ADJUDICATED = 40
_KEPT_DAYS = 30
_KEPT_WITHHELD = 5_000
_UNTOLD = "NOT told AND resolution IS NULL AND tier != 'possible'"
# A refusal that was withheld waits for someone's verdict: closing it ourselves would flatter the gate.
_MAY_CLOSE = "resolution IS NULL AND gate IS NOT 'withheld'"


class Finding(Reply, kw_only=True):
    id: str
    path: str
    tier: Tier
    deleted: bool = False
    changes: list[SymbolChange] = []
    session: str
    agent: str = ""
    host: str
    detected_at: str
    gate: GateAction | None = None
    resolution: Resolution | None = None

    @property
    def signature_changes(self) -> list[SymbolChange]:
        return [change for change in self.changes if change.change != "body"]


class GatePrecision(msgspec.Struct, rename="camel"):
    withheld: int
    adjudicated: int
    false_positives: int
    precision: float | None  # None until something is adjudicated
    precise_enough: bool
    enough_adjudicated: bool
    bar_precision: float = BAR_PRECISION
    bar_adjudicated: int = BAR_ADJUDICATED


_decode = msgspec.json.Decoder(Finding).decode


class Findings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self, reader: int, path: str) -> Finding | None:
        return next(iter(self._select("reader = ? AND path = ? AND current", reader, path)), None)

    def current_digests(self, reader: int) -> dict[str, str]:
        return dict(
            self._database.execute(
                "SELECT path, digest FROM findings WHERE reader = ? AND current", (reader,)
            )
        )

    def record(self, reader: int, project: str, finding: Finding, digest: str) -> None:
        """A file that goes on changing keeps its open finding, and is news again only for a new signature."""
        earlier = self.current(reader, finding.path)
        news = not earlier or not _signatures(finding) <= _signatures(earlier)
        if earlier and earlier.resolution:
            self.supersede(reader, finding.path)
        elif earlier:
            finding = msgspec.structs.replace(finding, id=earlier.id, detected_at=earlier.detected_at)
        body = msgspec.json.encode(finding).decode()
        self._database.execute(
            """INSERT INTO findings (id, reader, project, path, tier, detected_at, digest, body)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
            ON CONFLICT (id) DO UPDATE SET tier = ?5, digest = ?7, body = ?8, told = told AND NOT ?9""",
            (
                finding.id,
                reader,
                project,
                finding.path,
                finding.tier,
                finding.detected_at,
                digest,
                body,
                news,
            ),
        )

    def supersede(self, reader: int, path: str) -> None:
        """The reader has written over the change. It is still to be told, but the gate lets it be."""
        sql = "UPDATE findings SET current = 0 WHERE reader = ? AND path = ? AND current"
        self._database.execute(sql, (reader, path))

    def settle(self, reader: int, path: str, resolution: Resolution) -> None:
        """The reader and the file agree again."""
        self.supersede(reader, path)
        self._database.execute(
            f"""UPDATE findings SET told = 1, resolution = iif({_MAY_CLOSE}, ?, NULL)
            WHERE reader = ? AND path = ? AND resolution IS NULL""",
            (resolution, reader, path),
        )

    def take_untold(self, reader: int) -> list[Finding]:
        untold = self._select(f"reader = ? AND {_UNTOLD}", reader)
        if untold:
            self._database.execute(f"UPDATE findings SET told = 1 WHERE reader = ? AND {_UNTOLD}", (reader,))
        return untold

    def stop(self, finding: Finding, target: str, action: GateAction) -> bool:
        """Note that the gate acts on a write to `target`. False if it already has, which is once enough."""
        with self._database.transaction():
            row = (finding.id, target, action)
            if not self._database.value("INSERT OR IGNORE INTO stops VALUES (?, ?, ?) RETURNING 1", row):
                return False
            self._database.execute(
                "UPDATE findings SET gate = coalesce(gate, ?1), told = told OR ?1 = 'refused' WHERE id = ?2",
                (action, finding.id),
            )
        return True

    def newest(self, project: str, tiers: tuple[Tier, ...], *, closed: bool, limit: int) -> list[Finding]:
        return self._select(
            "project = ? AND instr(?, tier) AND (? OR resolution IS NULL) ORDER BY detected_at DESC LIMIT ?",
            *(project, " ".join(tiers), closed, limit),
        )

    def resolve(self, project: str, prefix: str, resolution: Resolution) -> Finding:
        with self._database.transaction():
            found = self._select("project = ? AND instr(id, ?) = 1 LIMIT 2", project, prefix)
            if len(found) != 1 or not prefix:
                count = "more than one finding" if found[1:] else "no finding of this project"
                raise NotFound(f"{count} has the id {prefix!r}; `knowlctl impact` lists them")
            [finding] = found
            if finding.resolution not in (None, resolution):
                raise Refused(f"finding {finding.id} is already closed as {finding.resolution}, which stands")
            self._database.execute(
                "UPDATE findings SET resolution = ? WHERE id = ?", (resolution, finding.id)
            )
        return msgspec.structs.replace(finding, resolution=resolution)

    def precision(self, project: str) -> GatePrecision:
        [(withheld, adjudicated, wrong)] = self._database.execute(
            """SELECT count(*), count(resolution), count(*) FILTER (WHERE resolution = 'false_positive')
            FROM findings WHERE project = ? AND gate = 'withheld'""",
            (project,),
        )
        precision = (adjudicated - wrong) / adjudicated if adjudicated else None
        halves = (precision or 0) >= BAR_PRECISION, adjudicated >= BAR_ADJUDICATED
        return GatePrecision(withheld, adjudicated, wrong, precision, *halves)

    def expire(self) -> None:
        gone = "reader NOT IN (SELECT key FROM readers)"
        execute = self._database.execute
        execute(f"UPDATE findings SET resolution = 'expired' WHERE {_MAY_CLOSE} AND {gone}")
        execute(
            "DELETE FROM findings WHERE gate IS NOT 'withheld' AND resolution NOT NULL AND detected_at < ?",
            (clock.ago(days=_KEPT_DAYS),),
        )
        execute(
            """DELETE FROM findings WHERE id IN (SELECT id FROM findings WHERE gate = 'withheld'
            ORDER BY resolution IS NULL, detected_at DESC LIMIT -1 OFFSET ?)""",
            (_KEPT_WITHHELD,),
        )

    def _select(self, condition: str, *values: Any) -> list[Finding]:
        rows = self._database.execute(
            f"SELECT body, gate, resolution FROM findings WHERE {condition}", values
        )
        return [msgspec.structs.replace(_decode(body), gate=gate, resolution=end) for body, gate, end in rows]


def _signatures(finding: Finding) -> set[tuple[str, str]]:
    return {(change.symbol, change.new_signature) for change in finding.signature_changes}
