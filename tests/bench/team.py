"""Syncing ten changes in a large team store, through knowlctl and a local bare repository."""

from knowld import config
from tests.bench import corpus
from tests.bench.kit import Times, show, show_times, timed

ATOMS = 50_000
ROUNDS = 5


def run(bench):
    hub = bench.machine().folder()
    hub.git("init", "-q", "--bare")
    ann, bob = (bench.machine().folder() for _ in range(2))
    corpus.copy_store(ATOMS, ann.path / ".knowl" / "knowl.db", embedded=False)
    for member in (ann, bob):
        config.save(member.machine.knowl_home, "search.vector.enabled", False)  # no sync waits for vectors
        member.call("project.init")
        member.cli("cloud", "connect", hub.path)

    def cloud(member, *arguments):
        return timed(lambda _: member.cli("cloud", *arguments), [None])

    show(f"stage --all, {ATOMS:,} atoms, s", cloud(ann, "stage", "--all")[0] / 1000)
    show("first push, s", cloud(ann, "push", "--yes")[0] / 1000)
    show("first pull, s", cloud(bob, "pull")[0] / 1000)
    assert bob.call("cloud.status")["shared"] == ATOMS

    for number in range(20):  # arrivals are compared with what is private
        bob.call("knowledge.store", **corpus.draft(2 * ATOMS + number), local=True)
    old = [row["id"] for row in ann.call("recall.newest", limit=5 * ROUNDS)]
    pushes, pulls, floor = Times(), Times(), Times()
    for turn in range(ROUNDS):
        for number in range(5 * turn, 5 * turn + 5):
            ann.call("knowledge.store", **corpus.draft(ATOMS + number))
            ann.call("knowledge.update", id=old[number], content=corpus.draft(3 * ATOMS + number)["content"])
        assert ann.call("cloud.status")["staged"] >= 10
        pushes += cloud(ann, "push", "--yes")
        pulls += cloud(bob, "pull")
        floor += cloud(bob, "status")
        assert bob.show(old[number])["content"] == ann.show(old[number])["content"]
    show_times("push 10 changes", pushes, status=floor)
    show_times("pull 10 changes", pulls, status=floor)
    show("push and pull together, s", (pushes.p50 + pulls.p50) / 1000, "under 1")
    show("retract, s", cloud(ann, "retract", old[0], "--reason", "benchmark")[0] / 1000)
    show("pull a retraction, s", cloud(bob, "pull")[0] / 1000)
