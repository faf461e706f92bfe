"""Requests for every registered command: sound ones, and odd ones drawn from the types of its parameters."""

import functools
import json
import os
from collections.abc import Iterable
from random import Random
from typing import Any

import msgspec
from msgspec import inspect

from benchmarks import requests
from benchmarks.fuzz import mutate
from benchmarks.fuzz.session import Session
from benchmarks.requests import Json, Scene
from npu_insight.protocol.registry import COMMANDS

_SOUND = requests.TIMELINE | requests.KERNEL | requests.MODEL | requests.PROJECT | requests.ONCE
_SOUND["import/action"] = lambda scene: {"projectName": "fuzz", "path": [scene.path], "projectAction": 1}
_SOUND["unit/kernelDetail"] = lambda scene: {"name": scene.rng.choice(["hcom_allReduce_", "hcom_allReduce__3_0_1"])}
CHANGING = {"import/action", *requests.ONCE}
_WORDS = ["ascend", "descend", "Python", "CANN", "HCCL", "Ascend Hardware", "Overlap Analysis", "AI_CORE", "process"]


def sound(scene: Scene, command: str) -> Json:
    try:
        return scene.who | _SOUND[command](scene)
    except (IndexError, KeyError):  # the profile has no such lane, slice or source; or the command is new
        return scene.who


async def draw(session: Session, scene: Scene, lanes: int) -> None:
    """Learn some slices, which other requests name."""
    threads = scene.lanes("thread")
    for lane in scene.rng.sample(threads, min(lanes, len(threads))):
        answer = await session.ask("unit/threadTraces", scene.who | lane | scene.window(1))
        scene.slices += [(lane, each) for row in answer.get("body", {}).get("data", []) for each in row]


async def ask_some(session: Session, scene: Scene, commands: Iterable[str], compare: bool) -> None:
    for command in commands:
        flags = dict.fromkeys(["isCompare", "isCompared"], compare)
        await session.ask(command, sound(scene, command) | flags)


@functools.cache
def _fields(command: str) -> tuple[inspect.Field, ...]:
    kind = inspect.type_info(COMMANDS[command].params)
    assert isinstance(kind, inspect.StructType)
    return kind.fields


@functools.cache
def _columns(command: str) -> list[str]:
    """The names of the fields of a command's body, which are what it sorts and filters by."""
    kinds = msgspec.json.schema(COMMANDS[command].body).get("$defs", {}).values()
    return [name for kind in kinds for name in kind.get("properties", ())] or ["name"]


def _typed(rng: Random, kind: inspect.Type, columns: list[str]) -> Any:
    """A value that passes validation, or nearly does."""
    match kind:
        case inspect.StructType():
            return {each.encode_name: _typed(rng, each.type, columns) for each in kind.fields if rng.random() < 0.8}
        case inspect.ListType():
            return [_typed(rng, kind.item_type, columns) for _ in mutate.few(rng)] * rng.choice([1, 1, 1, 100])
        case inspect.DictType():
            return {rng.choice(columns): _typed(rng, kind.value_type, columns) for _ in mutate.few(rng)}
        case inspect.TupleType():
            return [_typed(rng, each, columns) for each in kind.item_types]
        case inspect.UnionType():
            return _typed(rng, rng.choice(kind.types), columns)
        case inspect.Metadata():
            return _typed(rng, kind.type, columns)
        case inspect.EnumType():
            return rng.choice(list(kind.cls)).value
        case inspect.LiteralType():
            return rng.choice(kind.values)
        case inspect.BoolType():
            return rng.random() < 0.7
        case inspect.IntType() | inspect.FloatType():
            return rng.choice(rng.choice([mutate.NUMBERS, mutate.NUMBERS, range(20), ["nan", "inf", "-inf", "1e999"]]))
        case inspect.StrType():
            condition = json.dumps({"columnName": rng.choice(columns), "value": mutate.odd(rng, "a")})
            return rng.choice(rng.choice([mutate.TEXTS, mutate.TEXTS, columns, _WORDS, [condition]]))
    return mutate.odd(rng)


def odd_request(rng: Random, scene: Scene, command: str) -> bytes:
    params, fields, columns = sound(scene, command), _fields(command), _columns(command)
    for field in fields:
        if isinstance(field.type, inspect.BoolType | inspect.EnumType) and rng.random() < 0.4:
            params[field.encode_name] = _typed(rng, field.type, columns)
    if rng.random() < 0.3:
        params["orderBy"] = rng.choice(columns)
    for field in rng.sample(fields, min(len(fields), len(mutate.few(rng)))):
        name, action = field.encode_name, rng.random()
        if action < 0.1:
            params.pop(name, None)
        elif action < 0.3:
            params[name] = mutate.in_json(rng, params.get(name))
        else:
            params[name] = _typed(rng, field.type, columns)
    frame = {"id": 1, "moduleName": COMMANDS[command].module, "command": command, "params": params}
    takes_paths = COMMANDS[command].handler.__module__.startswith("npu_insight.handlers.projects")
    if takes_paths:
        return mutate.dump(frame | {"params": _confined(params)})
    text = mutate.dump(mutate.in_json(rng, frame) if rng.random() < 0.03 else frame)
    return mutate.in_bytes(rng, text) if rng.random() < 0.02 else text


def _confined(value: Any) -> Any:
    """No request names a path outside the working folder, which is the fuzzer's own."""
    if isinstance(value, dict):
        return {key: _confined(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_confined(item) for item in value]
    outside = isinstance(value, str) and value.startswith("/") and not value.startswith(os.getcwd() + "/")
    return f".{value}" if outside else value
