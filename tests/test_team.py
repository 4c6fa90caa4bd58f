"""Team memory, against real bare repositories."""

import http.server
import json
import os
import pty
import random
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import apsw
import pytest

from knowld.recall.library import Library
from knowld.recall.scope import Scope
from knowld.team import connection, incoming
from knowld.team.remote import Remote, without_credentials
from tests.harness import BIN, Folder, ToolError
from tests.session import started

REF = "refs/knowl/project"
TOKEN = "ghp_" + "r7Kq2VxN9mLp4ZtY8cWb3HsD6fGj1AeU5oRi"


class Member(Folder):
    """`push` and `pull` take knowlctl's steps without its process, which keeps long scenarios quick."""

    def remote(self):
        target = self.call("cloud.target")
        return Remote(target["url"], self.path, target["ref"], Path(target["mirror"]))

    def listed(self):
        return {row["id"]: row["digest"] for row in self.call("cloud.status", digests=True)["queue"]}

    def publish(self, operation, **arguments):
        remote, by = self.remote(), {"name": self.name, "email": ""}
        with remote.turn():
            prepared = remote.publish(lambda: self.call(f"cloud.{operation}", by=by, **arguments))
            assert not prepared["refusal"]
            self.call("cloud.merge")
        return prepared["ids"]

    def push(self):
        return self.publish("prepare_push", approved=self.listed(), shown=False)

    def pull(self):
        remote = self.remote()
        with remote.turn():
            remote.fetch()
            return self.call("cloud.merge")

    def update(self, atom_id, **fields):
        self.call("knowledge.update", id=atom_id, **fields)

    def rows(self, status="active"):
        return {row["id"]: row for row in self.call("recall.newest", status=status, limit=1000)}

    def contents(self):
        return sorted(row["content"] for row in self.rows().values())

    def contested(self, question):
        return {row["content"] for row in self.query(question) if row.get("contested")}


@pytest.fixture(autouse=True)
def scratch_git_settings(shared_machine, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(shared_machine.env))


@pytest.fixture
def hub(shared_machine):
    hub = shared_machine.folder()
    hub.git("init", "-q", "--bare")
    return hub


@pytest.fixture
def join(shared_machine, hub):
    def make(name, connect=True):
        member = Member(shared_machine, shared_machine.project().path)
        member.name = name
        member.git("config", "user.name", name)
        if connect:
            member.call("cloud.connect", url=str(hub.path))
        return member

    return make


@pytest.fixture
def ann(join):
    return join("Ann")


@pytest.fixture
def bob(join):
    return join("Bob")


def shared(content, owner, *others):
    atom_id = owner.store(content)
    owner.push()
    for other in others:
        other.pull()
    return atom_id


def tamper(hub, files):
    """Commit to the memory's ref with plain git. None removes a file."""
    clone = hub.machine.folder()
    clone.git("init", "-q")
    clone.git("fetch", "-q", hub.path, REF)
    clone.git("checkout", "-q", "FETCH_HEAD")
    for name, content in files.items():
        path = clone.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if content is None else path.write_text(content)
    clone.git("add", "-A")
    clone.git("commit", "-qm", "by hand")
    clone.git("push", "-q", hub.path, f"HEAD:{REF}")


def file_of(atom_id):
    return f"atoms/{atom_id[:2]}/{atom_id}.json"


def record(atom_id, content, **fields):
    times = dict.fromkeys(("createdAt", "validFrom"), "2026-01-01T00:00:00Z")
    claim = {"category": "fact", "title": "A note", "content": content, "author": "Eve"}
    return json.dumps({"id": atom_id, **claim, **times, **fields})


def traces(member, word):
    mirror = Folder(member.machine, member.call("cloud.target")["mirror"])
    files = [*(member.path / ".knowl").iterdir(), *member.machine.knowl_home.glob("snapshots/*/*.db")]
    found = [path for path in files if word.encode() in path.read_bytes()]
    listing = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return found + [mirror.path] * (word.encode() in subprocess.check_output(listing, cwd=mirror.path))


def hook(hub, name, script):
    path = hub.path / "hooks" / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_a_teammate_gets_what_was_written_after_connecting_with_its_author(join, bob, hub):
    ann = join("Ann", connect=False)
    old = ann.store("The old wiki is read-only")
    ann.cli("cloud", "connect", os.path.relpath(hub.path, ann.path))
    assert ann.cli("cloud", "push", "--yes")["pushed"] == []
    new = ann.store("Invoices are sent by the billing worker", affectedPaths=["billing.py"])
    ann.store("My laptop needs the VPN", local=True)
    ann.store("Trying the flaky test again", namespace="session")
    assert [row["id"] for row in ann.cli("cloud", "status")["queue"]] == [new]
    assert "--yes" in ann.fails("cloud", "push")
    assert hub.git("for-each-ref") == ""

    printed = ann.run("cloud", "push", "--yes").stdout
    assert str(hub.path) in printed and "billing worker" in printed
    assert bob.cli("cloud", "pull")["added"] == 1
    assert '+  "content": "Invoices are sent by the billing worker",' in hub.git("log", "-p", REF)
    assert hub.git("show", f"{REF}:FORMAT") == "knowld team memory 1"
    assert ann.cli("cloud", "stage", "--all")["staged"] == [old]

    shutil.rmtree(hub.path)
    [row] = bob.query("who sends invoices")
    assert (row["id"], row["author"]) == (new, "Ann")
    assert bob.cli("cloud", "status")["staged"] == 0


def test_the_projects_own_origin_serves_and_its_repository_is_untouched(join, hub):
    ann = join("Ann", connect=False)
    ann.git("remote", "add", "origin", hub.path)
    ann.git("commit", "-q", "--allow-empty", "-m", "first")
    ann.git("push", "-q", "origin", "main")
    (ann.path / "staged.txt").write_text("work")
    ann.git("add", "staged.txt")
    repository = ann.path / ".git"

    def state():
        return {path: path.read_bytes() for path in repository.rglob("*") if path.is_file()}

    before = state()
    names = {"GIT_DIR": "", "GIT_INDEX_FILE": "index", "GIT_OBJECT_DIRECTORY": "objects"}
    as_in_a_git_hook = {name: str(repository / path) for name, path in names.items()}
    ann.cli("cloud", "connect", "origin", env=as_in_a_git_hook)
    atom_id = ann.store("Releases are cut on Tuesdays")
    for command in (["push", "--yes"], ["pull"], ["retract", atom_id, "--reason", "wrong"]):
        ann.cli("cloud", *command, env=as_in_a_git_hook)
    assert state() == before
    assert hub.git("for-each-ref", "--format=%(refname)").split() == ["refs/heads/main", REF]
    assert hub.git("rev-parse", "main") == ann.git("rev-parse", "main")


def test_git_runs_with_the_callers_environment_and_the_projects_own_ssh_settings(join, hub, tmp_path):
    ann, ssh = join("Ann", connect=False), tmp_path / "ssh"
    ssh.write_text(
        '#!/bin/sh\n[ "$KEY" ] || { echo Permission denied >&2; exit 255; }\nfor last; do :; done\n'
    )
    ssh.write_text(ssh.read_text() + 'exec sh -c "$last"\n')
    ssh.chmod(0o755)
    ann.git("config", "core.sshCommand", ssh)
    ann.cli("cloud", "connect", f"git@example.test:{hub.path}", env={"KEY": "1"})
    atom_id = ann.store("Releases are cut on Tuesdays")
    assert "credentials" in ann.fails("cloud", "push", "--yes")
    assert ann.cli("cloud", "push", "--yes", env={"KEY": "1"})["pushed"] == [atom_id]


def test_an_agent_can_inspect_stage_and_unstage_but_not_push(ann):
    agent, atom_id = ann.mcp(), ann.store("Releases are cut on Tuesdays")
    [tool] = [tool for tool in agent.request("tools/list")["result"]["tools"] if "cloud" in tool["name"]]
    assert len(json.dumps(tool, separators=(",", ":"))) <= 500
    agent.call("knowl_cloud", action="unstage", ids=[atom_id[:6]])
    assert agent.call("knowl_cloud")["staged"] == 0
    agent.call("knowl_cloud", action="stage", ids=[atom_id])
    assert agent.call("knowl_cloud")["queue"][0]["id"] == atom_id
    with pytest.raises(ToolError, match="action must be one of"):
        agent.call("knowl_cloud", action="push")


def test_unstaging_lasts_until_the_next_change_or_forever(ann):
    once, never = ann.store("Releases are cut on Tuesdays"), ann.store("The parser is hand-written")
    ann.cli("cloud", "unstage", once)
    ann.cli("cloud", "unstage", never, "--forever")
    assert not ann.listed()
    for atom_id in (once, never):
        ann.update(atom_id, reasoning="It was agreed")
    assert list(ann.listed()) == [once]
    assert never not in ann.cli("cloud", "stage", "--all")["staged"]
    assert "never" in ann.fails("cloud", "stage", never)


def test_what_replaces_a_local_atom_is_local_too(ann):
    ann.store("The sandbox timeout is 5 s.", local=True)
    second = ann.store("The sandbox timeout is 9 s.")
    assert "never shared" in ann.notices[0]
    assert ann.show(ann.store("Sandboxes wait for ever.", supersedes=second))["local"]
    assert ann.listed() == {}


def test_a_pulled_instruction_outlasts_an_import_of_other_or_older_files(ann, bob):
    for member, seconds in ((ann, 30), (bob, 30), (ann, 60)):
        (member.path / "CLAUDE.md").write_text(f"The request timeout is {seconds} seconds.")
        member.call("transfer.bring_in", paths=["."])
        member.push()
    (ann.path / "AGENTS.md").write_text("Lunch is at noon.")
    ann.call("transfer.bring_in", paths=["."])
    ann.push()
    bob.pull()
    bob.call("transfer.bring_in", paths=["."])
    assert bob.contents() == ["Lunch is at noon.", "The request timeout is 60 seconds."]
    assert bob.listed() == {}


def test_restoring_a_deleted_store_restores_the_choice_not_to_stage(ann):
    ann.cli("config", "set", "cloud.autoStage", "false")
    ann.store("Kept")
    ann.git("clean", "-xdf")
    ann.cli("snapshot", "restore", "--yes")
    ann.store("A private musing")
    assert (ann.contents(), ann.listed()) == (["A private musing", "Kept"], {})


def test_writes_made_while_auto_staging_was_off_stay_unstaged(ann):
    before = ann.store("Releases are cut on Tuesdays")
    ann.cli("config", "set", "cloud.autoStage", "false")
    ann.store("The parser is hand-written")
    ann.cli("config", "set", "cloud.autoStage", "true")
    after = ann.store("Logs go to stdout")
    assert list(ann.listed()) == [before, after]


def test_retiring_a_private_atom_or_earning_standing_publishes_nothing(join, hub):
    ann = join("Ann", connect=False)
    old, liked = ann.store("The cache is Memcached"), ann.store("Logs go to stdout")
    ann.call("cloud.connect", url=str(hub.path))
    new = ann.store("Sessions live in Redis", supersedes=old)
    ann.mcp().call("knowl_feedback", itemId=liked, causedCorrection=True)
    ann.cli("reviewed", liked)
    assert ann.push() == [new]


def test_one_persons_gc_retires_nothing_for_the_team(ann):
    atom_id = ann.store("The migration is half done", category="state")
    ann.push()
    ann.call("gc.preview", olderThanDays=0)
    ann.call("gc.apply")
    assert ann.show(atom_id)["status"] == "archived" and not ann.listed()


@pytest.mark.parametrize("meanwhile", ["nothing", "change", "addition"])
def test_at_the_prompt_only_the_list_that_was_shown_is_sent(ann, hub, meanwhile):
    atom_id = ann.store("Releases are cut on Tuesdays")
    ours, theirs = pty.openpty()
    options = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "cwd": ann.path, "env": ann.machine.env}
    with subprocess.Popen([BIN / "knowlctl", "cloud", "push"], **options) as process:
        os.close(theirs)
        screen = b""
        while b"[y/N]" not in screen:
            screen += os.read(ours, 4096)
        if meanwhile == "change":
            ann.update(atom_id, content="Releases are cut on Fridays")
        elif meanwhile == "addition":
            ann.store("Logs go to stdout")
        os.write(ours, b"y\n")
    os.close(ours)
    assert os.fsencode(hub.path) in screen and b"Tuesdays" in screen
    assert (process.returncode == 0) == bool(hub.git("for-each-ref")) == (meanwhile == "nothing")


def test_without_a_prompt_a_growing_queue_drains_and_a_change_still_refuses(ann):
    first, approved = ann.store("Releases are cut on Tuesdays"), ann.listed()
    second = ann.store("Logs go to stdout")
    assert ann.publish("prepare_push", approved=approved, shown=False) == [first]
    approved = ann.listed()
    ann.update(second, content="Logs go to the journal")
    prepared = ann.call("cloud.prepare_push", approved=approved, shown=False, by={"name": "Ann", "email": ""})
    assert f"{second} changed" in prepared["refusal"] and not prepared["commit"]


def test_what_cannot_be_sent_is_named_and_the_rest_goes(ann, bob):
    replaced = shared("The cache is Memcached", ann)
    gone, sent = ann.store("The parser is hand-written"), ann.store("Logs go to stdout")
    long = ann.store("Builds run nightly", title="word " * 120)
    ann.store("Sessions live in my own Redis", supersedes=replaced, local=True)
    ann.call("knowledge.forget", id=gone)
    assert ann.cli("cloud", "push", "--yes")["pushed"] == [sent]
    for atom_id in (gone, long, replaced):
        assert f"knowlctl cloud unstage {atom_id}" in "\n".join(ann.notices)
    ann.cli("cloud", "unstage", gone, long, replaced)
    assert ann.cli("cloud", "push", "--yes") and not ann.notices
    bob.pull()
    assert bob.contents() == ["Logs go to stdout", "The cache is Memcached"]


def test_a_secret_that_got_into_the_store_is_stopped_on_the_way_out(ann):
    atom_id = ann.store("The deploy key is PLACE")
    database = apsw.Connection(str(ann.path / ".knowl" / "knowl.db"))
    database.execute("UPDATE atoms SET body = replace(body, 'PLACE', ?)", (TOKEN,))
    database.close()
    reply = ann.cli("cloud", "push", "--yes")
    assert reply["pushed"] == [] and "secret" in reply["held"][atom_id]
    assert TOKEN not in str(ann.notices)


def test_supersession_and_edits_travel_in_both_directions(ann, bob):
    first = shared("The cache is Memcached", ann, bob)
    second = bob.store("Sessions live in Redis", supersedes=first)
    bob.push()
    ann.pull()
    assert ann.show(first)["supersededById"] == second and ann.show(second)["author"] == "Bob"
    ann.update(second, content="Sessions live in Valkey")
    ann.push()
    bob.pull()
    assert bob.contents() == ["Sessions live in Valkey"]
    assert bob.show(second)["author"] == "Ann" and "author" not in ann.show(second)
    assert not ann.listed() and not bob.listed()


@pytest.mark.parametrize("ways", ["edit edit", "edit replace", "replace edit", "replace replace"])
def test_two_people_who_change_one_atom_both_keep_both_versions_as_a_dispute(ann, bob, ways):
    atom_id = shared("The cache is Memcached", ann, bob)
    versions = ["The cache is Redis", "We cache nothing at all"]
    for member, way, content in zip((ann, bob), ways.split(), versions, strict=True):
        member.update(atom_id, content=content) if way == "edit" else member.store(
            content, supersedes=atom_id
        )
    ann.push()
    bob.cli("cloud", "push", "--yes")
    ann.pull()
    for member in (ann, bob):
        assert member.contents() == versions
        assert member.contested("cache") == set(versions)
        assert all(version in member.run("conflicts").stdout for version in versions)


def test_changes_to_different_parts_of_an_atom_merge(ann, bob):
    atom_id = shared("The cache is Memcached", ann, bob)
    ann.update(atom_id, content="The cache is Redis")
    bob.update(atom_id, tags=["infra"])
    for step in (ann.push, bob.push, ann.pull):
        step()
    for member in (ann, bob):
        assert member.contents() == ["The cache is Redis"] and member.show(atom_id)["tags"] == ["infra"]


def test_an_atom_reworded_and_then_replaced_by_one_person_is_no_conflict(ann, bob):
    atom_id = shared("The cache is Memcached", ann, bob)
    ann.update(atom_id, content="The cache is Redis")
    ann.store("Sessions live in Valkey", supersedes=atom_id)
    ann.push()
    bob.pull()
    assert bob.contents() == ["Sessions live in Valkey"]


def test_two_atoms_retired_in_each_others_favour_both_come_back(ann, bob):
    one, other = shared("Logs go to stdout", ann, bob), shared("The parser is hand-written", ann, bob)
    ann.update(one, supersedeId=other)
    bob.update(other, supersedeId=one)
    for step in (ann.push, bob.push, bob.push, ann.pull):
        step()
    assert set(ann.rows()) == set(bob.rows()) == {one, other}


def test_pushes_at_the_same_moment_all_arrive(join, hub):
    members = [join(name) for name in ("Ann", "Bob", "Cy")]
    atom_id = shared("The cache is Memcached", *members)
    for member in members:
        member.update(atom_id, content=f"{member.name} picks the cache")
    hook(hub, "pre-receive", "sleep 0.3")  # so that they overlap
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda member: member.cli("cloud", "push", "--yes"), members))
    for member in members:
        member.pull()
        assert member.contested("who picks the cache") == {f"{one.name} picks the cache" for one in members}


def test_a_teammates_atom_never_retires_or_outranks_a_private_one(ann, bob):
    exclusive = {"conflictKey": "region", "conflictExclusive": True}
    timeout = bob.store("The request timeout is 30 seconds", local=True)
    region = bob.store("We deploy to Frankfurt", local=True, **exclusive)
    ann.store("The request timeout is now 60 seconds")
    ann.store("Production runs in Ohio", **exclusive)
    ann.push()
    assert len(bob.cli("cloud", "pull")["disputes"]) == 2
    bob.cli("conflicts")
    assert {timeout, region} <= set(bob.rows())
    best = bob.query("request timeout")[0]
    assert best["id"] == timeout and best["contested"]
    assert not bob.listed()


def test_files_that_name_a_private_id_cannot_retire_or_destroy_it(ann, bob, hub):
    successor = shared("Logs go to stdout", ann)
    texts = ["My laptop needs the VPN", "The parser is hand-written"]
    one, other = (bob.store(text, local=True) for text in texts)
    retraction = json.dumps({"id": other, "reason": "r", "by": "Eve", "at": "2026"})
    retired = record(one, texts[0], title=texts[0], status="superseded", supersededById=successor)
    tamper(hub, {file_of(one): retired, file_of(other).replace("atoms", "retracted"): retraction})
    assert len(bob.pull()["notes"]) == 2
    assert set(texts) <= set(bob.contents()) and not bob.listed()


def test_the_next_card_says_what_arrived_once(ann, bob):
    def card(event, **payload):
        return bob.hook("claude", event, {"session_id": bob.path.name, "hook_event_name": event, **payload})

    card("SessionStart", source="startup")
    shared("Invoices are sent by the billing worker", ann, bob)
    told = card("UserPromptSubmit", prompt="rename a variable").stdout
    assert "1 atom" in told and "by Ann" in told and "billing worker" in told
    assert "team" not in card("UserPromptSubmit", prompt="and another one").stdout


def test_a_restore_stages_nothing_that_was_held_back_since_and_a_pull_catches_up(ann, bob):
    held = ann.store("Second thoughts")
    taken = ann.call("snapshots.create")
    ann.cli("cloud", "unstage", held)
    shared("Logs go to stdout", bob, ann)
    ann.call("snapshots.restore", id=taken["id"])
    assert ann.listed() == {}
    ann.pull()
    assert ann.contents() == ["Logs go to stdout", "Second thoughts"]


def test_a_retraction_destroys_the_text_everywhere_and_a_stale_replica_cannot_undo_it(ann, bob, join, hub):
    shared("Logs go to stdout", ann)
    atom_id = shared("The customer Zanzibarco is leaving", ann)
    ann.update(atom_id, reasoning="Zanzibarco told us")
    ann.push()
    bob.pull()
    bob.cli("snapshot", "create")
    assert traces(bob, "Zanzibarco")
    assert "secret" in ann.fails("cloud", "retract", atom_id, "--reason", TOKEN)
    ann.cli("cloud", "retract", atom_id[:8], "--reason", "names a customer")
    bob.update(atom_id, content="The customer Zanzibarco is staying")
    kept = bob.store("The parser is hand-written")
    assert bob.cli("cloud", "push", "--yes")["pushed"] == [kept]
    log = hub.git("log", "-p", REF)
    assert "Zanzibarco" not in log and "names a customer" in log and log.count("Share 1 atom") == 4
    assert not traces(ann, "Zanzibarco") and not traces(bob, "Zanzibarco")

    tamper(hub, {file_of(atom_id): record(atom_id, "The customer Zanzibarco is back")})
    for member in (ann, join("Cy")):
        assert "retracted" in member.pull()["skipped"][file_of(atom_id)]
        assert member.contents() == ["Logs go to stdout", "The parser is hand-written"]
    ann.cli("cloud", "retract", atom_id, "--reason", "again")
    assert "Zanzibarco" not in hub.git("log", "-p", REF)


def test_a_pulled_atom_stays_forgotten_and_can_still_be_retracted(ann, bob):
    atom_id = shared("Logs go to stdout", ann, bob)
    bob.call("knowledge.forget", id=atom_id)
    ann.update(atom_id, content="Logs go to the journal")
    ann.push()
    bob.pull()
    assert bob.contents() == []
    bob.cli("cloud", "retract", atom_id, "--reason", "wrong")
    assert ann.pull()["retracted"] == [atom_id]
    assert "knowlctl forget" in ann.fails("cloud", "retract", ann.store("Not pushed yet"), "--reason", "no")


def test_malformed_files_are_skipped_and_named_and_a_newer_format_stops_everything(ann, bob, hub):
    shared("Logs go to stdout", ann)
    ids = [f"{number:016x}" for number in range(9)]
    bad = [
        "{not json",
        "[" * 100_000,
        record(ids[2], "x", category=TOKEN),
        record(ids[3], f"The key is {TOKEN}"),
        record(ids[0], "It claims another id"),
        record(ids[5], "It points outside", affectedPaths=["../../etc/passwd"]),
        record(ids[6], "Bad time", validFrom="soon"),
        record(ids[7], "Huge", padding=" " * (3 << 20)),
    ]
    files = dict(zip(map(file_of, ids), bad, strict=False)) | {"notes.txt": "hello"}
    tamper(hub, files | {file_of(ids[8]): record(ids[8], "Written by hand", tier="verified")})
    reply = bob.cli("cloud", "pull")
    assert reply["skipped"].keys() == files.keys() and TOKEN not in str(reply)
    assert bob.contents() == ["Logs go to stdout", "Written by hand"]
    assert bob.show(ids[8])["tier"] == "asserted"

    tamper(hub, {"FORMAT": "knowld team memory 2\n"})
    bob.store("The parser is hand-written")
    assert "upgrade" in bob.fails("cloud", "pull") and "upgrade" in bob.fails("cloud", "push", "--yes")


def test_a_remote_that_lost_its_ref_costs_nobody_an_atom(ann, hub):
    atom_id = shared("Logs go to stdout", ann)
    hub.git("update-ref", "-d", REF)
    assert "stage --all" in ann.pull()["notes"][0]
    ann.call("cloud.stage", everything=True)
    assert ann.push() == [atom_id]


def test_failed_and_interrupted_pushes_leave_the_queue_intact(ann, bob, hub):
    atom_id = ann.store("Logs go to stdout")
    away = hub.path.rename(f"{hub.path}-away")
    assert "queue is intact" in ann.fails("cloud", "push", "--yes")
    away.rename(hub.path)
    declining = hook(hub, "pre-receive", "echo not allowed; exit 1")
    assert "not allowed" in ann.fails("cloud", "push", "--yes")
    assert Path(ann.call("cloud.target")["mirror"]) not in traces(ann, "Logs go")
    declining.unlink()

    # The remote takes it, and we never hear so.
    by = {"name": "Ann", "email": ""}
    ann.remote().publish(lambda: ann.call("cloud.prepare_push", approved=ann.listed(), shown=False, by=by))
    assert list(ann.listed()) == [atom_id]
    ann.update(atom_id, content="Logs go to the journal")
    shutil.rmtree(ann.call("cloud.target")["mirror"])
    assert ann.cli("cloud", "push", "--yes")["pushed"] == [atom_id]
    bob.pull()
    assert ann.contents() == bob.contents() == ["Logs go to the journal"]


def test_a_rejected_login_is_explained_without_the_credentials(join):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401)

        def log_message(self, *_):
            pass

    ann = join("Ann", connect=False)
    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"http://{TOKEN}@127.0.0.1:{server.server_port}/team.git"
            said = [ann.fails("cloud", "connect", url)]
            ann.call("cloud.connect", url=url)
            ann.store("Logs go to stdout")
            said += [ann.fails("cloud", "push", "--yes"), ann.fails("cloud", "pull")]
        finally:
            server.shutdown()
    assert all("credentials" in line for line in said) and ann.listed()
    said += [ann.run("cloud", "status").stdout, str(ann.mcp().call("knowl_cloud"))]
    assert TOKEN not in str(said) + (ann.machine.knowl_home / "knowld.log").read_text()


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://ann:p@ss/word@example.test/a.git", "https://example.test/a.git"),
        ("https://token@example.test/a.git?key=1", "https://example.test/a.git"),
        ("https://token@example.test/team@home/a.git", "https://example.test/team@home/a.git"),
        ("https://example.test:8443/team@home/a.git", "https://example.test:8443/team@home/a.git"),
        ("gcrypt::https://ann:pw@example.test/a.git", "gcrypt::https://example.test/a.git"),
        ("ssh://git:pw@example.test/a.git", "ssh://git@example.test/a.git"),
        ("git@example.test:team/a.git", "git@example.test:team/a.git"),
        ("/srv/ann@work/a.git", "/srv/ann@work/a.git"),
    ],
)
def test_a_url_is_shown_without_its_credentials(url, shown):
    assert without_credentials(url) == shown


@pytest.mark.parametrize("url", ["--upload-pack=touch ran", "ext::sh -c touch% ran", "", "a\nb", "nowhere"])
def test_a_url_is_never_an_option_or_a_command(project, url):
    project.fails("cloud", "connect", "--", url)
    assert not (project.path / "ran").exists() and not project.call("cloud.status")["connected"]


def test_a_copied_store_brings_neither_a_remote_nor_a_queue_and_a_moved_one_keeps_both(ann, hub):
    atom_id, copy = ann.store("Logs go to stdout"), ann.machine.folder()
    shutil.copytree(ann.path, copy.path, dirs_exist_ok=True)
    assert "no remote" in copy.fails("cloud", "push", "--yes")
    assert copy.cli("cloud", "connect", hub.path)["staged"] == 0
    ann.path = ann.path.rename(f"{ann.path}-moved")
    assert ann.push() == [atom_id]


def test_disconnecting_keeps_the_atoms_and_connecting_again_finds_no_false_conflict(ann, bob, hub):
    atom_id = shared("Logs go to stdout", ann, bob)
    mirror = Path(bob.call("cloud.target")["mirror"])
    assert "disconnect" in bob.fails("cloud", "connect", ann.path)
    bob.cli("cloud", "disconnect")
    assert bob.contents() == ["Logs go to stdout"] and not mirror.exists()
    ann.update(atom_id, content="Logs go to the journal")
    ann.push()
    bob.cli("cloud", "connect", hub.path)
    bob.pull()
    assert bob.contents() == ["Logs go to the journal"]


def test_global_memory_follows_a_user_between_machines_apart_from_any_project(new_machine, ann, hub):
    shared("Logs go to stdout", ann)
    laptop, desktop = (new_machine(model=False).folder() for _ in range(2))
    assert "--global" in laptop.fails("cloud", "connect", hub.path)
    for folder in (laptop, desktop):
        folder.cli("cloud", "connect", hub.path, "--global")
    atom_id = laptop.store("I prefer tabs")
    laptop.cli("cloud", "push", "--yes", "--global")
    assert desktop.cli("cloud", "pull", "--global")["added"] == 1
    assert desktop.query("tabs")[0]["id"] == atom_id
    assert ann.pull()["added"] == 0


@pytest.mark.parametrize("seed", range(int(os.environ.get("KNOWL_TEST_SEEDS", "4"))))
def test_three_replicas_that_write_correct_retract_and_sync_in_any_order_converge(join, hub, seed):
    chance, members = random.Random(seed), [join(name) for name in ("Ann", "Bob", "Cy")]
    owed, retracted = set(), {}  # wordings that nobody knowingly replaced; and by id, those destroyed
    wordings = {}  # all that each id was seen to say

    for step in range(70):
        member = chance.choice(members)
        rows = sorted(member.rows().values(), key=lambda row: row["content"])
        row, text = chance.choice(rows[:4] or [None]), f"note{step:02}x{chance.randbytes(3).hex()}"
        action = chance.choice(["write", "edit", "edit", "correct", "tag", "push", "push", "pull", "retract"])
        if action in ("push", "pull"):
            getattr(member, action)()
        elif action == "write" or row is None:
            owed.add(text)
            wordings[member.store(text)] = {text}
        elif action == "tag":
            member.update(row["id"], tags=[member.name])
        elif action in ("edit", "correct"):
            owed = owed - {row["content"]} | {text}
            if action == "edit":
                member.update(row["id"], content=text)
            atom_id = row["id"] if action == "edit" else member.store(text, supersedes=row["id"])
            wordings.setdefault(atom_id, set()).add(text)
        elif step % 2:
            member.push()
            if row["id"] in member.rows():
                member.publish("prepare_retraction", id=row["id"], reason="test")
                retracted[row["id"]] = {row["content"]}

    for sync in ("push", "push", "pull"):
        for member in members:
            getattr(member, sync)()

    def beliefs(member):
        names = ("content", "status", "supersededById", "tags")
        return {key: [member.show(key).get(name) for name in names] for key in member.rows(None)}

    newcomer = join("Dee")
    newcomer.pull()
    for member in members:
        assert beliefs(member) == beliefs(newcomer)
        state = member.call("cloud.status")
        assert not (state["staged"] or state["held"] or state["gone"])
    destroyed = {text for key in retracted for text in retracted[key] | wordings.get(key, set())}
    assert owed - destroyed <= set(newcomer.contents())
    assert not retracted.keys() & newcomer.rows(None).keys()
    assert not set(map(file_of, retracted)) & set(hub.git("log", "--name-only", "--format=", REF).split())


def test_an_agents_shell_can_neither_push_nor_retract(ann, bob):
    atom_id = shared("The cache is Memcached", ann)
    ann.store("Logs go to stdout")
    session = started(ann)
    shell = {"CLAUDE_CODE_SESSION_ID": session.id}
    assert "only a person" in ann.fails("cloud", "push", "--yes", env=shell)
    assert "only a person" in ann.fails("cloud", "retract", atom_id, "--reason", "wrong", env=shell)
    bob.pull()
    assert bob.contents() == ["The cache is Memcached"]
    session.event("SessionEnd")
    assert ann.cli("cloud", "push", "--yes", env=shell)["pushed"]


def test_an_atom_archived_before_it_was_shared_stays_behind(ann):
    atom_id = ann.store("Bob leaves in March")
    ann.update(atom_id, status="archived")
    assert ann.push() == []
    ann.update(atom_id, status="active")
    assert ann.push() == [atom_id]


def test_a_pull_that_is_cut_short_still_marks_its_conflicts(machine, hub, monkeypatch):
    ann, bob = (Member(machine, machine.project().path) for _ in range(2))
    ann.name, bob.name = "Ann", "Bob"
    for member in (ann, bob):
        member.call("cloud.connect", url=str(hub.path))
    texts = ("The cache is Memcached", "Logs go to stdout", "The parser is hand-written", "Tabs are banned")
    cache, one, other, _ = ids = sorted(shared(text, ann, bob) for text in texts)
    ann.update(cache, content="The cache is Redis")
    bob.update(cache, content="We cache nothing at all")
    ann.update(one, supersedeId=other)
    bob.update(other, supersedeId=one)
    for atom_id in ids[1:]:
        ann.update(atom_id, tags=["checked"])
    ann.push()
    with (remote := bob.remote()).turn():
        remote.fetch()

    def die(_what, done, _total):
        if done == 3:
            raise KeyboardInterrupt

    machine.stop()
    monkeypatch.setattr(incoming, "_BATCH", 1)
    library = Library(machine.knowl_home)
    with pytest.raises(KeyboardInterrupt):
        incoming.Pull(connection.require(Scope(library, str(bob.path)), False)).run(die)
    library.close()
    bob.pull()
    assert bob.contested("cache") >= {"The cache is Redis", "We cache nothing at all"}
    assert {one, other} <= set(bob.rows())


def test_memory_moves_to_a_new_remote(ann, shared_machine):
    atom_id, new_hub = shared("The cache is Memcached", ann), shared_machine.folder()
    new_hub.git("init", "-q", "--bare")
    ann.call("cloud.disconnect")
    assert ann.cli("cloud", "connect", new_hub.path)["shared"] == 0
    assert new_hub.git("for-each-ref") == ""
    assert ann.cli("cloud", "stage", "--all")["staged"] == [atom_id]
    assert ann.push() == [atom_id]
