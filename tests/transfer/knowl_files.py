"""Files as the TypeScript Knowl writes them."""

import hashlib
import json
import re
import sqlite3
from contextlib import closing

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
OLD, NEW, SKILL, LEAKY, PURGED = (digit * 16 for digit in "12345")


def day(number):
    return f"2026-03-{number:02}T10:00:00.000Z"


def item(item_id, content, created=1, **fields):
    times = {"createdAt": day(created), "updatedAt": day(20), "tierSince": day(created)}
    plain = {"category": "fact", "status": "active", "tags": None, "confidence": 1, "version": 1}
    others = {"tier": "asserted", "provenance": None, "supersededById": None, "affectedPaths": None}
    return {"id": item_id, "title": content[:20], "content": content, **plain, **others, **times, **fields}


ITEMS = [
    item(OLD, "Uploads are capped at 10 MB.", status="superseded", supersededById=NEW),
    item(
        NEW,
        "Uploads are capped at 80 MB ☕\u2028really.",
        5,
        tier="verified",
        provenance="observed",
        tags=["web"],
    ),
    item(SKILL, "How to release.", category="skill", affectedPaths=["release.sh"]),
    item(LEAKY, f"The bot's token is {SECRET}"),
]
ASSERTIONS = [
    {"knowledgeItemId": OLD, "content": ITEMS[0]["content"], "validFrom": day(1), "confidence": 1},
    {"knowledgeItemId": NEW, "content": "Uploads are capped at 50 MB.", "validFrom": day(5), "confidence": 1},
    {"knowledgeItemId": NEW, "content": ITEMS[1]["content"], "validFrom": day(9), "confidence": 1},
]
EVIDENCE = {
    "id": "e1",
    "type": "commit",
    "locator": "abc1234",
    "excerpt": "raise the cap",
    "observedAt": day(5),
}
LINK = {"knowledgeItemId": NEW, "evidenceId": "e1", "relationship": "supports"}
TOMBSTONE = {"id": PURGED, "deletedAt": day(7), "reason": "purged"}


def sealed(records):
    body = "".join(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in records)
    return (
        body + json.dumps({"type": "manifest", "sha256": hashlib.sha256(body.encode()).hexdigest()}) + "\n"
    ).encode()


def export_records(version=3):
    return [
        {"type": "header", "format": "knowl-jsonl", "version": version, "namespace": "project"},
        *({"type": "item", "item": row} for row in ITEMS),
        *({"type": "assertion", "assertion": row} for row in ASSERTIONS),
        {"type": "evidence", "evidence": EVIDENCE},
        {"type": "knowledge_evidence", "link": LINK},
        {"type": "tombstone", "tombstone": TOMBSTONE},
    ]


def write_store(path, items=ITEMS):
    retirement = [{"itemId": OLD, "action": "supersede", "before": ITEMS[0]}]
    use = {"knowledgeItemId": NEW, "retrievedAt": day(10), "surface": "feedback", "useful": 1}
    tables = {
        "knowledge_items": items,
        "knowledge_assertions": ASSERTIONS,
        "evidence": [EVIDENCE],
        "knowledge_evidence": [LINK],
        "knowledge_tombstones": [TOMBSTONE],
        "knowledge_commits": [{"id": "c1", "changes": retirement, "createdAt": day(6)}],
        "knowledge_access": [use],
        "skill_steps": [
            {"knowledgeItemId": SKILL, "stepOrder": order, "instruction": text}
            for order, text in ((2, "tag"), (1, "bump version"))
        ],
        "cloud_excluded": [{"itemId": SKILL}],
    }
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("PRAGMA application_id = 12; PRAGMA journal_mode = wal")
        for table, rows in tables.items():
            keys = list({key: None for row in rows for key in row})
            columns = re.sub("([A-Z])", r"_\1", ",".join(keys)).lower()
            database.execute(f"CREATE TABLE {table} ({columns})")
            for row in rows:
                values = [json.dumps(v) if isinstance(v, list) else v for v in map(row.get, keys)]
                database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(keys))})", values)
    return path
