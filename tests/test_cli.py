"""What a person or a script sees of knowlctl."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
import typer

from knowlctl.main import COMMANDS, build
from tests.harness import BIN
from tests.reference import commands

HOSTILE = "Be \x1b]0;owned\x07 \x1b[2J\x9b31m careful\r\u202e [bold]now[/bold]"


def in_terminal(project, *arguments, typed=b""):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(
        [BIN / "knowlctl", *arguments], cwd=project.path, env=project.machine.env, **streams
    )
    os.close(theirs)
    os.write(ours, typed)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(ours, 65536):
            shown += chunk
    process.wait()
    os.close(ours)
    return shown.decode()


def test_every_command_is_listed_and_has_an_example():
    root = typer.main.get_command(build())
    assert sorted(root.commands) == sorted(name for names in COMMANDS.values() for name in names)
    for name, command in commands():
        assert name in (command.epilog or "")


@pytest.mark.parametrize(
    ("typed", "offered"), [("su", "supersede"), ("daemon st", "status"), ("query --as", "--as-of")]
)
def test_the_shell_completes_commands_and_options(project, typed, offered):
    script = project.run(env={"_KNOWLCTL_COMPLETE": "source_bash"}).stdout
    press_tab = (
        f"COMP_WORDS=(knowlctl {typed}); COMP_CWORD={len(typed.split())}; _knowlctl_completion knowlctl"
    )
    command = ["bash", "-c", f'{script}\n{press_tab}; echo "${{COMPREPLY[@]}}"']
    assert offered in subprocess.check_output(command, env=project.machine.env, text=True).split()


def test_the_cli_imports_nothing_heavy():
    program = "import sys; from knowlctl.main import build; build(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "apsw", "onnxruntime"} & set(loaded)


@pytest.mark.parametrize(
    "command", ["query x --limit 3 --tag a", "store x --path a", "config get impact.gate"]
)
def test_a_common_command_loads_neither_pydantic_nor_rich(project, command):
    done = project.run(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    assert not {"pydantic", "rich"} & set(done.stderr.split())


def test_stored_text_cannot_drive_the_terminal(project):
    atom = project.store(HOSTILE, title=HOSTILE[::-1], tags=[HOSTILE])
    for arguments in (
        ("query", "careful"),
        ("list",),
        ("show", atom),
        ("timeline", atom),
        ("show", atom, "--json"),
    ):
        for shown in (project.run(*arguments).stdout, in_terminal(project, *arguments)):
            assert "careful" in shown
            assert not any(code in shown for code in ("\x1b]", "\x07", "\x1b[2J", "\x9b", "\u202e"))
    assert project.cli("show", atom)["content"] == HOSTILE


def test_forget_asks_in_a_terminal(project):
    atom = project.store("Short-lived.")
    assert "Nothing was changed" in in_terminal(project, "forget", atom, typed=b"n\n")
    assert "Forgot" in in_terminal(project, "forget", atom, typed=b"y\n")


def test_decide_records_reasons_and_store_reads_stdin(project):
    decision = project.cli(
        "decide", "Queue", "Jobs run on Temporal", "-r", "Retries", "-a", "Celery", "-a", "RQ"
    )
    shown = project.show(decision["id"])
    assert (shown["category"], shown["reasoning"], shown["alternatives"]) == (
        "decision",
        "Retries",
        ["Celery", "RQ"],
    )
    piped = project.cli("store", "-", input="\ufeffFirst line\r\nSecond line\r\n")
    assert project.show(piped["id"])["content"] == "First line\nSecond line"
    assert [row["id"] for row in project.cli("list", "--category", "decision")] == [decision["id"]]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("query",), "Missing argument"),
        (("query", "x", "--limit", "0"), "limit"),
        (("query", "x", "--colour"), "No such option"),
        (("show", "zz"), "at least its first 4"),
        (("config", "set", "impact.gate", "maybe"), "off or shadow or enforce"),
        (("config", "get", "nonsense"), "config list"),
        (("store", "caf\udce9"), "not UTF-8"),
    ],
)
def test_a_mistake_gets_one_line(project, arguments, complaint):
    assert complaint in project.fails(*arguments)
