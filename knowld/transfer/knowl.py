"""What the TypeScript Knowl wrote, in its store or its export, as our records."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from knowld import clock
from knowld.atoms import MAX_TEXT, STATUS_ACTIONS, Atom, shorten
from knowld.errors import Refused
from knowld.store import typescript
from knowld.store.transfer import GC, Entry, Record, Tombstone
from knowld.store.typescript import Row, Sorter
from knowld.transfer.merge import Progress, Report, counted, unfit

# Each table that holds knowledge, with the column that says what a row belongs to.
_OWNERS = {
    "knowledge_items": "id",
    "knowledge_assertions": "knowledgeItemId",
    "evidence": "id",
    "knowledge_evidence": "knowledgeItemId",
    "skill_steps": "knowledgeItemId",
    "knowledge_access": "knowledgeItemId",
    "knowledge_tombstones": "id",
    "cloud_excluded": "itemId",
    "knowledge_commits": "id",
}
# Each type of line in an export, with its table and the key that holds the row.
_LINES = {
    "item": ("knowledge_items", "item"),
    "assertion": ("knowledge_assertions", "assertion"),
    "evidence": ("evidence", "evidence"),
    "knowledge_evidence": ("knowledge_evidence", "link"),
    "tombstone": ("knowledge_tombstones", "tombstone"),
}
_JSON_COLUMNS = ("alternatives", "tags", "affectedPaths", "conflictScope", "metadata", "changes")
_STATUSES = {action: status for status, action in STATUS_ACTIONS.items()}
_MALFORMED = (ValueError, OverflowError, TypeError, LookupError, AttributeError, RecursionError, Refused)


def from_store(path: Path, report: Report, progress: Progress, *, lenient: bool = False) -> Iterator[Record]:
    """If `lenient`, an item that doesn't fit is listed and left out, and the rest go on."""
    yield from _records(counted(typescript.rows(path, _OWNERS), progress, "Reading", 0), report, lenient)


def from_export(lines: Iterable[Row], report: Report) -> Iterator[Record]:
    return _records(_export_rows(lines), report, lenient=False)


def _export_rows(lines: Iterable[Row]) -> Iterator[tuple[str, Row]]:
    for line in lines:
        try:
            if line["type"] == "skill_package":
                for file in line["files"]:
                    yield (
                        "file",
                        {"id": f".knowl/skills/{line['name']}/{file['path']}", "text": file["content"]},
                    )
            else:
                table, key = _LINES[line["type"]]
                yield table, dict(line[key])
        except (TypeError, ValueError, KeyError):
            raise unfit(line["type"], "it is not a record that Knowl writes") from None


def _records(rows: Iterable[tuple[str, Row]], report: Report, lenient: bool) -> Iterator[Record]:
    with closing(Sorter()) as sorter:
        for table, row in rows:
            if table == "knowledge_commits":
                _sort_commit(sorter, row)
            else:
                sorter.add(str(row.get(_OWNERS.get(table, "id"))), table, row)
        for kind, convert in (("knowledge_items", _entry), ("knowledge_tombstones", _tombstone)):
            for name in sorter.owners(kind):
                try:
                    yield convert(sorter.of(name), sorter)
                except _MALFORMED as error:
                    cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:120]
                    if not lenient:
                        raise unfit(name, cause) from None
                    report.leave_out(name, "", cause)


def _sort_commit(sorter: Sorter, commit: Row) -> None:
    try:
        for change in _plain(commit)["changes"]:
            after = change.get("after") or {}
            known = {key: after[key] for key in ("status", "title", "content", "reasoning") if key in after}
            sorter.add(
                change["itemId"], "change", {**known, "action": change["action"], "at": commit["createdAt"]}
            )
    except _MALFORMED:
        pass  # `_changes` works the times out from the items, as it must for an export


def _plain(row: Row) -> Row:
    """Without its nulls, and with JSON columns read."""
    read = {
        key: msgspec.json.decode(row[key] or "null") for key in _JSON_COLUMNS if isinstance(row.get(key), str)
    }
    return {key: value for key, value in (row | read).items() if value is not None}


def _time(text: str) -> str:
    return clock.parse(text, "a time")


def _entry(rows: dict[str, list[Row]], sorter: Sorter) -> Entry:
    item = _plain(rows["knowledge_items"][-1])
    created = _time(item["createdAt"])
    steps = sorted(rows.get("skill_steps", []), key=lambda step: step["stepOrder"])
    item |= {
        "createdAt": created,
        "updatedAt": _time(item.get("updatedAt", created)),
        "tierSince": _time(item.get("tierSince", created)),
        "validFrom": created,
        "steps": [step["instruction"] for step in steps],
        "local": "cloud_excluded" in rows,
    }
    for name, value in item.get("conflictScope", {}).items():  # Knowl's may be nested, and ours is flat
        if isinstance(value, (list, dict)):
            item["conflictScope"][name] = msgspec.json.encode(value, order="sorted").decode()
    atom = msgspec.convert(item, Atom, strict=False)
    assertions = _assertions(atom, rows)
    uses = [row | {"at": _time(row["retrievedAt"])} for row in rows.get("knowledge_access", [])]
    entry = {
        "atom": item | {"validFrom": assertions[-1]["validFrom"]},
        "assertions": assertions,
        "changes": _changes(atom, assertions, rows.get("change", []), sorter),
        "evidence": list(_evidence(rows.get("knowledge_evidence", []), sorter)),
        "feedback": [
            (use["at"], use.get("used"), use.get("useful"), use.get("causedCorrection"))
            for use in uses
            if use.get("surface") == "feedback"
        ],
        "retrievals": [
            (use["at"], zlib.crc32(str(use.get("queryFingerprint")).encode()), 1)
            for use in uses
            if use.get("surface") != "feedback"
        ],
    }
    return msgspec.convert(entry, Entry, strict=False)


def _assertions(atom: Atom, rows: dict[str, list[Row]]) -> list[Row]:
    """Knowl's hold only the content. Its change log, if we have it, has the title that went with that."""
    today = {key: getattr(atom, key) for key in ("title", "content", "reasoning", "confidence")}
    logged = {change.get("content"): change for change in rows.get("change", [])}
    claims = [
        today | logged.get(row["content"], {}) | _plain(row) | {"validFrom": _time(row["validFrom"])}
        for row in rows.get("knowledge_assertions", [])
    ]
    claims.sort(key=lambda claim: claim["validFrom"])
    if claims and claims[-1]["content"] == atom.content:
        return [*claims[:-1], claims[-1] | today]
    return [*claims, today | {"validFrom": atom.updated_at if claims else atom.created_at}]


def _changes(atom: Atom, assertions: list[Row], logged: list[Row], sorter: Sorter) -> list[Row]:
    steps = [(min(atom.created_at, assertions[0]["validFrom"]), "store", "active")]
    for change in logged or ({"action": "update", "at": claim["validFrom"]} for claim in assertions[1:]):
        if change["action"] not in ("insert", "delete"):
            status = change.get("status") or _STATUSES.get(change["action"], steps[-1][2])
            # An edit is logged a moment after its assertion, and ours give both one time.
            at, last = _time(change["at"]), steps[-1][0]
            edits = [claim["validFrom"] for claim in assertions[1:] if last < claim["validFrom"] <= at]
            steps.append(
                (edits[-1] if edits and status == steps[-1][2] else max(at, last), change["action"], status)
            )
    if steps[-1][2] != atom.status:
        # Knowl leaves a retired item's assertion open, and moves `updatedAt` on housekeeping.
        successors = sorter.of(atom.superseded_by_id or "").get("knowledge_items", [])
        born = _time(successors[0]["createdAt"]) if successors else ""
        at = born if born >= steps[-1][0] else max(atom.updated_at, steps[-1][0])
        steps.append((at, STATUS_ACTIONS[atom.status], atom.status))
    return [
        {"seq": 0, "atomId": atom.id, "at": at, "action": action, "status": status, "actor": ""}
        | {"otherId": atom.superseded_by_id if status == "superseded" else None}
        for at, action, status in steps
    ]


def _evidence(links: list[Row], sorter: Sorter) -> Iterator[Row]:
    for link in links:
        for row in map(_plain, sorter.of(link["evidenceId"]).get("evidence", [])[:1]):
            # A skill package's files are kept as text, since writing them out would plant scripts.
            for file in sorter.of(row["locator"]).get("file", []):
                row.setdefault("excerpt", shorten(file["text"], MAX_TEXT))
            yield row | {"relationship": link["relationship"], "observedAt": _time(row["observedAt"])}


def _tombstone(rows: dict[str, list[Row]], _sorter: Sorter) -> Tombstone:
    row: dict[str, Any] = rows["knowledge_tombstones"][-1]
    reason = f"{GC}purged by Knowl" if row.get("reason") == "purged" else row.get("reason") or "forget"
    return msgspec.convert(row | {"deletedAt": _time(row["deletedAt"]), "reason": reason}, Tombstone)
