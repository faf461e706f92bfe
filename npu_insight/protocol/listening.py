"""Opens the port. It needs only the standard library, so a script can listen before it loads the rest."""

import errno
import socket

from npu_insight.errors import InsightError

SCAN_RANGE = 100


def listen(host: str, port: int) -> list[socket.socket]:
    """Listening sockets for a host; `localhost` means both loopback addresses. Port 0 takes any free one."""
    sockets: list[socket.socket] = []
    for address in ("127.0.0.1", "::1") if host == "localhost" else (host,):
        try:
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            sockets.append(socket.create_server((address, port), family=family, backlog=512))
            port = sockets[0].getsockname()[1]
        except (OSError, OverflowError) as error:
            if sockets and getattr(error, "errno", None) != errno.EADDRINUSE:
                continue  # this machine has no IPv6
            for opened in sockets:
                opened.close()
            raise InsightError(f"cannot listen on {address} port {port}: {error}") from None
    return sockets


def listen_from(host: str, first: int) -> list[socket.socket]:
    """Listen on the first free port from `first` on."""
    for port in range(first, first + SCAN_RANGE - 1):
        try:
            return listen(host, port)
        except InsightError:
            continue
    return listen(host, first + SCAN_RANGE - 1)
