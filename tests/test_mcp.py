"""The bridge, with the official SDK as its client."""

import json
import signal

import jsonschema
import pytest
from mcp import Client, StdioServerParameters

from tests.agent import Agent
from tests.harness import BIN, ToolError


@pytest.mark.anyio
@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
async def test_the_official_client_stores_and_finds_across_a_restart(machine, mode, version):
    project = machine.project()
    server = StdioServerParameters(
        command=str(BIN / "knowlctl"), args=["serve"], env=machine.env, cwd=project.path
    )
    async with Client(server, mode=mode) as client:
        assert client.protocol_version == version
        assert client.instructions[:250].rpartition("\n")[0].endswith("older atom.")
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["knowl_query"].annotations.read_only_hint is True
        batch = [{"content": "Customers pay through Stripe."}, {"content": "Logs are kept for a month."}]
        stored = json.loads((await client.call_tool("knowl_store", {"atoms": batch})).content[0].text)
        machine.stop(signal.SIGKILL)
        await client.call_tool("knowl_update", {"id": stored[0]["id"], "category": "decision"})
        [row, _] = json.loads(
            (await client.call_tool("knowl_query", {"query": "billing vendor"})).content[0].text
        )
        assert (row["id"], row["category"]) == (stored[0]["id"], "decision")
        refusal = await client.call_tool("knowl_store", {"content": " "})
        assert refusal.is_error
        assert "content is blank" in refusal.content[0].text


def test_the_tool_list_is_small_and_valid(project):
    listing = project.mcp().request("tools/list")["result"]
    assert len(listing["tools"]) <= 8
    assert len(json.dumps(listing)) <= 6_500
    assert "knowl_hook" not in [tool["name"] for tool in listing["tools"]]
    for tool in listing["tools"]:
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])


def test_a_reply_is_the_same_as_the_clis(project):
    project.store("Ünïcode stays as it is.")
    assert (
        project.mcp().texts("knowl_query", query="unicode")[0]
        == project.run("query", "unicode", "--json").stdout.strip()
    )


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"{not json", -32700),
        (b"\xff\xfe", -32700),
        (b"[1, 2]", -32600),
        (b'{"jsonrpc":"2.0","id":7,"method":"resources/list"}', -32601),
        (b'{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"nope"}}', -32602),
        (b'{"jsonrpc":"2.0","id":7,"method":"tools/call","params":5}', -32602),
    ],
)
def test_a_bad_line_gets_its_error_and_the_session_goes_on(project, line, code):
    bridge = project.mcp()
    bridge.send(line)
    assert bridge.receive()["error"]["code"] == code
    assert bridge.request("ping")["result"] == {}


def test_half_an_emoji_fails_no_tool_and_no_hook(project):
    bridge, cut = project.mcp(), "Releases are tagged by the bot \\ud83d 🎉 \ud83d"
    stored = bridge.call("knowl_store", content=cut)["id"]
    [row] = bridge.call("knowl_query", query="\ude00 who tags releases?")
    assert row["content"] == cut.replace("\ud83d", "\ufffd")
    agent = Agent(project)
    agent.hook("UserPromptSubmit", prompt=cut)
    assert stored in agent.heard[0]
    assert stored in project.hook("claude", "UserPromptSubmit", {"session_id": "s", "prompt": cut}).stdout


def test_an_oversized_call_is_refused_and_the_session_goes_on(project):
    bridge = project.mcp()
    with pytest.raises(ToolError, match="over the limit of 16 MB"):
        bridge.call("knowl_store", content="x" * 17_000_000)
    assert bridge.call("knowl_query", query="x") == []


def test_a_query_gives_evidence_and_scores_on_request_and_may_be_only_filters(project):
    (project.path / "pay.py").write_text("fee = 1\n")
    rule = project.store(
        "Fees are whole cents.", category="constraint", affectedPaths=["pay.py"], tags=["a", "b"]
    )
    project.store("Logs are kept for a month.", tags=["a"])
    mcp = project.mcp()
    assert not {"score", "evidence"} & mcp.call("knowl_query", query="fees")[0].keys()
    row = mcp.call("knowl_query", query="fees", includeEvidence=True, explain=True)[0]
    assert row["score"] > 0
    assert "pay.py" in json.dumps(row["evidence"])
    assert mcp.call("knowl_query", id=rule, includeEvidence=True)[0]["evidence"] == row["evidence"]
    for filters in ({"category": "constraint"}, {"tags": ["a", "b"]}):
        assert [row["id"] for row in mcp.call("knowl_query", **filters)] == [rule]
    assert [item["id"] for item in mcp.call("knowl_context", task="charge fees")["items"]] == [rule]
