"""The product as a user has it, in a scratch home. Tests and benchmarks both drive it through this."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from knowl_shim import wire
from knowld import model_files
from knowld.config import DEFAULT_MODEL
from knowld.launchers import write_launchers

BIN = Path(sys.executable).parent
CACHE = Path(__file__).parent.parent / ".cache"


class ToolError(Exception):
    """The product refused, with this message."""


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def is_alive(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
    ).stdout.strip()
    # A killed process shows as a zombie while its other threads ("l") still hold the socket.
    return state != "" and (not state.startswith("Z") or "l" in state)


def real_model():
    """The default model's folder, downloaded once."""
    CACHE.mkdir(exist_ok=True)
    with FileLock(CACHE / "model.lock"):
        model_files.fetch(CACHE, DEFAULT_MODEL)
    return model_files.model_folder(CACHE, DEFAULT_MODEL)


def make_narrow_model(folder):
    """A second model, of 256 dimensions: the default one with its output cut short."""
    import onnx

    model = onnx.load(real_model() / "onnx" / "model_quantized.onnx")
    graph, bounds = model.graph, {"first": 0, "last": 256, "axis": 2}
    graph.initializer.extend(onnx.helper.make_tensor(name, 7, [1], [bound]) for name, bound in bounds.items())
    graph.node.append(onnx.helper.make_node("Slice", [graph.output.pop().name, *bounds], ["narrow"]))
    graph.output.append(onnx.helper.make_tensor_value_info("narrow", 1, [None, None, 256]))
    onnx.save(model, folder / "model.onnx")
    (folder / "tokenizer.json").symlink_to(real_model() / "tokenizer.json")
    return folder


class Mcp:
    """A minimal MCP client on a server's stdio."""

    def __init__(self, command, cwd, env):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        self._id = 0
        self.notices = []
        client = {"name": "test", "version": "1"}
        self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')

    def send(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def request(self, method, **params):
        self._id += 1
        self.send(json.dumps({"jsonrpc": "2.0", "id": self._id, "method": method, "params": params}).encode())
        while (reply := self.receive()).get("id") != self._id:
            pass
        return reply

    def texts(self, tool, /, **arguments):
        reply = self.request("tools/call", name=tool, arguments=arguments)
        if "error" in reply:
            raise ToolError(reply["error"]["message"])
        texts = [block["text"] for block in reply["result"]["content"]]
        if reply["result"].get("isError"):
            raise ToolError(texts[0])
        return texts

    def call(self, tool, /, **arguments):
        """The reply's JSON. Its further blocks are left in `notices`."""
        first, *self.notices = self.texts(tool, **arguments)
        return json.loads(first)

    def close(self):
        with suppress(OSError):
            self.process.stdin.close()
        self.process.terminate()
        self.process.wait()
        self.process.stdout.close()


class Folder:
    """A directory that the product is used from."""

    def __init__(self, machine, path):
        self.machine, self.path = machine, Path(path)
        self.notices = []

    def run(self, *arguments, input=None, env=None):
        command = [BIN / "knowlctl", *map(str, arguments)]
        environment = self.machine.env | (env or {})
        return subprocess.run(
            command, cwd=self.path, env=environment, input=input or "", capture_output=True, text=True
        )

    def cli(self, *arguments, **options):
        """`knowlctl ... --json`, which must succeed."""
        done = self.run(*arguments, "--json", **options)
        assert done.returncode == 0, done.stderr
        self.notices = done.stderr.splitlines()
        return json.loads(done.stdout)

    def fails(self, *arguments, **options):
        """The one-line error of a command that must fail."""
        done = self.run(*arguments, **options)
        assert done.returncode != 0, done.stdout
        assert done.stderr.count("\n") == 1, done.stderr
        return done.stderr

    def call(self, operation, /, **arguments):
        """An operation straight over the socket: what `cli` does, without a process."""
        self.machine.start()
        connection = wire.connect(str(self.machine.knowl_home), 600)
        try:
            context = b"cwd=%s\0operation=%s" % (os.fsencode(self.path), operation.encode())
            status, out, err = wire.exchange(connection, b"call", context, json.dumps(arguments).encode())
        finally:
            connection.close()
        if status == b"error":
            raise ToolError(err.decode())
        self.notices = err.decode().splitlines()
        return json.loads(out)

    def store(self, content, **fields):
        return self.call("knowledge.store", content=content, **fields)["id"]

    def query(self, text, **options):
        return self.call("recall.query", query=text, **options)

    def show(self, atom_id):
        return self.call("recall.query", id=atom_id)[0]

    def mcp(self, env=None):
        bridge = Mcp(
            [self.machine.knowl_home / "bin" / "knowl-mcp"], self.path, self.machine.env | (env or {})
        )
        self.machine.bridges.append(bridge)
        return bridge

    def hook(self, host, event, payload, env=None):
        """The real shim, with a dict or raw text on stdin."""
        text = payload if isinstance(payload, str) else json.dumps({"cwd": str(self.path), **payload})
        command = [self.machine.knowl_home / "bin" / "knowl-hook", host, event]
        environment = self.machine.env | (env or {})
        return subprocess.run(
            command, cwd=self.path, env=environment, input=text, capture_output=True, text=True
        )

    def git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.test", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, env=self.machine.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def __truediv__(self, name):
        (self.path / name).mkdir(parents=True, exist_ok=True)
        return Folder(self.machine, self.path / name)


class Machine:
    """A scratch HOME with its own Knowl home, and so its own daemon. `close` ends all that it started."""

    def __init__(self, root, model=True, knowl_home=None):
        self.root = Path(root).resolve()
        self.home = self.root / "home"
        self.knowl_home = Path(knowl_home or self.home / ".knowl")
        self.home.mkdir(parents=True, exist_ok=True)
        self.knowl_home.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.env = {
            "HOME": str(self.home),
            "KNOWL_HOME": str(self.knowl_home),
            "PATH": f"{BIN}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HF_HUB_OFFLINE": "1",
        }
        self.bridges = []
        self._folders = 0
        write_launchers(self.knowl_home)
        if model:
            self.add_model()

    def add_model(self):
        folder = model_files.model_folder(self.knowl_home, DEFAULT_MODEL)
        folder.parent.mkdir(exist_ok=True)
        folder.symlink_to(real_model())

    def folder(self, name=None):
        """A new directory that is in no project."""
        self._folders += 1
        return Folder(self, self.root) / (name or f"app-{self._folders}")

    def project(self, name=None):
        """A new git repository with a memory."""
        project = self.folder(name)
        project.git("init", "-q", "-b", "main")
        project.call("project.init")
        return project

    def status(self):
        """The running daemon's status, or None."""
        connection = wire.connect(str(self.knowl_home), 60)
        if connection is None:
            return None
        try:
            return json.loads(wire.exchange(connection, b"status", b"", b"")[1])
        except ConnectionError:
            return None
        finally:
            connection.close()

    @property
    def pid(self):
        return (self.status() or {}).get("pid")

    def start(self):
        if connection := wire.connect(str(self.knowl_home), 60):
            connection.close()
        else:
            Folder(self, self.root).cli("daemon", "start")

    def stop(self, how=signal.SIGTERM):
        if pid := self.pid:
            os.kill(pid, how)
            wait_until(lambda: not is_alive(pid), 90)

    def close(self):
        while self.bridges:
            self.bridges.pop().close()
        self.stop()
