"""Many and ill-behaved clients."""

import asyncio
import contextlib
import time

import orjson
from websockets.asyncio.client import connect

from benchmarks.faults.rig import QUESTIONS, Rig
from npu_insight.protocol.client import Client

_CROWD = 50
_REQUESTS = 1600
_DEAF_GROWTH_MB = 200


async def crowd(rig: Rig) -> None:
    """50 clients with mixed requests, beside one client with the same requests."""

    async def work(client: Client, count: int, first: int) -> None:
        for number in range(first, first + count):
            await rig.ask(client, number % len(QUESTIONS))

    async with rig.server() as server, contextlib.AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(Client.connect(server.url)) for _ in range(_CROWD)]
        await asyncio.gather(*(client.open(rig.profile) for client in clients))
        await rig.ask_all(clients[0])
        rates = []
        for group in (clients[:1], clients):
            begun = time.perf_counter()
            await asyncio.gather(*(work(each, _REQUESTS // len(group), first) for first, each in enumerate(group)))
            rates.append(_REQUESTS / (time.perf_counter() - begun))
        print(f"  requests a second: {rates[0]:.0f} from one client, {rates[1]:.0f} from {_CROWD}")


async def deaf_client(rig: Rig) -> None:
    """A client asks for thousands of large answers and reads none."""
    wide = {"processId": "100", "threadId": "1", "endTime": 10**10, "timePerPx": 10**6}
    async with rig.server() as server, connect(server.url, proxy=None, close_timeout=0, max_size=None) as deaf:
        await deaf.send(orjson.dumps({"id": 0, "command": "import/action", "params": {"path": [str(rig.profile)]}}))
        while b"allPagesSuccess" not in await deaf.recv(decode=False):
            pass
        deaf.transport.pause_reading()
        before = server.megabytes()
        for number in range(3000):
            await deaf.send(orjson.dumps({"id": number, "command": "unit/threadTraces", "params": wide}))
        await rig.expect_recovery(server)
        await asyncio.sleep(1)
        if (growth := server.megabytes() - before) > _DEAF_GROWTH_MB:
            rig.fault("leftovers", f"the server grew by {growth:.0f} MB")
        deaf.transport.abort()


async def vanishing_client(rig: Rig) -> None:
    """A client's connection breaks in the middle of its import."""
    rig.empty_cache()
    async with rig.server() as server:
        socket = await connect(server.url, proxy=None)
        await socket.send(orjson.dumps({"id": 0, "command": "import/action", "params": {"path": [str(rig.profile)]}}))
        await asyncio.sleep(rig.random.uniform(0, rig.import_seconds))
        socket.transport.abort()
        await rig.expect_recovery(server)


async def two_servers(rig: Rig) -> None:
    """Two servers import one profile into one cache at once."""
    rig.empty_cache()
    async with rig.server() as first, rig.server() as second:
        await asyncio.gather(rig.expect_recovery(first), rig.expect_recovery(second))
