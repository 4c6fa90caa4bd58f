"""The hosts that .ci/install-more-hosts provides."""

import itertools
import json
import queue
import subprocess
import threading
from contextlib import contextmanager

from tests.harness import wait_until
from tests.real_hosts.model import Step
from tests.real_hosts.runners import Runner, installed

_BUSY = 4009  # for a moment after each turn


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class Gemini(Runner):
    name = "gemini"

    def __init__(self, *where):
        super().__init__(*where)
        self.program = installed("more/node_modules/.bin/gemini")
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        put(self.user_home / ".gemini/settings.json", json.dumps(settings))
        self.env |= {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def command(self, prompt):
        return [self.program, "-m", "gemini-2.5-flash", "--yolo", "-p", prompt]

    def shell(self, line, **options):
        return Step("run_shell_command", {"command": line}, **options)

    def read(self, path, **options):
        return Step("read_file", {"file_path": path}, **options)

    def create(self, path, text, **options):
        return Step("write_file", {"file_path": path, "content": text}, **options)

    def memory(self, tool, **arguments):
        return Step(f"mcp_knowl_{tool}", arguments)


class Copilot(Runner):
    name = "copilot"

    def __init__(self, *where):
        super().__init__(*where)
        self.program = installed("more/node_modules/.bin/copilot")
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_ALLOW_ALL": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_MODEL": "mock-model",
        }

    def command(self, prompt):
        return [self.program, "-p", prompt, "--allow-all-tools"]

    def shell(self, line, **options):
        return Step("bash", {"command": line, "description": "run"}, **options)

    def read(self, path, **options):
        return Step("view", {"path": str(self.project / path)}, **options)

    def create(self, path, text, **options):
        return Step("create", {"path": str(self.project / path), "file_text": text}, **options)

    def memory(self, tool, **arguments):
        return Step(f"knowl-{tool}", arguments)

    def delegate(self, marker):
        task = {"name": "look", "description": "look", "prompt": f"[[{marker}]]", "agent_type": "explore"}
        return Step("task", task)


class OpenCode(Runner):
    name = "opencode"

    def __init__(self, *where):
        super().__init__(*where)
        self.program = installed("more/node_modules/.bin/opencode")
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"mock-model": {}},
        }
        settings = {"model": "mock/mock-model", "provider": {"mock": provider}, "autoupdate": False}
        put(self.user_home / ".config/opencode/opencode.json", json.dumps(settings))
        off = ("MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        self.env |= {f"OPENCODE_DISABLE_{what}": "1" for what in off} | {"npm_config_offline": "true"}

    def command(self, prompt):
        return [self.program, "run", prompt]

    def shell(self, line, **options):
        return Step("bash", {"command": line, "description": "run"}, **options)

    def read(self, path, **options):
        return Step("read", {"filePath": str(self.project / path)}, **options)

    def create(self, path, text, **options):
        return Step("write", {"filePath": str(self.project / path), "content": text}, **options)

    def memory(self, tool, **arguments):
        return Step(f"knowl_{tool}", arguments)

    def delegate(self, marker):
        return Step("task", {"description": "look", "prompt": f"[[{marker}]]", "subagent_type": "explore"})


class Cline(Runner):
    name = "cline"

    def __init__(self, *where):
        super().__init__(*where)
        self.program = installed("more/node_modules/.bin/cline")
        self.env |= {"CLINE_SESSION_BACKEND_MODE": "local", "CLINE_NO_AUTO_UPDATE": "1"}
        account = ("-p", "openai-compatible", "-k", "dummy", "-m", "mock-model")
        self.execute(self.program, "auth", *account, "-b", f"{self.model.url}/v1")

    def command(self, prompt):
        return [self.program, "--act", "--auto-approve", "true", prompt]

    def shell(self, line, **options):
        return Step("run_commands", {"commands": [line]}, **options)

    def read(self, path, **options):
        return Step("read_files", {"files": [{"path": str(self.project / path)}]}, **options)

    def create(self, path, text, **options):
        return Step("editor", {"path": str(self.project / path), "new_text": text}, **options)

    def memory(self, tool, **arguments):
        return Step(f"knowl__{tool}", arguments)


class Hermes(Runner):
    name = "hermes"
    more_settings = ""

    def __init__(self, *where):
        super().__init__(*where)
        self.program = installed("hermes/bin/hermes")
        settings = f"""\
model:
  provider: custom
  default: mock-model
  base_url: {self.model.url}/v1
  api_key: dummy
  context_length: 200000
security: {{tirith_enabled: false, allow_lazy_installs: false}}
lsp: {{enabled: false}}
mcp_discovery_timeout: 60
"""
        put(self.user_home / ".hermes/config.yaml", settings + self.more_settings)

    def command(self, prompt):
        return [self.program, "chat", "-q", prompt, "-Q", "--yolo"]

    def shell(self, line, **options):
        return Step("terminal", {"command": line}, **options)

    def read(self, path, **options):
        return Step("read_file", {"path": path}, **options)

    def create(self, path, text, **options):
        return Step("write_file", {"path": path, "content": text}, **options)

    def memory(self, tool, **arguments):
        return Step(tool if tool in ("knowl_query", "knowl_store") else f"mcp__knowl__{tool}", arguments)

    def delegate(self, marker):
        return Step("delegate_task", {"goal": f"[[{marker}]]"})

    @contextmanager
    def backend(self, folder):
        """What Hermes Desktop runs: one process for all its windows."""
        command = [self.program.with_name("python"), "-m", "tui_gateway.entry"]
        pipe, env = subprocess.PIPE, self.env | {"HERMES_DESKTOP": "1"}
        with subprocess.Popen(command, cwd=folder, env=env, stdin=pipe, stdout=pipe, text=True) as process:
            try:
                yield Backend(process, self.model)
            finally:
                process.kill()  # it does not always end when asked


class HermesAsProvider(Hermes):
    more_settings = "memory: {provider: knowl}\n"


class Backend:
    def __init__(self, process, model):
        self.process, self.model = process, model
        self._ids, self._lines = itertools.count(1), queue.Queue()
        threading.Thread(target=lambda: list(map(self._lines.put, process.stdout)), daemon=True).start()

    def call(self, method, **params):
        def reply_unless_busy():
            request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
            print(json.dumps(request), file=self.process.stdin, flush=True)
            reply = self._wait_for(lambda message: message.get("id") == request["id"])
            return reply.get("error", {}).get("code") != _BUSY and reply

        reply = wait_until(reply_unless_busy)
        assert "result" in reply, reply
        return reply["result"]

    def open(self, **params):
        return self.call("session.create", **params)["session_id"]

    def turn(self, session, prompt, *steps):
        self.model.scripts = {"main": list(steps)}
        self.model.requests.clear()
        self.call("prompt.submit", session_id=session, text=f"{prompt} [[main]]")
        self._wait_for(lambda message: message.get("params", {}).get("type") == "message.complete")
        return self.model.requests["main"]

    def _wait_for(self, wanted):
        while not wanted(message := json.loads(self._lines.get(timeout=120))):
            pass
        return message
