"""Walks the registries, and fails on whatever is undocumented or stale."""

import re

import pytest
import typer

from npu_insight.cli import launcher
from npu_insight.cli.main import application
from npu_insight.protocol.registry import COMMANDS, EVENTS
from npu_insight.storage.tables import all_tables
from tools.generate import ROOT, generated

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
MANUAL = "\n".join(path.read_text(encoding="utf-8") for path in PAGES)


def cli_commands(command=None, words="npu-insight"):
    command = command or typer.main.get_command(application())
    yield words, command
    for name, child in getattr(command, "commands", {}).items():
        yield from cli_commands(child, f"{words} {name}")


def test_generated_files_are_current():
    files = generated()
    stale = [path for path, text in files.items() if not path.exists() or path.read_text(encoding="utf-8") != text]
    assert stale + [path for path in (ROOT / "schemas").rglob("*.json") if path not in files] == [], "make generate"


def test_every_command_event_and_column_has_its_sentence():
    generated()
    assert [name for name, command in COMMANDS.items() if not command.doc] == []
    assert [event.name for event in EVENTS.values() if not event.body.__doc__] == []
    tables = [table for table in all_tables().values() if table.public]
    assert [table.name for table in tables if f"`{table.name}`" not in MANUAL] == []
    assert [column.name for table in tables for column in table.columns if not column.doc] == []


def test_every_command_of_the_command_line_and_every_flag_is_in_the_manual():
    wanted = [flag for action in launcher.parser()._actions[1:] for flag in action.option_strings]
    for words, command in cli_commands():
        wanted += [words, *(flag for param in command.params for flag in param.opts if flag.startswith("--"))]
        assert words.count(" ") > 1 or "Example" in f"{command.help}{command.epilog}", words
    assert [each for each in wanted if not re.search(rf"{re.escape(each)}(?![\w-])", MANUAL)] == []


def test_every_variable_is_in_the_manual():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "npu_insight").rglob("*.py"))
    assert [name for name in set(re.findall(r"NPU_INSIGHT_\w+", source)) if name not in MANUAL] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere_and_the_readme_lists_each_page(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert page.name == "README.md" or f"{page.name})" in (ROOT / "README.md").read_text(encoding="utf-8")
