"""Real agent hosts, each run headless in a scratch home with only the variables it needs."""

import os
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from knowld.hosts.codex_trust import list_hooks
from tests.real_hosts.model import Step

INSTALLED = Path(__file__).parents[2] / ".cache/hosts"


def installed(program):
    """The path of a program that a .ci/install-* script provides, relative to its folder."""
    path = INSTALLED / program
    if not path.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            f"run .ci/install-hosts and install-more-hosts for {program}"
        )
    return path


class Runner:
    name: str

    def __init__(self, model, project, user_home, knowl_home):
        self.model, self.project, self.user_home = model, project, user_home
        temporary = user_home.with_name("host-tmp")  # Codex will not work in a home under its TMPDIR
        temporary.mkdir(exist_ok=True)
        node = Path(shutil.which("node") or "/usr/bin/node").parent
        self.env = {
            "HOME": str(user_home),
            "KNOWL_HOME": str(knowl_home),
            "PATH": f"{INSTALLED}/node_modules/.bin:{node}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TMPDIR": str(temporary),
            # The scripted model refuses to proxy, so nothing that a host tries leaves the machine.
            "HTTP_PROXY": model.url,
            "HTTPS_PROXY": model.url,
            "NO_PROXY": "127.0.0.1,localhost",
        }

    def command(self, prompt):
        raise NotImplementedError

    def approve(self):
        """Do what `init` asks the user to do."""

    def run(self, prompt, *steps, flags=(), **other_scripts):
        """One turn. Returns the requests that the main agent sent; `model.requests` has the others'."""
        self.model.scripts = {"main": list(steps), **other_scripts}
        self.model.requests.clear()
        self.execute(*self.command(f"{prompt} [[main]]"), *flags)
        assert not any(self.model.scripts.values()), "the host stopped before the end of its script"
        return self.model.requests["main"]

    def execute(self, *command):
        ran = subprocess.run(
            command,
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert ran.returncode == 0, ran.stdout[-2000:] + ran.stderr[-2000:]
        return ran


class ClaudeCode(Runner):
    name = "claude"

    def __init__(self, *where):
        super().__init__(*where)
        self.program = installed("node_modules/.bin/claude")
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_FORK_SUBAGENT": "1",
            "CLAUDE_CODE_TMPDIR": self.env["TMPDIR"],
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
            "XDG_RUNTIME_DIR": self.env["TMPDIR"],
        }

    def command(self, prompt):
        tools = "Bash,Read,Edit,Write,Agent,mcp__knowl"
        return [self.program, "-p", prompt, "--permission-mode", "manual", "--allowedTools", tools]

    def shell(self, line, **options):
        return Step("Bash", {"command": line}, **options)

    def read(self, path, **options):
        return Step("Read", {"file_path": str(self.project / path)}, **options)

    def create(self, path, **options):
        return Step("Write", {"file_path": str(self.project / path), "content": "x = 1\n"}, **options)

    def memory(self, tool, **arguments):
        return Step(f"mcp__knowl__{tool}", arguments)

    def delegate(self, marker, *, fork):
        kind = "fork" if fork else "general-purpose"
        return [Step("Agent", {"description": "look", "prompt": f"[[{marker}]]", "subagent_type": kind})]

    def compacted_requests(self):
        self.run("Hello")
        self.execute(*self.command("/compact"), "--continue")
        return self.run("Carry on", flags=["--continue"])


class Codex(Runner):
    name = "codex"
    # Its sandbox needs kernel features that containers lack, and the scripts touch only scratch files.
    sandbox = "danger-full-access"

    def __init__(self, *where):
        super().__init__(*where)
        self.program = installed("node_modules/.bin/codex")
        self.env["MOCK_KEY"] = "dummy"
        self.config = self.user_home / ".codex/config.toml"
        self.config.parent.mkdir(exist_ok=True)
        self.config.write_text(f"""\
model = "gpt-5.5"
model_provider = "mock"
model_auto_compact_token_limit = 50000
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.mock]
name = "mock"
base_url = "{self.model.url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
request_max_retries = 0
stream_max_retries = 0
""")

    def trust_folder(self):
        with self.config.open("a") as config:
            config.write(f'\n[projects."{self.project}"]\ntrust_level = "trusted"\n')

    def approve_hooks(self):
        """Write what Codex's own review prompt writes."""
        with mock.patch.dict(os.environ, self.env, clear=True):
            hooks = list_hooks(str(self.program), self.project)
        with self.config.open("a") as config:
            for hook in hooks:
                config.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def approve(self):
        self.trust_folder()
        self.approve_hooks()

    def command(self, prompt):
        return [self.program, "exec", "-s", self.sandbox, prompt]

    def shell(self, line, **options):
        return Step("exec_command", {"cmd": line, "login": False}, **options)

    def read(self, path, **options):
        return self.shell(f"cat {path}", **options)

    def create(self, path, **options):
        return Step(
            "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+x = 1\n*** End Patch\n", **options
        )

    def memory(self, tool, **arguments):
        return Step(tool, arguments, namespace="mcp__knowl")

    def delegate(self, marker, *, fork):
        """Codex ends with its main agent, so that one waits until the subagent has been heard."""
        arguments = {"message": f"[[{marker}]]", "fork_context": fork}
        spawn = Step("spawn_agent", arguments, namespace="multi_agent_v1")
        return [spawn, Step(first=lambda: self.model.wait_until_done(marker))]

    def compacted_requests(self):
        return self.run("Hello", self.shell("true", tokens=60_000))[-1:]
