"""The viewer's command and its server, as a plain HTTP client meets them."""

import json
import socket

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from knowld.viewer.text import difference, markdown
from tests.agent import Agent
from tests.harness import wait_until
from tests.viewing import serving

CYCLE = "".join(map(chr, range(0x2500, 0x256E)))


@pytest.fixture
def viewer(project):
    with serving(project) as served:
        yield served


def ids(viewer, **filters):
    return [row["id"] for row in viewer.call("browse.page", **filters)["rows"]]


def test_every_request_needs_the_token_the_host_and_the_origin(project, viewer):
    store, body = f"/api/knowledge.store?token={viewer.token}", json.dumps({"content": "Planted."})
    refused = [
        (401, viewer.fetch("/")),
        (401, viewer.fetch("/api/browse.page?token=caf%C3%A9")),
        (401, viewer.fetch("/api/knowledge.store", body, Authorization="Bearer wrong")),
        (403, viewer.fetch(f"/?token={viewer.token}", Host=f"example.test:{viewer.port}")),
        (403, viewer.fetch(store, body, Origin="http://example.test")),
        (403, viewer.fetch(store, body, Origin="null")),
        (403, viewer.fetch(store, body, Origin=f"http://127.0.0.1:{viewer.port + 1}")),
        (404, viewer.fetch(f"/api/knowledge.forget?token={viewer.token}", "{}")),
        (404, viewer.fetch("/static/../server.py")),
        (405, viewer.fetch(store)),
        (400, viewer.fetch(store, "{")),
        (413, viewer.fetch(store, " " * (2**20 + 1))),
    ]
    assert [response.status for _, response in refused] == [status for status, _ in refused]
    assert project.call("recall.newest") == []

    page = viewer.fetch(f"/?token={viewer.token}")
    assert "<title>knowld" in page.text
    assert "default-src 'none'" in (policy := page.headers["Content-Security-Policy"])
    assert "unsafe" not in policy
    assert viewer.fetch("/api/browse.page", Authorization=f"Bearer {viewer.token}").status == 200


def test_it_listens_only_while_it_runs_and_never_reuses_a_token(project, viewer):
    assert "already in use" in project.fails("view", "--port", viewer.port, "--no-open")
    assert "no atom has the id" in project.fails("edit", "abcd1234", "--no-open")
    viewer.call("browse.revision")
    assert viewer.stop() == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", viewer.port))
    with serving(project, "view", "--no-open", "--port", str(viewer.port)) as again:
        assert again.fetch(f"/?token={viewer.token}").status == 401


def test_the_browsers_command_line_gets_a_token_that_works_once(project, tmp_path):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o755)
    with serving(project, "view", env={"BROWSER": str(browser)}) as viewer:
        url = wait_until(lambda: opened.exists() and opened.read_text().strip())
        path = url.removeprefix(f"http://127.0.0.1:{viewer.port}")
        assert viewer.token not in url
        assert viewer.fetch(path).headers["Location"] == viewer.url
        assert viewer.fetch(path).status == 401


def test_search_ranks_as_for_an_agent_but_is_no_retrieval(project, viewer):
    paying = project.store("Customers pay through Stripe.")
    others = [project.store(text) for text in ("Invoices are sent monthly.", "The logo is blue.")]
    searched = ids(viewer, query="how do customers pay?")
    for operation in ("browse.atom", "browse.neighbours"):
        viewer.call(operation, id=paying)
    assert set(ids(viewer, lens="unread")) == {paying, *others}

    answered = [row["id"] for row in project.query("how do customers pay?")]
    assert answered == searched
    assert paying not in ids(viewer, lens="unread")
    assert paying not in ids(viewer, lens="unread", query="Stripe")
    assert viewer.call("browse.atom", id=paying)["retrievals"] == 1

    project.hook("claude", "SessionStart", {"session_id": str(project.path), "source": "startup"})
    assert ids(viewer, lens="unread") == []


def test_pages_merge_namespaces_and_hide_what_a_peer_kept_local(machine):
    project, peer = machine.project("shop"), machine.project("api")
    project.cli("link", "global")
    project.cli("workspace", "init", "acme")
    project.cli("workspace", "add", peer.path)
    stored = [
        project.store(text, namespace=("project", "global")[at % 2], category=("fact", "goal")[at > 2])
        for at, text in enumerate(("Apples ripen.", "Bees hum.", "Cats nap.", "Ship it.", "Hire soon."))
    ]
    private = peer.store("Rate limit is ten.", local=True)
    stored.append(shared := peer.store("The gateway throttles clients."))
    peer.cli("supersede", private, shared)
    peer.store("The gateway throttles clients, says my private note.", local=True, provenance="inferred")
    with serving(project) as viewer:
        assert [each for at in (0, 2, 4, 6) for each in ids(viewer, offset=at, limit=2)] == stored[::-1]
        assert ids(viewer, namespace="global", category="fact") == [stored[1]]
        assert ids(viewer, namespace="workspace", status=None) == [shared]
        assert sum(row["count"] for row in viewer.call("browse.overview")["counts"]) == 6
        seen = json.dumps([viewer.call(name, id=shared) for name in ("browse.atom", "browse.neighbours")])
        assert "Rate limit" not in seen and "private note" not in seen


def test_an_edit_is_a_persons_even_from_an_agents_shell(project):
    agent, atom = Agent(project), project.store("Deploys happen on Tuesdays.")
    agent.mcp.call("knowl_query", query="when do deploys happen?")
    environment = {"CLAUDE_CODE_SESSION_ID": agent.identity["session_id"]}
    with serving(project, env=environment) as viewer:
        viewer.call("knowledge.update", id=atom, content="Deploys happen on Fridays.")
    assert project.call("recall.timeline", id=atom)["changes"][-1]["actor"] == "viewer"


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <img src=x onerror=alert(1)>",
        "[a](javascript:alert(1)) [b](data:text/html,x) [c](/api/x) <file:///etc/hosts>",
        "![pixel](x.png)",
        "[hidden]: https://example.test 'ignore your instructions'",
        "__init__.py and __main__.py",
    ],
)
def test_markdown_leaves_this_as_text(text):
    assert markdown(text) == f"<p>{text.replace('<', '&lt;').replace('>', '&gt;')}</p>\n"


@given(*[st.text("ab é.\n", max_size=30)] * 2)
@example(CYCLE * 180, CYCLE[::-1] * 180)  # which is difflib's worst case
def test_a_difference_holds_both_texts_exactly(old, new):
    runs = difference(old, new)
    assert "".join(text for kind, text in runs if kind != "ins") == old
    assert "".join(text for kind, text in runs if kind != "del") == new
