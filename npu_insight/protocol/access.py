"""Who may connect. A client can read whatever the server's user can, so by default only that user gets in."""

import ipaddress
import os
import re
import secrets
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from npu_insight.errors import InsightError

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_LAUNCHER_SCHEMES = ("wry", "vscode-webview")
_TOKEN_REMEDY = "add ?token= to the URL (set it with --token or NPU_INSIGHT_TOKEN)"


@dataclass(frozen=True)
class Caller:
    """What is known of a client at its handshake."""

    address: str
    target: str = "/"
    origin: str = ""
    host: str = ""
    forwarded_for: str = ""
    """The clients that a proxy says it speaks for. A web page cannot set such headers."""
    user: int | None = None


@dataclass(frozen=True)
class Access:
    """The rules of admission."""

    token: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)
    origins: frozenset[str] = frozenset()
    proxies: tuple[Network, ...] = ()
    generated: bool = True
    """Whether the token is ours, so that the user can learn it only from us."""

    @classmethod
    def configured(cls, token: str = "", origins: Iterable[str] = (), proxies: Iterable[str] = ()) -> "Access":
        """From options and from the environment, which is all that a launcher's user can set."""
        try:
            networks = [ipaddress.ip_network(each, False) for each in _values(proxies, "NPU_INSIGHT_TRUST_PROXY")]
        except ValueError as error:
            raise InsightError(f"a trusted proxy must be an address or a network: {error}") from None
        allowed = frozenset(each.lower().rstrip("/") for each in _values(origins, "NPU_INSIGHT_ALLOW_ORIGIN"))
        token = token or os.environ.get("NPU_INSIGHT_TOKEN", "")
        return cls(token or cls().token, allowed, tuple(networks), generated=not token)

    def refusal(self, caller: Caller) -> str | None:
        """Why the caller is kept out, with the remedy; None if it is admitted."""
        offered = parse_qs(caller.target.partition("?")[2]).get("token", [])
        if any(secrets.compare_digest(each.encode(errors="replace"), self.token.encode()) for each in offered):
            return None
        address = _address(caller.address)
        proxied = address is not None and any(address in network for network in self.proxies)
        if not proxied and (cause := _stranger(caller)):
            return f"{cause}: {_TOKEN_REMEDY}, or name a proxy with --trust-proxy or NPU_INSIGHT_TRUST_PROXY"
        origin = caller.origin.lower()
        place = origin.partition("://")[2]
        own_page = proxied and caller.host.lower() in (place, re.sub(r":\d+$", "", place))  # nginx drops the port
        if not origin or origin in self.origins or own_page or _local_origin(origin):
            return None
        return (
            f"the page at {caller.origin[:200]!r} is not a local one: {_TOKEN_REMEDY},"
            " or name it with --allow-origin or NPU_INSIGHT_ALLOW_ORIGIN"
        )


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def socket_owner(client: tuple[str, int], server: tuple[str, int]) -> int | None:
    """The user at the client's end of a loopback connection, as Linux lists it."""
    ends = [(_address(host), port) for host, port in (client, server)]
    for table in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")):
        for line in table.read_text().splitlines()[1:] if table.exists() else ():
            _, local, remote, state, _, _, _, user, *_ = line.split()
            # A socket that is closing has lost its owner and is listed as root's.
            if state == "01" and local.endswith(f":{client[1]:04X}") and [_endpoint(local), _endpoint(remote)] == ends:
                return int(user)
    return None


def _stranger(caller: Caller) -> str | None:
    if not is_loopback(caller.address):
        return f"{caller.address} is another machine"
    if not all(map(is_loopback, caller.forwarded_for.replace(",", " ").split())):
        return f"a proxy at {caller.address} speaks for {caller.forwarded_for[:200]!r}"
    if sys.platform == "linux" and caller.user not in (0, os.geteuid()):
        return f"the client runs as {'an unknown user' if caller.user is None else f'user {caller.user}'}"
    return None


def _local_origin(origin: str) -> bool:
    try:
        parts = urlsplit(origin)
    except ValueError:
        return False
    host = parts.hostname or ""
    return parts.scheme in _LAUNCHER_SCHEMES or host == "wry.localhost" or is_loopback(host)


def _address(text: str | bytes) -> Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _endpoint(listed: str) -> tuple[Address | None, int]:
    """Linux prints an address as 32-bit words in the machine's byte order."""
    host, port = listed.split(":")
    return _address(b"".join(int(word, 16).to_bytes(4, sys.byteorder) for word in re.findall(".{8}", host))), int(
        port, 16
    )


def _values(given: Iterable[str], variable: str) -> list[str]:
    return ",".join([*given, os.environ.get(variable, "")]).replace(",", " ").split()
