import asyncio
import contextlib
import os
import sqlite3
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npu_insight.errors import InputError, StorageError
from npu_insight.storage.cache import Cache
from npu_insight.storage.manifest import immutable_uri
from npu_insight.storage.memo import Memo
from npu_insight.storage.projects import Listed, ProjectList
from npu_insight.storage.store import Store
from npu_insight.storage.table import Column, Part, Table
from npu_insight.storage.writer import StoreWriter

NUMBERS = Table("numbers", Part.KERNELS, "", (Column("n", pa.int64(), ""), Column("s", pa.string(), "")), chunk_rows=4)


@contextlib.asynccontextmanager
async def stored(path, *batches, fill=lambda out: None):
    with contextlib.closing(StoreWriter(path, [])) as out:
        for batch in batches:
            out.append(NUMBERS, pa.table({"n": pa.array(batch, pa.int64())}))
        fill(out)
        out.finish()
    store = await Store.open(path, Memo())
    try:
        yield store
    finally:
        await store.close()


@given(st.lists(st.lists(st.integers(-(2**63), 2**63 - 1), max_size=9), max_size=4))
def test_rows_come_back_whole_and_by_chunk(tmp_path_factory, batches):
    values = [value for batch in batches for value in batch]

    async def check():
        async with stored(tmp_path_factory.mktemp("s") / "store", *batches) as store:
            assert (await store.table(NUMBERS)).to_pydict() == {"n": values, "s": [None] * len(values)}
            (chunks,) = await store.chunks(NUMBERS, ["n"], range(-(-len(values) // 4)))
            assert [list(chunk) for chunk in chunks] == [values[i : i + 4] for i in range(0, len(values), 4)]

    asyncio.run(check())


async def test_one_table_fails_alone(tmp_path):
    def fill(out):
        out.fail(NUMBERS, "a.csv has no column n")
        out.put_document("note", {"a": 1})

    async with stored(tmp_path / "store", fill=fill) as store:
        assert (await store.document("note", dict), await store.document("absent", dict)) == ({"a": 1}, None)
        with pytest.raises(InputError, match="no column n"):
            await store.table(NUMBERS)


async def test_a_changed_byte_is_noticed_and_the_store_dropped(tmp_path):
    path = tmp_path / "store"
    async with stored(path, fill=lambda out: out.put_blob("text", b"precious")):
        pass
    path.write_bytes(path.read_bytes().replace(b"precious", b"previous"))
    store = await Store.open(path, Memo())
    with pytest.raises(StorageError, match="damaged"):
        await store.blobs(["text"])
    await store.close()
    assert store.damaged


async def test_the_memo_shares_a_computation_and_keeps_to_its_budget():
    memo, calls = Memo(2500), []

    async def make():
        calls.append(1)
        await asyncio.sleep(0)
        return bytes(1000)

    await asyncio.gather(memo.get("a", make), memo.get("a", make))
    assert len(calls) == 1
    for key in "bac":
        await memo.get(key, make)
    assert [memo.peek(key) is not None for key in "abc"] == [True, False, True]


def test_the_least_recently_used_stores_are_trimmed(tmp_path):
    cache = Cache(tmp_path, limit=250)
    with cache.workshop():
        pass
    for age, key in enumerate("abcd"):
        cache.path(key).write_bytes(bytes(100))
        os.utime(cache.path(key), (age, age))
    cache.touch("a")
    cache.trim(keep={"b"})
    assert [entry.path.stem for entry in cache.entries()] == ["a", "d", "b"]


def test_a_sweep_spares_live_imports(tmp_path):
    cache = Cache(tmp_path)
    with cache.workshop() as live:
        (tmp_path / f"building/{'dead' * 8}").mkdir()
        (tmp_path / f"building/{'dead' * 8}.lock").touch()
        cache.sweep()
        assert {path.stem for path in live.parent.iterdir()} == {live.name}
    assert not list(live.parent.iterdir())


FORMAT_1 = """
CREATE TABLE inputs (id INTEGER PRIMARY KEY, project TEXT NOT NULL, path TEXT NOT NULL, profiles TEXT NOT NULL,
                     UNIQUE (project, path));
CREATE TABLE removed (project TEXT NOT NULL, path TEXT NOT NULL, PRIMARY KEY (project, path));
CREATE TABLE aliases (handle TEXT PRIMARY KEY, alias TEXT NOT NULL);
INSERT INTO inputs VALUES (1, 'job', '/run', '[{"kind": "trace", "path": "/run/a", "rank_id": "0"}]');
INSERT INTO removed VALUES ('job', '/run/b');
INSERT INTO aliases VALUES ('/run/a/x.db', 'slow');
"""


@pytest.mark.parametrize("version", [1, 99])
async def test_a_project_list_of_format_1_opens_and_a_later_one_is_left_alone(tmp_path, version):
    listing = ProjectList(tmp_path)
    with contextlib.closing(sqlite3.connect(listing.path)) as database:
        database.executescript(f"{FORMAT_1} PRAGMA user_version = {version}")
    if version == 1:
        project = (await listing.all())["job"]
        assert (project.inputs, project.removed) == ({"/run": [Listed("trace", "/run/a", "0")]}, {"/run/b"})
        assert await listing.aliases() == {"/run/a/x.db": "slow"}
    else:
        before = listing.path.read_bytes()
        with pytest.raises(StorageError, match="later release"):
            await listing.delete(["job"])
        assert listing.path.read_bytes() == before


async def test_many_small_appends_keep_their_order(tmp_path):
    table = Table("many", Part.KERNELS, "", NUMBERS.columns, chunk_rows=150)

    def fill(out):
        for number in range(400):
            out.append(table, pa.table({"n": [number]}))

    async with stored(tmp_path / "store", fill=fill) as store:
        assert (await store.table(table))["n"].to_pylist() == list(range(400))


def test_a_network_share_is_spelled_as_sqlite_takes_it():
    share = SimpleNamespace(absolute=lambda: PureWindowsPath(r"\\nas\cache\a #1.store"))
    assert immutable_uri(share) == "file:////nas/cache/a%20%231.store?mode=ro&immutable=1"


def test_a_sweep_leaves_what_is_not_ours(tmp_path):
    (tmp_path / "building/Cargo").mkdir(parents=True)
    (tmp_path / "building/Cargo.lock").touch()
    Cache(tmp_path).sweep()
    assert len(list((tmp_path / "building").iterdir())) == 2


def test_a_sweep_passes_over_a_cache_that_cannot_be_looked_at(tmp_path):
    cache = Cache(tmp_path / ("long" * 99))
    cache.sweep()
    assert not cache.touch("key")
