"""Ask Codex whether it will run our hooks. It skips untrusted ones in silence, and only it can hash them."""

import json
import shutil
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from knowl_shim import __version__
from knowld.hosts.merging import is_ours
from knowld.hosts.payloads import Payload, dig
from knowld.hosts.plan import HOOK_TOOL, Fault

_DEADLINE_SECONDS = 10


def trust_faults(hooks_file: Path, cwd: Path) -> list[Fault]:
    program = shutil.which("codex")
    if program is None:
        return []
    listed = list_hooks(program, cwd)
    if listed is None:
        return [Fault("Codex did not say which hooks it trusts", "update Codex, and see that `codex` starts")]
    ours = [
        hook
        for hook in listed
        if (hook.get("tool") == HOOK_TOOL or is_ours(hook))
        and Path(hook["sourcePath"]).resolve() == hooks_file.resolve()
    ]
    if not ours:
        return [Fault(f"Codex does not load {hooks_file}", f"start codex in {cwd} and trust the folder")]
    if waiting := sum(
        hook["trustStatus"] not in ("trusted", "managed") or not hook["enabled"] for hook in ours
    ):
        problem = f"Codex skips {waiting} of the {len(ours)} memory hooks, which are not approved"
        return [Fault(problem, f"start codex in {cwd} and approve the hooks it lists")]
    return []


def list_hooks(program: str, cwd: Path) -> list[Payload] | None:
    requests = [
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "knowlctl", "version": __version__}},
        },
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(cwd)]}},
    ]
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with (
        suppress(OSError, ValueError),
        subprocess.Popen([program, "app-server"], cwd=cwd, stdin=pipe, stdout=pipe, stderr=quiet) as server,
    ):
        assert server.stdin and server.stdout
        deadline = threading.Timer(_DEADLINE_SECONDS, server.terminate)
        deadline.start()
        try:
            server.stdin.write("".join(f"{json.dumps(request)}\n" for request in requests).encode())
            server.stdin.flush()
            for reply in map(json.loads, server.stdout):
                if reply.get("id") == 2:
                    hooks: list[Payload] | None = dig(reply, "result.data.0.hooks")
                    return hooks
        finally:
            deadline.cancel()
            server.terminate()
    return None
