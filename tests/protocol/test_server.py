import asyncio
import dataclasses
import json

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosedError

from npu_insight.errors import InsightError
from npu_insight.protocol import connection, server
from npu_insight.protocol.client import BlockingClient, Client, CommandError
from npu_insight.protocol.listening import listen
from npu_insight.protocol.registry import COMMANDS
from npu_insight.protocol.server import Server
from npu_insight.protocol.static import file_response
from npu_insight.protocol.types.common import Empty
from npu_insight.protocol.types.projects import PathParams
from npu_insight.service import private_server
from tests.inputs import small


def replace_handler(monkeypatch, name, handler):
    monkeypatch.setitem(COMMANDS, name, dataclasses.replace(COMMANDS[name], handler=handler))


@pytest.mark.parametrize(
    ("frame", "request_id", "cause"),
    [
        ("{not json", -1, "not JSON"),
        ("[" * 100_000, -1, "not JSON"),
        ("[1]", -1, "not a JSON object"),
        ('{"id": 4}', 4, "no command"),
        ('{"id": 5, "command": "no/such"}', 5, "unknown command"),
        ('{"id": 6, "command": "files/get", "params": {"path": {}}}', 6, "$.path"),
        ('{"id": 7, "command": "search/count"}', 7, "no profile is open"),
    ],
    ids=range(7),
)
async def test_every_bad_request_is_answered_with_its_cause(url, frame, request_id, cause):
    async with connect(url, proxy=None) as socket:
        await socket.send(frame)
        answer = json.loads(await socket.recv())
        assert (answer["requestId"], answer["result"]) == (request_id, False)
        assert cause in answer["error"]["message"]
        await socket.send('{"id": 9, "command": "heartCheck"}')
        assert json.loads(await socket.recv())["result"]


async def test_an_oversized_request_closes_only_its_connection(monkeypatch):
    monkeypatch.setattr(server, "MAX_REQUEST_BYTES", 1000)
    async with private_server() as url, Client.connect(url) as client, connect(url, proxy=None) as socket:
        await socket.send(" " * 1001)
        with pytest.raises(ConnectionClosedError, match="exceeds limit of 1000 bytes"):
            await socket.recv()
        assert await client.heart_check() == Empty()


async def test_a_failing_handler_gives_its_cause(client, monkeypatch):
    async def failing(workspace, params):
        raise KeyError("lane")

    replace_handler(monkeypatch, "files/get", failing)
    with pytest.raises(CommandError, match="files/get failed: KeyError: 'lane'"):
        await client.call("files/get")


async def test_slow_requests_hold_up_no_other_until_the_limit(client, monkeypatch):
    gate = asyncio.Event()

    async def slow(workspace, params):
        await gate.wait()
        return Empty()

    replace_handler(monkeypatch, "remote/reset", slow)
    monkeypatch.setattr(connection, "MAX_IN_FLIGHT", 3)
    waiting = [asyncio.create_task(client.call("remote/reset")) for _ in range(2)]
    await asyncio.sleep(0)
    assert await client.call("heartCheck") == {}
    waiting.append(asyncio.create_task(client.call("remote/reset")))
    await asyncio.sleep(0)
    with pytest.raises(CommandError, match="unanswered"):
        await client.call("heartCheck")
    gate.set()
    assert await asyncio.gather(*waiting) == [{}] * 3


async def test_each_client_has_its_own_project(url, client, tmp_path):
    await client.open(small.trace(tmp_path / "a.json", 3))
    async with Client.connect(url) as other:
        await other.open(small.trace(tmp_path / "b.json", 5))
        assert (await small.count(client), await small.count(other)) == (3, 5)


async def test_the_response_to_an_import_precedes_its_events(url, tmp_path):
    params = {"path": [str(small.trace(tmp_path / "a.json"))]}
    async with connect(url, proxy=None) as socket:
        for number in range(2):  # the second time, all is cached
            await socket.send(json.dumps({"id": number, "command": "import/action", "params": params}))
            assert json.loads(await socket.recv())["requestId"] == number
            while json.loads(await socket.recv())["event"] != "allPagesSuccess":
                pass


async def test_the_blocking_client_has_the_same_typed_methods(url, tmp_path):
    path = small.trace(tmp_path / "a.json", 4)

    def script():
        with BlockingClient.connect(url) as client:
            client.open(path)
            return client.files_get(PathParams(str(tmp_path))), client.call("search/count", searchContent="op")

    folder, found = await asyncio.to_thread(script)
    assert ([file.name for file in folder.children_files], found["totalCount"]) == (["a.json"], 4)


async def test_a_client_says_when_there_is_no_server(unused_tcp_port):
    with pytest.raises(InsightError, match="cannot connect") as caught:
        async with Client.connect(f"ws://127.0.0.1:{unused_tcp_port}/?token=secret"):
            pass
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("target", ["/../secret", "/%2e%2e/secret", "/..%5csecret", "/link", "/a%00", "/" + "a" * 999])
def test_nothing_outside_the_front_end_is_served(tmp_path, target):
    root = small.write(tmp_path / "front/index.html", "page").parent
    (root / "link").symlink_to(small.write(tmp_path / "secret", "secret"))
    assert file_response(root, target).status_code == 404
    assert file_response(root, f"/{tmp_path}/secret").status_code == 404
    page = file_response(root, "/?proxy=true")
    assert (page.body, page.headers["Content-Type"]) == (b"page", "text/html")


async def test_a_slow_download_is_whole_and_an_idle_connection_does_not_hold_up_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr("npu_insight.protocol.server.HANDSHAKE_SECONDS", 0)
    page = small.write(tmp_path / "index.html", "x" * (16 << 20))
    (listening,) = listen("127.0.0.1", 0)
    address = listening.getsockname()
    async with asyncio.timeout(60), Server(None, frontend=tmp_path).serving([listening]):
        idle, idle_writer = await asyncio.open_connection(*address)
        reader, writer = await asyncio.open_connection(*address)
        writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        await asyncio.sleep(0.1)
        assert (await reader.read()).endswith(page.read_bytes())
        writer.close()
    assert await idle.read() == b""
    idle_writer.close()
