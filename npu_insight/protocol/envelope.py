"""The frames round parameters and bodies."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import orjson

from npu_insight.errors import InsightError, RequestError
from npu_insight.protocol.registry import EVENTS, module_of
from npu_insight.text import encodable

MAX_REQUEST_BYTES = 16 << 20
WARNING_CODE = "ZOOM_LIMIT_WARNING"
"""The only code that the front end shows as a warning."""
UNKNOWN_ID = -1


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"cannot encode {type(value).__name__}")


encode_body = msgspec.json.Encoder(enc_hook=_plain).encode


@dataclass
class Request:
    """A request, as far as it could be read. `fault` says why it cannot be run."""

    id: Any = UNKNOWN_ID
    command: str = ""
    module: str = ""
    params: Any = field(default_factory=dict)
    fault: RequestError | None = None
    project: str = ""
    """The project that the client believes to be open."""


def read_request(frame: str | bytes) -> Request:
    try:
        message = orjson.loads(frame)
    except orjson.JSONDecodeError as error:
        return Request(fault=RequestError(f"the request is not JSON: {error}"))
    if not isinstance(message, dict):
        return Request(fault=RequestError("the request is not a JSON object"))
    request_id, command, module = (message.get(key) for key in ("id", "command", "moduleName"))
    request = Request(request_id if isinstance(request_id, int | float | str) else UNKNOWN_ID)
    if not isinstance(command, str):
        request.fault = RequestError("the request has no command")
        return request
    request.command, request.module = command, module if isinstance(module, str) else module_of(command)
    request.params = message.get("params") or {}
    request.project = project if isinstance(project := message.get("projectName"), str) else ""
    if isinstance(request.params, dict) and not request.params.get("dbPath") and message.get("fileId"):
        request.params["dbPath"] = message["fileId"]
    return request


def response(number: int, request: Request, body: object, *, result: bool = True, warning: str = "") -> bytes:
    warnings = {"error": {"code": WARNING_CODE, "message": encodable(warning)}} if warning else {}
    return _frame(_response_head(number, request, result) | warnings, body)


def refusal(number: int, request: Request, error: InsightError) -> bytes:
    cause = {"code": error.code, "message": encodable(str(error))}
    return orjson.dumps(_response_head(number, request, False) | {"error": cause})


def event(number: int, body: Any) -> bytes:
    kind = EVENTS[type(body)]
    return _frame({"type": "event", "id": number, "event": kind.name, "moduleName": kind.module}, body)


def _response_head(number: int, request: Request, result: bool) -> dict[str, Any]:
    names = {"command": request.command, "moduleName": request.module}
    return {"type": "response", "id": number, "requestId": request.id, "result": result, **names}


def _frame(head: dict[str, Any], body: object) -> bytes:
    encoded = memoryview(body) if isinstance(body, msgspec.Raw) else encode_body(body)
    return b"".join((orjson.dumps(head)[:-1], b',"body":', encoded, b"}"))
