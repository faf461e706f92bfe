"""Serves the files of the user's copy of the front end."""

import http
import mimetypes
from pathlib import Path
from urllib.parse import unquote

from websockets.datastructures import Headers
from websockets.http11 import Response

_TYPES = mimetypes.MimeTypes()  # the built-in table: the Windows registry may call scripts plain text


def file_response(root: Path, target: str) -> Response:
    """The file that a request's target names. Nothing outside `root` is served, even through a link."""
    try:
        parts = unquote(target.partition("?")[0]).replace("\\", "/").split("/")
        path = root.joinpath(*filter(None, parts))
        path = (path / "index.html" if path.is_dir() else path).resolve()
        if path.is_relative_to(root.resolve()) and path.is_file():
            return respond(http.HTTPStatus.OK, path.read_bytes(), _TYPES.guess_type(path.name)[0])
    except (OSError, ValueError, RuntimeError):
        pass
    return respond(http.HTTPStatus.NOT_FOUND, b"Not found\n")


def respond(status: http.HTTPStatus, content: bytes, kind: str | None = "text/plain; charset=utf-8") -> Response:
    headers = {
        "Content-Type": kind or "application/octet-stream",
        "Content-Length": str(len(content)),
        "Connection": "close",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",  # the page's URL holds the token
    }
    return Response(status.value, status.phrase, Headers(headers), content)
