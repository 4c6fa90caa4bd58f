"""The entry point. Start-up time is most of a command's time, so only its own module is imported."""

import gc
import os
import sys
from importlib import import_module

from knowl_shim import __version__

# Each module of `knowlctl.commands` has a Typer `app` with these commands. The order is that of the help.
COMMANDS = {
    "setup": ("init", "uninstall"),
    "read": ("query", "list", "show", "timeline"),
    "context": ("context",),
    "write": ("store", "decide", "update", "supersede", "archive", "restore", "forget"),
    "disputes": ("conflicts", "keep-both", "undo", "feedback"),
    "code": ("symbols", "evidence", "reviewed", "pr", "impact"),
    "sessions": ("handoff", "park", "resume", "fleet", "pause"),
    "view": ("view", "edit"),
    "layers": ("link", "workspace"),
    "cloud": ("cloud",),
    "data": ("import", "export", "snapshot", "gc"),
    "status": ("status",),
    "doctor": ("doctor",),
    "config": ("config",),
    "daemon": ("daemon", "serve"),
    "service": ("service",),
}


def build(command: str = "") -> "typer.Typer":
    """The whole CLI, or just enough of it to run this command."""
    import typer

    from knowlctl.parsing import spare_plain_values

    spare_plain_values()

    modules = [module for module, names in COMMANDS.items() if command in names]
    app = typer.Typer(
        help="Memory for AI coding agents that stays true. Start with `knowlctl init` in a project.",
        no_args_is_help=True,
        add_completion=not modules,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in modules or COMMANDS:
        app.add_typer(import_module(f"knowlctl.commands.{module}").app)
    return app


def main() -> None:
    gc.disable()  # a run is short, and collecting during its imports costs a tenth of it
    if sys.argv[1:] == ["--version"]:
        print(f"knowlctl {__version__}")
        return
    from typer import Abort, TyperException

    from knowl_shim.wire import Unreachable
    from knowlctl.output import warn
    from knowld.errors import KnowlError

    code = 1
    try:
        code = build("".join(sys.argv[1:2]))(prog_name="knowlctl", standalone_mode=False) or 0
        sys.stdout.flush()
    except (KnowlError, Unreachable) as error:
        warn(f"error: {error}")
    except TyperException as error:  # the command line is wrong
        if problem := error.format_message():
            command = getattr(getattr(error, "ctx", None), "command_path", "knowlctl")
            warn(f"error: {' '.join(problem.split()).rstrip('.')}; see `{command} --help`")
        code = 2
    except Abort:
        warn("Nothing was changed.")
    except BrokenPipeError:
        os._exit(1)
    except OSError as error:
        warn(f"error: {error}")
    gc.freeze()  # or the interpreter would walk every object on its way out
    sys.exit(code)


TYPE_CHECKING = False
if TYPE_CHECKING:
    import typer
