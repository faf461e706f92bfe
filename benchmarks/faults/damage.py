"""Kills, and files that change under the server."""

import asyncio
import contextlib
import itertools
import resource
import shutil
from collections.abc import AsyncIterator

import psutil

from benchmarks.faults.rig import Rig
from benchmarks.inputs import write_rank
from benchmarks.servers import Running
from npu_insight.errors import InsightError
from npu_insight.protocol.client import Client, CommandError
from npu_insight.storage.cache import Cache


@contextlib.asynccontextmanager
async def _importing(rig: Rig, server: Running) -> AsyncIterator[Client]:
    """A client, at a random moment of its import."""
    async with Client.connect(server.url) as client:
        opening = asyncio.create_task(client.open(rig.profile, wait=False))
        await asyncio.sleep(rig.random.uniform(0, rig.import_seconds))
        yield client
        with contextlib.suppress(InsightError):
            await opening


async def killed_importing(rig: Rig) -> None:
    """SIGKILL at a random moment of an import."""
    rig.empty_cache()
    async with rig.server(doomed=True) as server, _importing(rig, server):
        family = server.family()
        server.process.kill()
    await rig.expect_end(family)
    async with rig.server() as server:
        await rig.expect_recovery(server)


async def killed_editing(rig: Rig) -> None:
    """SIGKILL while a project is renamed again and again: it keeps the last name confirmed, or the next."""
    prefix, confirmed = f"project {rig.random.getrandbits(32)} ", 0
    async with rig.server(doomed=True) as server, Client.connect(server.url) as client:
        await client.call("import/action", projectName=f"{prefix}0", path=[str(rig.profile)])
        before = await _projects(client)
        asyncio.get_running_loop().call_later(rig.random.uniform(0, 0.2), server.process.kill)
        with contextlib.suppress(InsightError):
            for number in itertools.count(1):
                names = {"oldProjectName": f"{prefix}{confirmed}", "newProjectName": f"{prefix}{number}"}
                await client.call("files/updateProjectExplorer", names)
                confirmed = number
    async with rig.server() as server, Client.connect(server.url) as client:
        tree = before.pop(f"{prefix}0")
        rig.tally["answers"] += 1
        if (after := await _projects(client)) not in [before | {f"{prefix}{confirmed + n}": tree} for n in (0, 1)]:
            rig.fault("wrong", f"the project list is {list(after)}")


async def _projects(client: Client) -> dict[str, object]:
    return {
        each.project_name: each.children for each in (await client.files_get_project_explorer()).project_directory_list
    }


async def worker_killed(rig: Rig) -> None:
    """A worker process is killed during an import."""
    rig.empty_cache()
    async with rig.server() as server:
        async with _importing(rig, server) as client:
            with contextlib.suppress(psutil.Error):
                rig.random.choice(server.process.children()).kill()
            await client.wait_for("allPagesSuccess")
            await rig.ask_all(client, may_refuse=True)
        await rig.expect_recovery(server)


async def full_disk(rig: Rig) -> None:
    """Writes fail past a random size, through the limit on file size, and then work again."""
    rig.empty_cache()
    async with rig.server() as server, Client.connect(server.url) as client:
        await client.heart_check()
        _limit_files(server, rig.random.randrange(1 << 12, 1 << 19))
        try:
            await client.open(rig.profile, wait=False)
        except CommandError as error:
            rig.refused(error, allowed=True)
        await rig.ask_all(client, may_refuse=True)
        _limit_files(server, resource.RLIM_INFINITY)
        await rig.expect_recovery(server)


def _limit_files(server: Running, size: int) -> None:
    for process in server.family():
        process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


async def damaged_store(rig: Rig) -> None:
    """Every store has bytes overwritten or is cut short, before or after it is opened."""
    async with rig.server() as server:
        await rig.expect_recovery(server)
    async with rig.server() as server, Client.connect(server.url) as client:
        if opened_first := rig.random.random() < 0.5:
            await client.open(rig.profile)
        for entry in Cache(rig.cache).entries():
            with entry.path.open("r+b") as file:
                for _ in range(rig.random.choice([1, 20])):
                    file.seek(rig.random.randrange(entry.size))
                    file.write(rig.random.randbytes(8))
                file.truncate(rig.random.choice([entry.size, entry.size, rig.random.randrange(entry.size)]))
        if not opened_first:
            await client.open(rig.profile, wait=False)
        await rig.ask_all(client, may_refuse=True)
        await rig.expect_recovery(server)
    rig.empty_cache()


async def input_changed(rig: Rig) -> None:
    """An open input is rewritten or deleted: it answers as it was, and as it is once opened again."""
    aside = rig.profile.with_name("aside")
    async with rig.server() as server, Client.connect(server.url) as client:
        await client.open(rig.profile)
        shutil.copytree(rig.profile, aside)
        write_rank(rig.profile.parent, 0, 0.1, rig.random.getrandbits(32))
        await rig.ask_all(client)
        async with Client.connect(server.url) as other:
            await other.open(rig.profile)
            if await other.call("search/count", searchContent="mat") == rig.right[0]:
                rig.fault("wrong", "a rewritten input was answered from its old store")
        shutil.rmtree(rig.profile)
        await rig.ask_all(client)
        aside.rename(rig.profile)
        await rig.expect_recovery(server)


async def cache_trimmed(rig: Rig) -> None:
    """The cache has room for nothing, and is cleared by another process, while it is in use."""
    rig.empty_cache()
    async with rig.server(NPU_INSIGHT_CACHE_GB="0") as server:
        async with _importing(rig, server) as client:
            Cache(rig.cache).clear()
            await client.wait_for("allPagesSuccess")
            Cache(rig.cache).clear()
            await rig.ask_all(client)
        await rig.expect_recovery(server)
