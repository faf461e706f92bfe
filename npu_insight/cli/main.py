"""`npu-insight`: finds the command, and turns its failure into one line and exit status 2."""

import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer

from npu_insight import __version__
from npu_insight.cli import commands
from npu_insight.cli.terminal import tell
from npu_insight.errors import InsightError
from npu_insight.process import keep_lean

_EXAMPLES = """\b
Examples:
  npu-insight report OPPROF_run/
  npu-insight diff before/ after/ --fail-above 5
  npu-insight serve rank0_ascend_pt/ --frontend frontend/"""


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"npu-insight {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Read Ascend NPU profiles: report on them, compare them, query them, or serve them to MindStudio Insight."""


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
    modules = {module.name.rstrip("_"): module.name for module in pkgutil.iter_modules(commands.__path__)}
    for name in [only] if only in modules else modules:
        command = importlib.import_module(f"{commands.__name__}.{modules[name]}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> int:
    keep_lean()
    try:
        application(sys.argv[1] if sys.argv[1:] else "")(prog_name="npu-insight")
    except (InsightError, OSError) as error:
        tell(error)
    except Exception as error:  # exit status 1 is kept for a verdict, such as a regression
        if os.environ.get("NPU_INSIGHT_DEBUG"):
            raise
        tell(f"{type(error).__name__}: {error} (set NPU_INSIGHT_DEBUG=1 for the traceback)")
    return 2
