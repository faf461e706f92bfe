import json
import os
import shutil
import subprocess
import sys

import pyarrow as pa
import pytest

import npu_insight
from npu_insight.queries.slice_args import _objects
from npu_insight.queries.tables import USER_TABLES
from tests.inputs import job, operator_bin
from tests.inputs.training_run import EPOCH_US


@pytest.fixture
def ranks(tmp_path):
    return npu_insight.open(job.write_ranks(tmp_path / "job", [100, 300]))


def rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


async def test_it_works_while_an_event_loop_is_running(ranks):
    assert ranks.ranks == ["0", "1"]
    assert ranks.rank(1).findings()[0].gain == 500_000
    assert rows(ranks.table("kernels").select(["rank", "name", "duration"]))[::3] == [
        (0, "MatMul", 100_000),
        (1, "MatMul", 300_000),
    ]


def test_a_script_needs_no_main_guard_and_the_package_loads_no_library(tmp_path):
    run = job.step()
    run.call("padding" * 500_000, 0, 1)  # large enough to be parsed in worker processes
    (script := tmp_path / "script.py").write_text(
        "import sys, npu_insight\n"
        "print({'numpy', 'pyarrow', 'asyncio'} & set(sys.modules))\n"
        "profile = npu_insight.open(sys.argv[1])\n"
        "print(profile.report().duration, len(profile.sql('FROM slices LIMIT 1')))\n"
    )
    done = subprocess.run(
        [sys.executable, script, job.write(run, tmp_path)], capture_output=True, text=True, timeout=120
    )
    assert (done.stdout.split(), done.stderr, done.returncode) == (["set()", "1000000", "1"], "", 0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_ask_too(ranks):
    script = (
        "import os, signal, sys, npu_insight\n"
        "profile = npu_insight.open(sys.argv[1])\n"
        "profile.report()\n"
        "if os.fork():\n"
        "    os.wait()\n"
        "else:\n"
        "    signal.alarm(60)\n"
        "    print(profile.report().duration)\n"
    )
    assert subprocess.run([sys.executable, "-c", script, ranks.path], capture_output=True).stdout == b"1000000\n"


def test_an_open_profile_follows_its_files(ranks, tmp_path):
    one = ranks.rank(1)
    shutil.rmtree(ranks.path)
    job.write_ranks(ranks.path, [100, 400, 100])
    assert ranks.ranks == ["0", "1", "2"]
    assert one.table("kernels")["duration"][0].as_py() == 400_000
    operator_bin.write(tmp_path / "kernel", *operator_bin.vector_blocks())
    kernel = npu_insight.open(tmp_path / "kernel")
    assert "slices" not in kernel.tables
    operator_bin.write(tmp_path / "kernel", *operator_bin.simulator_blocks(slices=[("core0", "MTE2", "MOV", 0, 4)]))
    assert "slices" in kernel.tables
    assert kernel.report().duration == 4000


def test_arguments_from_a_table_are_json_without_their_nulls():
    columns = {"n": [2**60, None, None], 'a"é': ['"\n\0', "x", None], "f": [None, 0.5, None], "b": [True, None, None]}
    table = pa.table(columns).append_column("d", pa.array([None, "矩", None]).dictionary_encode())
    assert [json.loads(text) for text in _objects(table).to_pylist()] == [
        {"n": 2**60, 'a"é': '"\n\0', "b": True},
        {'a"é': "x", "f": 0.5, "d": "矩"},
        {},
    ]


def test_every_table_has_its_documented_columns_whether_or_not_it_has_rows(ranks):
    assert set(ranks.tables) == {"kernels", "allocations", "memory_records", "slices", "slice_args", "lanes"}
    for name, declared in USER_TABLES.items():
        table = ranks.table(name)
        assert table.column_names[: len(declared.columns) + 1] == ["rank", *declared.schema.names]
        assert bool(len(table)) == (name in ranks.tables)
        assert not any(map(pa.types.is_dictionary, table.schema.types))


def test_the_timeline_reads_as_text(tmp_path):
    run = job.step()
    run.frequency(7, 1800)
    run.flow("async_npu", run.call("aten::relu", 2000, 5), run.task("Relu", 2010, 5))
    profile = npu_insight.open(job.write(run, tmp_path))
    found = profile.sql("SELECT layer, process, thread, start, duration FROM slices WHERE name = 'MatMul'")
    assert rows(found) == [("hardware", "Ascend Hardware", "Stream 2", EPOCH_US * 1000, 100_000)]
    launches = (
        "SELECT a.name, b.name AS task FROM flows JOIN slices a ON a.id = from_slice JOIN slices b ON b.id = to_slice"
    )
    assert rows(profile.sql(launches)) == [("aten::relu", "Relu")]
    assert rows(profile.sql("SELECT counter, series, value FROM counters")) == [("AI Core Freq", "MHz", 1800)]
    stack = profile.sql("SELECT args FROM slices JOIN slice_args USING (id) WHERE name = 'aten::item'")
    assert json.loads(stack["args"][0].as_py()) == {"Call stack": job.STACK}


def test_ranks_that_collected_different_metrics_share_one_table(tmp_path):
    job.write(job.step(), tmp_path / "a", 0)
    other = job.step()
    for kernel in other.kernels:
        kernel["aic_mte2_ratio"] = 0.5
    job.write(other, tmp_path / "b", 1)
    found = npu_insight.open(tmp_path).sql("SELECT rank, max(aic_mte2_ratio) FROM kernels GROUP BY 1 ORDER BY 1")
    assert rows(found) == [(0, None), (1, 0.5)]


def test_a_table_can_be_scanned_twice_in_a_query(ranks):
    found = ranks.sql("SELECT b.duration - a.duration FROM kernels a JOIN kernels b USING (name) WHERE a.rank < b.rank")
    assert sorted(rows(found)) == [(-200_000,), (0,), (200_000,)]


@pytest.mark.parametrize(
    "query",
    ["COPY (SELECT 1) TO '{folder}/out.csv'", "FROM read_text('{folder}/secret')", "SET enable_external_access = true"],
)
def test_sql_opens_no_file(ranks, tmp_path, query):
    (tmp_path / "secret").write_text("x")
    with pytest.raises(npu_insight.InsightError, match=r"disabled|locked"):
        ranks.sql(query.format(folder=tmp_path))
    assert not (tmp_path / "out.csv").exists()


def test_a_damaged_part_fails_only_the_queries_that_read_it(tmp_path):
    job.damage(path := job.write(job.step(), tmp_path), "trace_view.json")
    profile = npu_insight.open(path)
    assert rows(profile.sql("SELECT count(*) FROM kernels")) == [(3,)]
    with pytest.raises(npu_insight.InsightError, match=r"^cannot read .*trace_view\.json"):
        profile.sql("SELECT count(*) FROM slices")


def test_mistakes_are_named(ranks):
    for mistake, said in (
        (lambda: ranks.table("kernel"), "the tables are"),
        (lambda: ranks.rank(7), "it has 0, 1"),
        (lambda: ranks.sql("SELECT nothing_ FROM kernels"), "nothing_"),
        (lambda: ranks.rank(0).rank(1), "it has 0$"),
        (lambda: npu_insight.open(""), "empty"),
        (lambda: ranks.sql(" "), "no result"),
        (lambda: npu_insight.diff(ranks), "two runs"),
    ):
        with pytest.raises(npu_insight.InsightError, match=said):
            mistake()
