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

MAX_TEXT = 1 << 16
MAX_ITEMS = 1 << 16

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
            return functools.partial(_list, _for_type(kind.item_type))
        case inspect.DictType():
            return functools.partial(_dict, _for_type(kind.value_type))
        case inspect.UnionType(types=(only, inspect.NoneType()) | (inspect.NoneType(), only)):
            return _for_type(only)
        case inspect.Metadata():
            return _for_type(kind.type)
        case inspect.StrType():
            return _text
        case inspect.IntType():
            return _whole
    return lambda value: value


def _struct(fields: dict[str, Tidy], value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: fields[key](item) for key, item in value.items() if key in fields and item not in _ABSENT}


def _list(item: Tidy, value: Any) -> Any:
    return [item(each) for each in (_at_most(MAX_ITEMS, "items", value) if isinstance(value, list) else [value])]


def _dict(item: Tidy, value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: item(each) for key, each in _at_most(MAX_ITEMS, "items", value).items()}


def _text(value: Any) -> Any:
    if isinstance(value, str):
        return _at_most(MAX_TEXT, "characters", value)
    return str(value) if type(value) in (int, float) else value


def _at_most(limit: int, unit: str, value: Any) -> Any:
    if len(value) > limit:
        raise RequestError(f"a parameter has {len(value):,} {unit}, and the limit is {limit:,}")
    return value


def _whole(value: Any) -> Any:
    """The front end computes times in floating point."""
    if isinstance(value, str) and "." in value:
        value = msgspec.convert(value, float, strict=False)
    return math.floor(value) if isinstance(value, float) and math.isfinite(value) else value
