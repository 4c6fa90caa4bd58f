"""Importing instruction files, rules, memory folders and ADRs."""

import re

import pytest

from tests.transfer.knowl_files import SECRET

GUIDE = """\
# CLAUDE.md

## Database

- Never edit an applied migration in `db/migrations/`.
- The pool holds 20 connections; see `src/pool.py`.
  - It is shared with the workers.

## Commands

Run the tests with:

```sh
# not a heading

pytest -q
```

## Releasing

1. Bump the version.
2. Push a tag.

## 開発

- 本番環境への直接デプロイは禁止です。
"""


def write(project, name, text):
    path = project.path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


def bring(project, name, text=None, **options):
    if text is not None:
        write(project, name, text)
    reply = project.call("transfer.bring_in", paths=[name], **options)
    return {key: value for key, value in reply.items() if value}


def atoms(project, status="active"):
    return [project.show(row["id"]) for row in project.call("recall.newest", status=status)][::-1]


def test_a_file_becomes_self_contained_atoms(project):
    write(project, "db/migrations/1.sql", "")
    bring(project, "CLAUDE.md", GUIDE)
    rule, pool, tests, release, japanese = found = atoms(project)
    assert [atom["category"] for atom in found] == ["constraint", "fact", "skill", "skill", "constraint"]
    assert {atom["source"] for atom in found} == {"CLAUDE.md"}
    assert rule["title"] == "Database: Never edit an applied migration in db/migrations/."
    assert (rule["affectedPaths"], pool["affectedPaths"]) == (["db/migrations"], ["src/pool.py"])
    assert pool["content"].endswith("\n- It is shared with the workers.")
    assert tests["content"] == "Run the tests with:\n\n```sh\n# not a heading\n\npytest -q\n```"
    assert release["steps"] == ["Bump the version.", "Push a tag."]
    assert project.call("context.brief")["items"][1]["text"] == f"Database: {rule['content']}"
    assert project.query("デプロイ")[0]["id"] == japanese["id"]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + GUIDE.replace("\n", "\r\n"),
        "---\ndescription: Rules\nglobs: *.py\ntags:\n  - a\n---\n" + GUIDE,
        re.sub(r"(?m)^## (.*)", r"\1\n---", GUIDE),
        re.sub(r"(?m)^## (.*)", r"## \1 ##", GUIDE),
        re.sub(r"(?m)^## (.*)", r"**\1**", GUIDE),
        re.sub(r"(?m)^## (.*)", r"<h2>\1</h2>", GUIDE),
        re.sub(r"(?m)^- ", "* ", GUIDE).replace("\n", "  \n"),
        re.sub(r"(?m)^- ", "• ", GUIDE),
        GUIDE.replace("## Database\n\n", "<!-- a\n\nnote -->\n<rules>\n## Database\n") + "</rules>",
        GUIDE.replace("an applied", "an\n  applied"),
    ],
    ids=range(10),
)
def test_a_file_saved_another_way_is_no_change(project, saved):
    bring(project, "CLAUDE.md", GUIDE)
    assert bring(project, "CLAUDE.md", saved) == {"unchanged": 5}


def test_a_second_import_adds_and_retires_only_what_changed(project):
    bring(project, "CLAUDE.md", GUIDE)
    rule, pool, tests, release, _ = (atom["id"] for atom in atoms(project))
    project.call("knowledge.forget", id=tests)
    project.call("knowledge.update", id=release, status="archived")
    edited = re.sub("- Never.*", "- Ids are UUIDs.", GUIDE).replace("20 connections", "40 connections")
    counts = {"added": 2, "retired": 2, "unchanged": 2, "tombstoned": 1}
    assert bring(project, "CLAUDE.md", edited, dryRun=True) == counts | {"dryRun": True}
    assert bring(project, "CLAUDE.md") == counts
    assert "40 connections" in project.show(project.show(pool)["supersededById"])["content"]
    assert project.show(rule)["status"] == "archived"
    bring(project, "CLAUDE.md", GUIDE)
    assert [project.show(each)["status"] for each in (rule, pool, release)] == [
        "active",
        "active",
        "archived",
    ]
    assert len(atoms(project)) == 3


def test_a_passage_with_a_secret_is_listed_by_line_and_left_out(project):
    reply = bring(project, "AGENTS.md", f"- Deploys go out daily\n- The token is {SECRET}\n")
    assert (reply["added"], reply["leftOut"][0]["id"]) == (1, "AGENTS.md:2")
    assert SECRET[:10] not in str(reply)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "shift_jis"])
def test_a_file_that_cannot_be_read_names_the_cause_and_stops_its_folder(project, encoding):
    write(project, "notes/a.md", "- Fine")
    write(project, "notes/b.md", GUIDE.encode(encoding))
    assert re.search("b.md is not UTF-8.*save it as UTF-8", project.fails("import", "notes"))
    assert atoms(project) == []


def test_init_names_what_it_could_import_and_one_command_brings_it_all(machine):
    project = machine.project()
    write(project, "CLAUDE.md", "@docs/more.md\n")
    write(project, "docs/more.md", "Lunch is at noon.")
    write(project, "README.md", "Not an instruction.")
    write(project, ".cursor/rules/ts.mdc", "---\ndescription: Types\nglobs: *.ts\n---\n- Export by name")
    memory = machine.home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(project.path)) / "memory"
    write(project, memory / "MEMORY.md", "- [Mocks](mocks.md) — none\n")
    note = "Test on a real database.\n\n**Why:** mocks hid a bug."
    write(
        project, memory / "mocks.md", f"---\nname: mocks\ndescription: No mocks\ntype: feedback\n---\n{note}"
    )
    (project.path / "AGENTS.md").symlink_to(memory / "mocks.md")
    assert project.cli("init")["importable"] == ["CLAUDE.md", ".cursor/rules", str(memory)]
    project.cli("import", ".")
    assert [(a["category"], a["title"], a["content"], "local" in a) for a in atoms(project)] == [
        ("constraint", "Types: Export by name", "Export by name\n\nApplies to: *.ts", False),
        ("constraint", "No mocks", note, True),
        ("fact", "Lunch is at noon.", "Lunch is at noon.", False),
    ]
    (project.path / ".cursor/rules/ts.mdc").unlink()
    assert bring(project, ".")["retired"] == 1


def adr(title, status, decision):
    head = f"# {title}\n\nDate: 2025-02-03\n\n## Status\n\n{status}"
    return f"{head}\n\n## Context\n\nWhy.\n\n## Decision\n\n{decision}\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Superseded by [2. Reject Mongo](0002-postgres.md)", "Accepted"),
        ("**Superseded by** ADR-002", "Accepted"),
        ("Superceded by:\n- [ADR 2](./0002-postgres.md#decision)", "Accepted"),
        ("Accepted", "Accepted\n\nSupersedes [1. Deprecated Mongo](0001-mongo.md)"),
    ],
)
def test_superseded_by_becomes_supersession(project, old, new):
    write(project, "doc/adr/README.md", "An index.")
    write(project, "doc/adr/0001-mongo.md", adr("1. Use Mongo", "Accepted", "Orders live in Mongo."))
    assert bring(project, "doc/adr") == {"added": 1}
    write(project, "doc/adr/0001-mongo.md", adr("1. Use Mongo", old, "Orders live in Mongo."))
    write(project, "doc/adr/0002-postgres.md", adr("2. Use Postgres", new, "Orders live in Postgres."))
    assert bring(project, "doc/adr") == {"added": 1, "retired": 1}
    (current,), (retired,) = atoms(project), atoms(project, "superseded")
    assert (current["title"], current["category"], current["date"]) == (
        "Use Postgres",
        "decision",
        "2025-02-03",
    )
    assert (current["content"], current["reasoning"]) == ("Orders live in Postgres.", "Why.")
    assert retired["supersededById"] == current["id"]
    assert bring(project, "doc/adr") == {"unchanged": 2}
    assert bring(project, "doc/adr/0001-mongo.md") == {"unchanged": 1}


@pytest.mark.parametrize(
    "status",
    [
        "**Status:** Superseded by ADR-0002",
        "## Status: Superseded by ADR 2",
        "> Superseded by [the next](0002-new.md)",
        "| | |\n|-|-|\n| Status | Superseded |\n| Superseded by | 0002 |",
    ],
)
def test_a_status_is_found_wherever_the_record_keeps_it(project, status):
    write(project, "adr/0001-old.md", f"# Old\n\n{status}\n\n## Decision\n\nThis.")
    write(project, "adr/0002-new.md", adr("New", "Accepted", "That."))
    bring(project, "adr")
    assert atoms(project, "superseded")[0]["supersededById"] == atoms(project)[0]["id"]


def test_other_forms_of_record_keep_their_status(project):
    madr = (
        "# Queue\n\n## Considered Options\n\n* Kafka\n* SQS\n\n## Decision Outcome\n\nChosen option: SQS.\n"
    )
    write(project, "decisions/0001-queue.md", f"---\nstatus: rejected\n---\n{madr}")
    write(project, "decisions/0002-bus.md", madr.replace("Queue\n", "Bus\n\n* Status: deprecated\n"))
    write(project, "decisions/0003-part.md", adr("Part", "Accepted. Partially superseded by ADR 4", "Half."))
    write(project, "decisions/0004-idea.md", adr("Idea", "Proposed\n\nSuperseded by: n/a", "Rust."))
    bring(project, "decisions")
    found = {atom["title"]: atom for atom in atoms(project, None)}
    statuses = {"Queue": "rejected", "Bus": "deprecated", "Part": "active", "Idea": "active"}
    assert {title: atom["status"] for title, atom in found.items()} == statuses
    assert (found["Bus"]["content"], found["Bus"]["alternatives"]) == (
        "Chosen option: SQS.",
        ["Kafka", "SQS"],
    )
    assert found["Idea"]["content"].startswith("Proposed")
    assert bring(project, "decisions/0003-part.md", adr("Part", "Accepted", "Whole.")) == {"updated": 1}


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("CLAUDE.md", "## ❌ Don't\n- Mock the database\n", ["❌ Don't:\nMock the database"]),
        ("CLAUDE.md", "## Forbidden commands\n- `rm -rf`\n", ["Forbidden commands:\n`rm -rf`"]),
        ("CLAUDE.md", "## Запрещено\n- Коммитить в main\n", ["Запрещено:\nКоммитить в main"]),
        ("CLAUDE.md", "**Avoid:**\n\n- moment\n\nDates are UTC.\n", ["Avoid:\nmoment", "Dates are UTC."]),
        ("CLAUDE.md", "# Rules\n## Always use pnpm\n## Testing\n", ["Always use pnpm"]),
        ("adr/0001-a.md", "# A\n\nStatus: Not accepted\n\n## Decision\n\nOracle.", []),
        (
            "adr/0001-a.md",
            "# A\n\nStatus: Not yet accepted\n\n## Decision\n\nOracle.",
            ["Proposed, and not yet accepted.\n\nOracle."],
        ),
        ("CLAUDE.md", "**Never force push**\n\nPort 80.\n", ["**Never force push**", "Port 80."]),
        ("CLAUDE.md", "1. Get\n```\nnpm i\n```\n2. Run\n", ["1. Get\n\n```\nnpm i\n```\n\n2. Run"]),
        ("CLAUDE.md", "Test with:\n\n    make test\n", ["Test with:\n\n    make test"]),
        (
            "CLAUDE.md",
            "<details>\n<summary>Deploys</summary>\n\nBy Argo.\n</details>\n",
            ["Deploys:\n\nBy Argo."],
        ),
        ("CLAUDE.md", "@~/.claude/mine.md\n", []),
        ("web/AGENTS.md", "Use vitest.\n", ["Use vitest.\n\nApplies to: web/"]),
        ("a.instructions.md", '---\napplyTo: "*.ts"\n---\nBe strict.\n', ["Be strict.\n\nApplies to: *.ts"]),
    ],
)
def test_a_passage_read_alone_means_what_it_meant_in_its_file(project, name, text, expected):
    bring(project, name, text)
    assert sorted(row["content"] for row in project.call("recall.newest")) == expected


def test_an_instruction_that_contradicts_a_stored_atom_is_contested(project):
    project.store("The API port is 9090.", provenance="user_stated")
    write(project, "CLAUDE.md", "## Server\n\n- The API port is 8080.\n- The API is written in Go.\n")
    assert (
        bring(project, "CLAUDE.md", dryRun=True)["disputed"] == bring(project, "CLAUDE.md")["disputed"] == 1
    )
    contested = [row["content"] for row in project.query("API port") if row.get("contested")]
    assert contested == ["The API port is 9090.", "The API port is 8080."]


def test_adr_statuses_and_links_as_people_write_them(project):
    records = {
        "01-a": ("Status: Accepted (replaces the deprecated cron job)", "active"),
        "02-a": ("Status: Accepted. Options B and C were rejected.", "active"),
        "03-a": ("Status: Accepted, later deprecated", "deprecated"),
        "04-a": ("## Status\n- [x] Accepted\n- [ ] Superseded", "active"),
        "05-a": ("| Status | Date |\n|--|--|\n| Rejected | 2021-01-01 |", "rejected"),
        "06-a": ("Status: ~~Accepted~~ Superseded by [the new one](new/20-b.md)", "superseded"),
        "07-a": ("> **Note:** This ADR has been superseded by [20](new/20-b.md).", "superseded"),
        "new/18-b": ("Status: Accepted", "superseded"),
        "new/19-b": ("Status: Accepted", "superseded"),
        "new/20-b": ("Status: Accepted\n\nSupersedes ADR-18 and ADR-19", "active"),
        "21-add-email-template": ("Status: Accepted", "active"),
    }
    for name, (standing, _) in records.items():
        write(
            project, f"adr/{name}.md", f"# Choice\n\n{standing}\n\n## 1. Context\nx\n## 2. Decision\n{name}\n"
        )
    write(project, "adr/22-other.rst", "Other\n=====\n")
    assert [item["id"] for item in bring(project, "adr")["leftOut"]] == ["adr/22-other.rst"]
    statuses = {status for _, status in records.values()}
    rows = [
        project.show(row["id"]) for status in statuses for row in project.call("recall.newest", status=status)
    ]
    assert {row["content"]: row["status"] for row in rows} == {
        name: each[1] for name, each in records.items()
    }
    successors = {
        project.show(row["supersededById"])["content"] for row in rows if row["status"] == "superseded"
    }
    assert successors == {"new/20-b"}


def test_private_text_does_not_become_shareable_by_a_detour(project):
    project.store("Only for me", local=True)
    write(project, "notes/mine.md", "My sandbox is number 7.\n")
    project.cli("export", "notes/memory.md")
    assert bring(project, "notes/memory.md").keys() == {"leftOut", "leftOutCount"}
    bring(project, "CLAUDE.local.md", "@notes/mine.md\n")
    assert [atom["local"] for atom in atoms(project)] == [True, True]
    project.store("I like tea", namespace="global")
    project.cli("export", "mine.jsonl", "--namespace", "global")
    assert "--namespace" in project.fails("import", "mine.jsonl")


def test_a_project_stands_for_the_instructions_of_its_own_subfolders_too(project):
    write(project, ".gitignore", "build/\n")
    for folder in ("packages/api", "build", "vendor/lib", "tool"):
        write(project, f"{folder}/AGENTS.md", f"Said in {folder}.\n")
    (project / "tool").cli("init")
    assert bring(project, ".") == {"added": 1}
    assert [atom["content"] for atom in atoms(project)] == [
        "Said in packages/api.\n\nApplies to: packages/api/"
    ]


def test_an_import_retires_only_what_its_own_checkout_imported(project):
    old, new = "The request timeout is 30 seconds.\n", "The request timeout is 60 seconds.\n"
    write(project, "CLAUDE.md", old)
    project.git("add", "CLAUDE.md")
    project.git("commit", "-m", "Add rules")
    behind = project.machine.folder()
    project.git("worktree", "add", behind.path)
    write(project, "CLAUDE.local.md", "My sandbox is number 7.\n")
    bring(project, ".")
    assert bring(project, "CLAUDE.md", new) == {"added": 1, "retired": 1}
    assert bring(behind, ".") == {"keptOurs": 1}
    assert bring(behind, ".") == {"unchanged": 1}
    assert [atom["content"] for atom in atoms(project)] == ["My sandbox is number 7.", new.strip()]
    assert bring(behind, "CLAUDE.md", new.replace("60", "90")) == {"added": 1, "disputed": 1}


def test_a_projects_deleted_files_and_memories_are_retired(project):
    folder = re.sub(r"[^a-zA-Z0-9]", "-", str(project.path))
    files = [project.path / "CLAUDE.md", project.machine.home / ".claude/projects" / folder / "memory/a.md"]
    for file in files:
        write(project, file, f"Said by {file.name}\n")
    assert bring(project, ".") == {"added": 2}
    for file in files:
        file.unlink()
    assert bring(project, ".") == {"retired": 2}
