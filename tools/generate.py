"""Writes the files that follow from the declarations: `python -m tools.generate`. A test fails when one is stale."""

import inspect
import json
import re
import typing
from pathlib import Path
from typing import Any

import msgspec

from npu_insight import handlers
from npu_insight.protocol.registry import COMMANDS, EVENTS, Command
from npu_insight.reports.document import Diff, Report
from tools import tables

ROOT = Path(__file__).parent.parent
_PAGES = {
    "global": "Files, projects and baselines",
    "source": "Source, Details and Cache",
    "timeline": "Imports and Timeline",
    "memory": "Memory",
    "operator": "Operator",
    "advisor": "Advisor",
}


def generated() -> dict[Path, str]:
    """Each generated file, with the text that it should have."""
    handlers.load()
    commands = sorted(COMMANDS.values(), key=lambda command: command.name.lower())
    files = {
        ROOT / "docs/commands.md": _reference(commands),
        ROOT / "npu_insight/protocol/methods.py": _methods(commands),
    }
    for command in commands:
        files[_schema_path("commands", command.name, ".params")] = _schema(command.params)
        files[_schema_path("commands", command.name, ".body")] = _schema(command.body)
    for event in EVENTS.values():
        files[_schema_path("events", event.name)] = _schema(event.body)
    files |= {ROOT / "schemas/report.json": _schema(Report), ROOT / "schemas/diff.json": _schema(Diff)}
    return files | {ROOT / path: text for path, text in tables.generated().items()}


def _schema_path(folder: str, name: str, part: str = "") -> Path:
    return ROOT / "schemas" / folder / f"{name.replace('/', '.')}{part}.json"


def _schema(kind: Any) -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | msgspec.json.schema(kind)
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"


def method_name(command: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])|/", "_", command).lower().replace("e2_e", "e2e_")


def _methods(commands: list[Command]) -> str:
    modules: set[str] = set()

    def spell(kind: Any) -> str:
        if origin := typing.get_origin(kind):
            return f"{spell(origin)}[{', '.join(map(spell, typing.get_args(kind)))}]"
        if kind.__module__ == "builtins":
            return str(kind.__name__)
        modules.add(module := kind.__module__.removeprefix("npu_insight.protocol.types."))
        return f"{module}.{kind.__name__}"

    lines = [
        f'    {method_name(each.name)} = Method("{each.name}", {spell(each.params)}, {spell(each.body)})\n'
        for each in commands
    ]
    return (
        '"""A typed method for each command. Written by `python -m tools.generate`."""\n\n'
        "from npu_insight.protocol.method import Method\n"
        f"from npu_insight.protocol.types import {', '.join(sorted(modules))}\n\n\n"
        f"class Methods:\n{''.join(lines)}"
    )


def _fields(kind: Any) -> str:
    """Required fields are in bold."""
    if not hasattr(typing.get_origin(kind) or kind, "__struct_fields__"):
        return "see the schema"
    fields = msgspec.structs.fields(kind)
    is_params = hasattr(kind, "__mro__") and any(base.__name__ == "Params" for base in kind.__mro__)
    names = [f"**`{f.encode_name}`**" if f.required and is_params else f"`{f.encode_name}`" for f in fields]
    return ", ".join(names) or "none"


def _reference(commands: list[Command]) -> str:
    parts = [
        "# Commands and events",
        "Written by `python -m tools.generate` from the handlers. [protocol.md](protocol.md) describes the frames. "
        "Required parameters are in bold, and each list links to its JSON Schema.",
    ]
    for module, title in _PAGES.items():
        parts.append(f"## {title}")
        for each in (each for each in commands if each.module == module):
            params, body = (_link("commands", each.name, part) for part in (".params", ".body"))
            parts += [
                f"### `{each.name}`",
                each.doc,
                f"- [Parameters]({params}): {_fields(each.params)}\n- [Body]({body}): {_fields(each.body)}\n"
                f"- Client method: `{method_name(each.name)}`",
            ]
    parts.append("## Events")
    for event in sorted(EVENTS.values(), key=lambda event: event.name):
        body = f"- [Body]({_link('events', event.name)}): {_fields(event.body)}"
        parts += [f"### `{event.name}`", inspect.cleandoc(event.body.__doc__ or ""), body]
    return "\n\n".join(parts) + "\n"


def _link(folder: str, name: str, part: str = "") -> str:
    return f"../{_schema_path(folder, name, part).relative_to(ROOT).as_posix()}"


def main() -> None:
    files = generated()
    for stale in set((ROOT / "schemas").rglob("*.json")) - set(files):
        stale.unlink()
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
