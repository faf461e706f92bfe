"""Commands and events are declared here. Validation, schemas, client methods and the reference all follow."""

import inspect
import typing
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from npu_insight.protocol.types.common import Params, Wire

Body = TypeVar("Body")
Handler = TypeVar("Handler", bound=Callable[[Any, Any], Awaitable[Any]])
Event = TypeVar("Event", bound=type[Wire])

_MODULES = {"source": "source", "Memory": "memory", "operator": "operator", "advisor": "advisor"}
_GLOBAL = {"files", "global", "heartCheck", "moduleConfig"}


class NoData(Exception):
    """Answers `result: false` with this body and no error: how some pages learn that nothing was collected."""

    def __init__(self, body: object) -> None:
        self.body = body


@dataclass(frozen=True)
class Reply(Generic[Body]):
    """A body with more to it: a warning for the user, or something to do once the response has been sent."""

    body: Body
    warning: str = ""
    then: Callable[[], None] | None = None


@dataclass(frozen=True)
class Command:
    """A registered command."""

    name: str
    module: str
    handler: Callable[[Any, Any], Awaitable[Any]]
    params: type[Params]
    body: Any
    doc: str


@dataclass(frozen=True)
class EventKind:
    """A registered event."""

    name: str
    module: str
    body: type[Wire]


COMMANDS: dict[str, Command] = {}
EVENTS: dict[type[Wire], EventKind] = {}


def module_of(name: str) -> str:
    """The `moduleName` that goes with a command."""
    prefix = name.partition("/")[0]
    return _MODULES.get(prefix, "global" if prefix in _GLOBAL else "timeline")


def command(name: str) -> Callable[[Handler], Handler]:
    """Register `async def handler(workspace, params: SomeParams) -> SomeBody`. Its docstring is its reference."""

    def register(handler: Handler) -> Handler:
        hints = typing.get_type_hints(handler)
        body = hints["return"]
        if typing.get_origin(body) is Reply:
            (body,) = typing.get_args(body)
        if name in COMMANDS:
            raise ValueError(f"{name} is registered already")
        COMMANDS[name] = Command(name, module_of(name), handler, hints["params"], body, inspect.getdoc(handler) or "")
        return handler

    return register


def event(name: str, module: str = "timeline") -> Callable[[Event], Event]:
    """Register a struct as the body of an event."""

    def register(body: Event) -> Event:
        EVENTS[body] = EventKind(name, module, body)
        return body

    return register
