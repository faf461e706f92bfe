"""Validates parameters, taking them as loosely as the front end sends them."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from npu_insight.errors import RequestError

T = TypeVar("T")
Tidy = Callable[[Any], Any]

_ABSENT: tuple[object, ...] = (None, "", [])


def read_params(raw: object, kind: type[T]) -> T:
    """Absent values take their defaults, and numbers, whole numbers and their text stand for one another."""
    declared: type = kind
    try:
        return msgspec.convert(_tidier(declared)(raw), kind, strict=False)
    except msgspec.ValidationError as error:
        raise RequestError(f"bad parameters: {error}") from None


@functools.cache
def _tidier(kind: type) -> Tidy:
    return _for_type(inspect.type_info(kind))


def _for_type(kind: inspect.Type) -> Tidy:
    match kind:
        case inspect.StructType():
            return functools.partial(_struct, {field.encode_name: _for_type(field.type) for field in kind.fields})
        case inspect.ListType():
            item = _for_type(kind.item_type)
            return lambda value: [item(each) for each in (value if isinstance(value, list) else [value])]
        case inspect.UnionType(types=(only, inspect.NoneType()) | (inspect.NoneType(), only)):
            return _for_type(only)
        case inspect.Metadata():
            return _for_type(kind.type)
        case inspect.StrType():
            return lambda value: str(value) if type(value) in (int, float) else value
        case inspect.IntType():
            return _whole
    return lambda value: value


def _struct(fields: dict[str, Tidy], value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: fields[key](item) for key, item in value.items() if key in fields and item not in _ABSENT}


def _whole(value: Any) -> Any:
    """The front end computes times in floating point."""
    if isinstance(value, str) and "." in value:
        value = msgspec.convert(value, float, strict=False)
    return math.floor(value) if isinstance(value, float) and math.isfinite(value) else value
