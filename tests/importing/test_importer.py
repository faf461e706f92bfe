import asyncio
import contextlib

import psutil
import pytest

from npu_insight.errors import InsightError
from npu_insight.importing import importer as module
from npu_insight.importing.importer import Importer
from npu_insight.parsers.base import Job
from npu_insight.storage.cache import Cache
from npu_insight.storage.table import Part
from tests.inputs import small


@pytest.fixture
async def importer(monkeypatch):
    monkeypatch.setattr(module, "SMALL_BYTES", 0)
    async with contextlib.aclosing(Importer()) as made:
        yield made


@pytest.fixture
def path(tmp_path):
    return small.write(tmp_path / "input.txt", "first")


def job(path, then="", **more):
    return Job("tests.inputs.parsers:parse", (Part.KERNELS,), (path,), {"then": then}, **more)


def runs(path):
    return path.with_suffix(".runs").read_text().split() if path.with_suffix(".runs").exists() else []


async def text(importer, job):
    load = importer.acquire(job)
    try:
        return await (await load.store()).document("text", str)
    finally:
        importer.release(load)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


async def test_an_input_is_parsed_once_until_it_changes(importer, path):
    assert await asyncio.gather(text(importer, job(path)), text(importer, job(path))) == ["first"] * 2
    assert (await text(importer, job(path)), len(runs(path))) == ("first", 1)
    path.write_text("later")
    assert await text(importer, job(path)) == "later"


async def test_a_deferred_job_runs_only_once_it_is_waited_for(importer, path, tmp_path):
    load = importer.acquire(job(path, deferred=True))
    assert await text(importer, job(small.write(tmp_path / "other.txt", "other"))) == "other"
    assert (runs(path), load.ready) == ([], None)
    assert await (await load.store()).document("text", str) == "first"


async def test_a_deferred_job_never_answers_from_a_later_input(importer, path):
    load = importer.acquire(job(path, deferred=True))
    path.write_text("later")
    with pytest.raises(InsightError, match=r"input\.txt has changed since it was opened"):
        await load.store()


async def test_a_full_cache_keeps_the_stores_in_use_and_no_others(tmp_path):
    cache = Cache(tmp_path / "cache", limit=0)
    jobs = [job(small.write(tmp_path / f"{number}.txt", "text")) for number in range(8)]
    async with contextlib.aclosing(Importer(cache)) as importer:
        await text(importer, jobs[0])
        loads = [importer.acquire(each) for each in jobs[1:]]
        await asyncio.gather(*(load.store() for load in loads))
    assert {entry.path.stem for entry in cache.entries()} == {load.key for load in loads}
    assert [len(runs(each.files[0])) for each in jobs] == [1] * 8


async def test_a_damaged_store_is_rebuilt(importer, path):
    await text(importer, job(path))
    importer.cache.entries()[0].path.write_bytes(b"rubbish" * 999)
    assert await text(importer, job(path)) == "first"


@pytest.mark.parametrize(
    ("then", "cause"), [("die", "worker process ended"), ("rewrite", "changed while"), ("fill the disk", "No space")]
)
async def test_a_failed_import_names_its_input_and_leaves_nothing(importer, path, then, cause):
    with pytest.raises(InsightError, match=cause) as caught:
        await text(importer, job(path, then))
    assert path.name in str(caught.value)
    assert not [each for each in importer.cache.root.rglob("*") if each.is_file()]
    assert await text(importer, job(path)) == path.read_text()


async def test_an_import_is_cancelled_when_its_last_user_lets_go(importer, path):
    load, again = importer.acquire(job(path, "hang")), importer.acquire(job(path, "hang"))
    await until(lambda: runs(path))
    importer.release(load)
    await asyncio.sleep(0)
    assert psutil.pid_exists(int(runs(path)[0]))
    importer.release(again)
    await until(lambda: not psutil.pid_exists(int(runs(path)[0])))
    assert await text(importer, job(path)) == "first"
    assert len(importer.cache.entries()) == 1


async def test_a_spreading_parser_reports_progress_and_stops_when_cancelled(importer, path):
    load = importer.acquire(job(path, "hang", spread=True))
    await until(lambda: load.progress == 0.5)
    importer.release(load)
    await until(lambda: not list((importer.cache.root / "building").iterdir()))
    assert not importer.cache.entries()


async def test_a_parser_in_a_worker_reports_progress(importer, path):
    load = importer.acquire(job(path, "hang"))
    await until(lambda: load.progress == 0.5)
    path.with_suffix(".go").touch()
    assert await (await load.store()).document("text", str) == "first"
