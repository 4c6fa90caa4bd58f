"""Wiring changes only what is ours in the user's files, and can be undone."""

import json
import subprocess
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowld.errors import Unusable
from knowld.hosts import documents, merging, wiring
from knowld.hosts.plan import ConfigFile, Default, Item, Server, Site
from knowld.hosts.profiles import PROFILES
from knowld.launchers import write_launchers

SETTINGS = ".claude/settings.local.json"
THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}
USER_FILES = {
    "empty": "",
    "braces": "{\n}",
    "minified": json.dumps({"hooks": {"PreToolUse": [THEIR_HOOK]}}, separators=(",", ":")),
    "tabs": json.dumps({"env": {"NAME": "Zoë"}, "hooks": {"Stop": []}}, indent="\t", ensure_ascii=False),
    "windows": "\ufeff" + json.dumps({"hooks": {"Stop": [THEIR_HOOK]}}, indent=4).replace("\n", "\r\n"),
    "comments": '// mine\n{\n  "url": "http://x/*y*/", // why\n  "hooks": { /* none yet */ },\n}\n',
    "last line comment": '{\n  "model": "opus" // the big one\n}\n',
    "only a comment": "// nothing yet",
    "null hooks": '{"hooks": null}',
}


@pytest.fixture
def site(tmp_path, monkeypatch):
    for folder in ("user", "app"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "HERMES_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return Site(tmp_path / "knowl home", tmp_path / "app")


def put(site, name, text):
    path = site.project / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def tree(site):
    folders = (site.project, Path.home())
    return {path: path.is_file() and path.read_bytes() for folder in folders for path in folder.rglob("*")}


def commands(groups):
    return [handler.get("command") or handler["tool"] for group in groups for handler in group["hooks"]]


@pytest.mark.parametrize("machine", [False, True])
@pytest.mark.parametrize("host", PROFILES)
def test_wiring_is_idempotent_and_leaves_no_trace(site, host, machine):
    where = Site(site.home, None) if machine else site
    before = tree(site)
    assert wiring.wire(host, where).changed
    assert wiring.is_wired(host, where)
    assert wiring.wire(host, where).changed == []
    wiring.unwire(host, where)
    assert tree(site) == before
    assert not wiring.is_wired(host, where)


@pytest.mark.parametrize("transport", ["mcp", "command"])
@pytest.mark.parametrize("host", PROFILES)
def test_a_projects_files_hold_nothing_of_this_machine(site, host, transport):
    wiring.wire(host, Site(site.home, site.project, transport))
    for path in site.project.rglob("*"):
        assert path.is_dir() or str(site.project.parent) not in path.read_text()


@pytest.mark.parametrize("style", USER_FILES)
def test_a_users_file_keeps_its_text_and_comes_back_byte_for_byte(site, style):
    original = USER_FILES[style]
    path = put(site, SETTINGS, original)
    path.chmod(0o640)
    wiring.wire("claude", site)
    wired = path.read_bytes().decode()
    remaining = iter(wired)
    assert all(character in remaining for character in original.replace("null", ""))
    assert set(documents.read_settings(path)["hooks"]) == set(PROFILES["claude"].hooks)
    assert wired.count("\r\n") in (0, wired.count("\n"))
    wiring.wire("claude", Site(site.home, site.project, "command"))
    wiring.unwire("claude", site)
    assert path.read_bytes().decode() == original
    assert path.stat().st_mode & 0o777 == 0o640


def test_edits_made_after_wiring_survive_uninstall(site):
    original = '{\n  // mine\n  "model": "opus" // big\n}\n'
    path = put(site, SETTINGS, original)
    wiring.wire("claude", site)
    path.write_text(path.read_text().replace("opus", "haiku"))
    servers = site.project / ".mcp.json"
    servers.write_text(servers.read_text().replace('"knowl": {', '"db": {}, "knowl": {'))
    wiring.unwire("claude", site)
    assert path.read_text() == original.replace("opus", "haiku")
    assert json.loads(servers.read_text()) == {"mcpServers": {"db": {}}}


@pytest.mark.parametrize(
    "original",
    [
        '# mine\nmodel = "o3"  # why\n\n[mcp_servers.db]\ncommand = "db"\n\n[tui]\nx = 1',
        'mcp_servers = { db = { command = "db" } }\n',
        'mcp_servers.db.command = "db"\nmodel = "o3"\n',
        '\ufeff[mcp_servers.db]\r\ncommand = "db"\r\n',
    ],
)
def test_toml_keeps_the_users_entries(site, original):
    path = put(site, ".codex/config.toml", original)
    wiring.wire("codex", site)
    wired = tomllib.loads(path.read_text("utf-8-sig"))
    assert wired["mcp_servers"].pop("knowl")["command"] == "sh"
    assert wired == tomllib.loads(original.removeprefix("\ufeff"))
    assert wiring.wire("codex", site).changed == []
    path.write_bytes(path.read_bytes().replace(b'"db"', b'"pg"'))
    wiring.unwire("codex", site)
    assert path.read_bytes().decode().split() == original.replace('"db"', '"pg"').split()


def test_yaml_keeps_comments_and_indentation():
    entries = [
        Item(("plugins", "enabled"), "knowl"),
        Server(("servers", "knowl"), {"command": "/bin/knowl-mcp"}),
    ]
    file = ConfigFile(Path("config.yaml"), entries)
    original = "---\n# mine\nkey: null\nlong: wrapped\n  text\n"
    original += "model: 'big'  # why\nplugins:\n  enabled:\n    - other\n"
    wired = merging.with_entries(file, original)
    assert wired == f"{original}    - knowl\nservers:\n  knowl:\n    command: /bin/knowl-mcp\n"
    assert merging.without_entries(file, wired) == original


def test_keys_that_the_user_added_to_our_server_stay(site):
    wiring.wire("codex", site)
    path = site.project / ".codex/config.toml"
    path.write_text(path.read_text() + "startup_timeout_sec = 30\n")
    assert wiring.wire("codex", site).changed == []


def test_a_symlinked_dotfile_stays_a_link(site):
    real = put(site, "dotfiles/claude.json", "{}")
    link = Path.home() / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to(real)
    wiring.wire("claude", Site(site.home, None))
    assert link.is_symlink() and "knowl-hook" in real.read_text()
    wiring.unwire("claude", Site(site.home, None))
    assert link.is_symlink() and real.read_text() == "{}"


@pytest.mark.parametrize(
    "broken", ['{"hooks": ', "[]", '{"hooks": []}', '{"hooks": {"Stop": "x"}}', "\udcff"]
)
def test_a_file_that_cannot_be_parsed_is_named_and_nothing_changes(site, broken):
    put(site, SETTINGS, "").write_bytes(broken.encode(errors="surrogateescape"))
    before = tree(site)
    with pytest.raises(Unusable, match=SETTINGS):
        wiring.wire("claude", site)
    assert tree(site) == before
    assert SETTINGS in wiring.check("claude", site)[0].problem


@pytest.mark.parametrize("target", ["/dev/zero", "../elsewhere"])
def test_a_link_that_leads_to_no_file_is_not_followed(site, target):
    (site.project / ".mcp.json").symlink_to(target)
    with pytest.raises(Unusable, match="neither a file"):
        wiring.wire("claude", site)


def test_the_typescript_knowls_wiring_is_replaced_where_it_stands(site):
    old = {"type": "command", "command": "knowl agent-hook codex Stop --json"}
    over_mcp = {"type": "mcp_tool", "server": "knowl", "tool": "knowl_hook", "input": {"host": "codex"}}
    mixed = {"hooks": [over_mcp, *THEIR_HOOK["hooks"]]}
    hooks = {
        "Stop": [{"hooks": [old]}, THEIR_HOOK],
        "PostToolUse": [mixed],
        "PostCompact": [{"hooks": [old]}],
    }
    path = put(site, ".codex/hooks.json", json.dumps({"hooks": hooks}))
    config = put(site, ".codex/config.toml", '[mcp_servers.knowl]\ncommand = "knowl"\nargs = ["serve"]\n')
    assert "codex" in wiring.detect(site) and not wiring.is_wired("codex", site)
    wiring.wire("codex", site)
    wired = json.loads(path.read_text())["hooks"]
    assert commands(wired["Stop"]) == ["knowl_hook", "lint"]
    assert commands(wired["PostToolUse"]) == ["lint", "knowl_hook"]
    assert "PostCompact" not in wired
    assert "knowl-mcp" in config.read_text() and '"serve"' not in config.read_text()
    wiring.unwire("codex", site)
    assert "knowl" not in path.read_text()


@pytest.mark.parametrize("launcher", [None, "#!/gone/python\n", "#!/bin/sh\nexit 2\n"])
@pytest.mark.parametrize("machine", [False, True])
def test_a_deleted_or_broken_launcher_gives_the_neutral_answer(site, machine, launcher):
    if launcher:
        (site.home / "bin").mkdir(parents=True)
        (site.home / "bin/knowl-hook").write_text(launcher)
        (site.home / "bin/knowl-hook").chmod(0o755)
    line = (Site(site.home, None) if machine else site).hook_line("claude", "PreToolUse")
    ran = subprocess.run(["sh", "-c", line], env={"KNOWL_HOME": str(site.home)}, capture_output=True)
    assert (ran.returncode, ran.stdout) == (0, b"")


def test_check_names_each_fault(site):
    wiring.wire("claude", site)
    assert ["launcher" in fault.problem for fault in wiring.check("claude", site)] == [True, True]
    write_launchers(site.home)
    assert wiring.check("claude", site) == []
    [other_transport] = wiring.check("claude", Site(site.home, site.project, "command"))
    assert other_transport.remedy == "run `knowlctl init claude`"
    put(site, ".claude/settings.json", '{"disabledMcpjsonServers": ["knowl"]}')
    assert "reset-project-choices" in wiring.check("claude", site)[0].remedy


@pytest.mark.parametrize(
    ("host", "name", "text", "cause"),
    [
        ("claude", ".mcp.json", "// mine\n{}", "comments"),
        ("codex", ".codex/hooks.json", "\ufeff{}", "byte order"),
    ],
)
def test_a_file_that_the_host_would_ignore_is_named(site, host, name, text, cause):
    write_launchers(site.home)
    put(site, name, text)
    assert name in wiring.wire(host, site).approvals[0]
    assert cause in wiring.check(host, site)[0].problem


def test_hosts_are_detected_by_their_folders(site):
    assert "codex" not in wiring.detect(site)
    (Path.home() / ".codex").mkdir()
    assert "codex" in wiring.detect(site)


TEXT = st.text('ab"\\/*,]} é\n', max_size=5)
VALUES = st.recursive(
    st.none() | st.integers(0, 9) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150)
@given(st.dictionaries(TEXT, VALUES, min_size=1), st.lists(VALUES, min_size=1), st.data())
def test_adding_and_removing_entries_restores_any_json(members, theirs, data):
    original = json.dumps(members | {"list": theirs}, indent=data.draw(st.sampled_from([None, 2, "\t"])))
    if data.draw(st.booleans()):
        original = original.replace("\n", " // it's a note, ]\n")
    entries = [Item(("list",), "knowl"), Server(("servers", "knowl"), {"command": "/bin/knowl-mcp"})]
    file = ConfigFile(Path("a.json"), [*entries, Default(("list",), [])])
    wired = merging.with_entries(file, original)
    added = {"list": [*theirs, "knowl"], "servers": {"knowl": {"command": "/bin/knowl-mcp"}}}
    assert documents.parse(file.path, wired).data == members | added
    assert merging.without_entries(file, wired) == original


def test_init_wires_the_hosts_it_finds_and_uninstall_keeps_the_memory(machine):
    (machine.home / ".codex").mkdir()
    project = machine.project()
    atom = project.store("Deploys go out on Tuesdays")
    said = project.run("init").stdout
    assert "Codex is wired in .codex/config.toml, .codex/hooks.json" in said and "approve the hooks" in said
    assert [host["changed"] for host in project.cli("init", "codex")["hosts"]] == [[]]
    project.cli("init", "claude", "--global")
    assert (project / "src").cli("uninstall")["stillWiredForMachine"] == ["claude"]
    assert project.git("status", "--porcelain") == ""
    project.cli("uninstall", "claude", "--global")
    assert not list(machine.home.glob(".claude*"))
    assert project.show(atom)["status"] == "active"


def test_init_names_a_broken_file_and_wires_the_other_hosts(project):
    assert "choose from claude" in project.fails("init", "clod")
    (project.path / ".mcp.json").write_text("{oops")
    assert ".mcp.json can't be parsed" in project.fails("init", "claude", "codex")
    assert (project.path / ".codex/hooks.json").exists() and not (project.path / ".claude").exists()


@pytest.mark.parametrize("host", ["hermes", "antigravity", "windsurf", "openhands", "cline"])
@pytest.mark.parametrize("machine", [False, True])
def test_the_machines_files_stay_until_the_last_site_leaves(site, tmp_path, host, machine):
    other, before = site.machine if machine else Site(site.home, tmp_path), tree(site)
    wiring.wire(host, site)
    wiring.wire(host, other)
    wiring.unwire(host, site)
    assert wiring.wire(host, other).changed == []
    wiring.unwire(host, other)
    assert [path for path, content in tree(site).items() if content and path not in before] == []
