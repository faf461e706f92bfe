import os
import socket
import sys

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from npu_insight.errors import InsightError
from npu_insight.protocol.access import Access, Caller, socket_owner

ME = os.geteuid() if hasattr(os, "geteuid") else None
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who owns a socket")


@pytest.mark.parametrize(
    "origin",
    ["", "wry://localhost", "https://wry.localhost", "vscode-webview://a1", "http://localhost:8888", "http://[::1]:1"],
)
def test_own_user_is_admitted_from_local_pages(origin):
    assert Access().refusal(Caller("127.0.0.1", origin=origin, user=ME)) is None


@pytest.mark.parametrize(
    "origin", ["null", "https://news.example", "http://localhost.example", "http://127.0.0.1.example", "http://["]
)
def test_other_pages_need_the_token(origin):
    access = Access("secret")
    assert "--allow-origin" in access.refusal(Caller("127.0.0.1", origin=origin, host=origin[7:], user=ME))
    assert access.refusal(Caller("127.0.0.1", "/?proxy=true&token=secret", origin, user=ME)) is None


@pytest.mark.parametrize("target", ["/", "/?token=", "/?token=secre", "/?token=%ff", "/secret"])
def test_another_machine_needs_the_right_token(target):
    cause = Access("secret").refusal(Caller("192.0.2.7", target))
    assert "another machine" in cause
    assert "secret" not in cause


@linux
def test_another_user_is_refused_but_root_is_not():
    assert f"user {ME + 1}" in Access().refusal(Caller("127.0.0.1", user=ME + 1))
    assert "unknown user" in Access().refusal(Caller("::1"))
    assert Access().refusal(Caller("::ffff:127.0.0.1", user=0)) is None


def test_a_proxy_speaks_for_others_only_once_declared(monkeypatch):
    caller = Caller("127.0.0.1", origin="http://box:80", host="box:80", forwarded_for="192.0.2.7", user=ME)
    assert "--trust-proxy" in Access.configured().refusal(caller)
    monkeypatch.setenv("NPU_INSIGHT_TRUST_PROXY", "127.0.0.0/8, ::1")
    access = Access.configured()
    assert access.refusal(caller) is None
    assert access.refusal(Caller("127.0.0.1", origin="http://other", host="box", forwarded_for="192.0.2.7"))
    assert access.refusal(Caller("127.0.0.1", origin="http://box:9880", host="box")) is None


def test_settings_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("NPU_INSIGHT_ALLOW_ORIGIN", "https://Hub.example/")
    monkeypatch.setenv("NPU_INSIGHT_TOKEN", "given")
    access = Access.configured()
    assert (access.token, access.generated) == ("given", False)
    assert access.refusal(Caller("127.0.0.1", origin="https://hub.example", user=ME)) is None
    with pytest.raises(InsightError, match="address or a network"):
        Access.configured(proxies=["nginx"])


@linux
def test_the_owner_of_a_connection_is_found():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        assert socket_owner(client.getsockname(), server.getsockname()) == ME
        assert socket_owner(client.getsockname(), ("127.0.0.2", server.getsockname()[1])) is None


async def test_a_real_refusal_is_logged_without_the_token(url, caplog):
    bare, _, token = url.partition("?token=")
    with caplog.at_level("DEBUG", logger="npu_insight"):
        with pytest.raises(InvalidStatus, match="403"):
            await connect(bare, origin="https://news.example", proxy=None)
        async with connect(url, origin="https://news.example", proxy=None), connect(bare, proxy=None):
            pass
    assert "NPU_INSIGHT_ALLOW_ORIGIN" in caplog.text
    assert token not in caplog.text
