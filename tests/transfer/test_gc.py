"""Clearing out."""

from tests.transfer.knowl_files import export_records, item, sealed

IDS = [f"{number:016x}" for number in range(12)]


def fill(project):
    items = [
        item(IDS[0], "Alpha was replaced", status="superseded", supersededById=IDS[1]),
        item(IDS[1], "Bravo is an old but active fact"),
        item(IDS[2], "Charlie was archived", status="archived"),
        item(IDS[3], "Delta is old working state", category="state"),
        item(IDS[4], "Echo is working state in use", category="state"),
        item(IDS[5], "Foxtrot was turned down", status="rejected"),
        item(IDS[6], "Bravo is an old but active fact"),
        item(IDS[7], "Golf is verified state", category="state", tier="verified"),
        item(
            IDS[8],
            "Hotel was retired lately",
            status="superseded",
            supersededById=IDS[9],
            updatedAt="2999-01-01",
        ),
        item(IDS[9], "India links Hotel to Bravo", status="superseded", supersededById=IDS[1]),
    ]
    (project.path / "k.jsonl").write_bytes(
        sealed([export_records()[0], *({"type": "item", "item": i} for i in items)])
    )
    project.cli("import", "k.jsonl")
    project.call("standing.feedback", itemId=IDS[4], used=True)


def actions(rows):
    return {IDS.index(row["id"]): row["action"] for row in rows}


def test_gc_applies_only_what_it_previewed_and_logs_why(project):
    fill(project)
    assert "knowlctl gc" in project.fails("gc", "--apply")
    assert actions(project.cli("gc")["candidates"]) == {
        0: "delete",
        2: "delete",
        3: "archive",
        6: "supersede",
    }
    assert project.show(IDS[0])["status"] == "superseded"

    assert project.query("Delta is old working state", limit=1)[0]["id"] == IDS[3]
    late = {"type": "item", "item": item(IDS[10], "Juliet came after the preview", status="archived")}
    (project.path / "k.jsonl").write_bytes(sealed([export_records()[0], late]))
    project.cli("import", "k.jsonl")
    done = project.cli("gc", "--apply")
    assert (actions(done["candidates"]), done["spared"]) == (
        {0: "delete", 2: "delete", 6: "supersede"},
        [IDS[3]],
    )
    assert "no atom" in project.fails("show", IDS[0])
    assert project.show(IDS[10])["status"] == "archived"
    reasons = {row["id"]: row["reason"] for row in project.cli("gc", "--log")}
    assert reasons[IDS[0]].startswith(f"superseded by {IDS[1]}")
    assert reasons[IDS[6]] == f"an exact repeat of {IDS[1]}"

    project.cli("snapshot", "restore", done["snapshot"])
    assert project.show(IDS[0])["content"] == "Alpha was replaced"
