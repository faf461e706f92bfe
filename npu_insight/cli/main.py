"""`npu-insight`: finds the command, and turns its failure into one line and exit status 2."""

import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer

from npu_insight import __version__
from npu_insight.cli import commands
from npu_insight.cli.terminal import discard_output, prepare_output, say, tell
from npu_insight.errors import InsightError
from npu_insight.process import keep_lean

_INTERRUPTED = 130
_VERSION = f"npu-insight {__version__}"
_EXAMPLES = """\b
Examples:
  npu-insight report OPPROF_run/
  npu-insight diff before/ after/ --fail-above 5
  npu-insight serve rank0_ascend_pt/ --frontend frontend/"""


def _print_version(wanted: bool) -> None:
    if wanted:
        print(_VERSION)
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Read Ascend NPU profiles: report on them, compare them, query them, or serve them to MindStudio Insight."""


def _modules() -> dict[str, str]:
    return {module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(commands.__path__)}


def application(only: str = "") -> typer.Typer:
    """Each module of `cli.commands` is the command of its name. Its `command` is a function or a group.

    If `only` names one, the others are not loaded.
    """
    app = typer.Typer(
        callback=_options,
        epilog=_EXAMPLES,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    modules = _modules()
    for name in [only] if only in modules else modules:
        command = importlib.import_module(f"{commands.__name__}.{modules[name]}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> int:
    keep_lean()
    prepare_output()
    first = sys.argv[1] if sys.argv[1:] else ""
    try:
        if first == "--version":  # before typer, which would load every command
            say(_VERSION)
            return 0
        status = application(first)(prog_name="npu-insight", standalone_mode=False)
        say(end="")
        return status or 0
    except SystemExit as stop:
        if not isinstance(stop.__context__, BrokenPipeError):
            raise
        discard_output()  # the reader has all that it wants; typer's status for that is 1, which is a verdict here
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        _explain(error, first)
        return 2


def _explain(error: Exception, command: str) -> None:
    if usage := getattr(error, "format_message", None):  # the class of a usage error differs between releases of typer
        if usage().startswith("Usage:"):
            print(usage(), file=sys.stderr)
        else:
            tell(f"{usage()} (see npu-insight {f'{command} ' * (command in _modules())}--help)")
    elif isinstance(error, OSError) and error.strerror:
        tell(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
    elif isinstance(error, InsightError | OSError):
        tell(error)
    elif os.environ.get("NPU_INSIGHT_DEBUG"):
        raise error
    else:
        tell(f"{type(error).__name__}: {error} (set NPU_INSIGHT_DEBUG=1 for the traceback)")
