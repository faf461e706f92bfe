"""A command as a typed method, of both clients."""

from collections.abc import Awaitable, Callable
from typing import Any, Generic, Protocol, TypeVar, overload

P = TypeVar("P")
B = TypeVar("B")
P_contra = TypeVar("P_contra", contravariant=True)
R_co = TypeVar("R_co", covariant=True)


class Bound(Protocol[P_contra, R_co]):
    def __call__(self, params: P_contra | None = None) -> R_co: ...


class Awaiting:
    """Marks a client whose methods are awaited."""


class Method(Generic[P, B]):
    """Calls the client's `typed`, which gives an awaitable in the asynchronous client and the body in its twin."""

    def __init__(self, command: str, params: type[P], body: type[B]) -> None:
        self.command = command
        self.body = body

    @overload
    def __get__(self, client: Awaiting, owner: type) -> Bound[P, Awaitable[B]]: ...

    @overload
    def __get__(self, client: object, owner: type) -> Bound[P, B]: ...

    def __get__(self, client: Any, owner: type) -> Callable[..., Any]:
        return lambda params=None: client.typed(self.command, params, self.body)
