import statistics

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import npu_insight
from npu_insight.analysis.collectives import Ledger, identities
from tests.inputs import job, operator_bin

FILES = ("trace_view.json", "kernel_details.csv", "memory_record.csv", "operator_memory.csv")


def test_the_slow_rank_its_operator_and_those_that_only_wait(tmp_path):
    report = npu_insight.open(job.write_ranks(tmp_path, [100, 100, 750, 100])).report()
    assert [(each.rule, each.gain) for each in report.findings[:2]] == [
        ("slow-rank", 650_000),
        ("late-rank", 650_000),
    ]
    assert "exposed-communication" not in [finding.rule for finding in report.findings]
    rows = [(row["Rank"], row["Waits"], row["Verdict"]) for row in job.table(report, "ranks")]
    assert rows == [("2", 0, "slow"), *((rank, 650_000, "only waits") for rank in "013")]
    assert [(row["Rank"], row["Operator"], row["Excess"]) for row in job.table(report, "causes")] == [
        ("2", "MatMul", 650_000)
    ]


def test_ranks_in_step_blame_nobody(tmp_path):
    report = npu_insight.open(job.write_ranks(tmp_path, [100, 105])).report()
    assert [finding.rule for finding in report.findings] == ["exposed-communication", "blocking-call", "host-bound"]


def test_a_bad_rank_fails_alone_but_gives_a_diff_no_verdict(tmp_path):
    job.damage(job.write_ranks(tmp_path, [100, 100, 300]) / "node0", *FILES)
    profile = npu_insight.open(tmp_path)
    report = profile.report()
    assert [row["Rank"] for row in job.table(report, "ranks")] == ["2", "1"]
    assert report.warnings[0].startswith("rank 0: ")
    assert profile.sql("SELECT DISTINCT rank FROM kernels ORDER BY 1")["rank"].to_pylist() == [1, 2]
    with pytest.raises(npu_insight.InsightError, match="node0"):
        npu_insight.diff(tmp_path, tmp_path)


def test_unrelated_runs_are_listed_and_not_taken_for_ranks(tmp_path):
    operator_bin.write(tmp_path / "kernel", *operator_bin.vector_blocks())
    job.write(job.step(), tmp_path / "a")
    other = job.step(meet=2000)
    other.kernels[-1]["Name"] = "hcom_allReduce__2_0_1"
    job.write(other, tmp_path / "b")
    report = npu_insight.open(tmp_path).report()
    assert report.kind == "list"
    assert [row["Profile"] for row in job.table(report, "profiles")] == ["b/run_ascend_pt", "a/run_ascend_pt", "kernel"]


def test_of_two_runs_in_one_folder_the_latest_is_reported_and_a_diff_refuses(tmp_path):
    for run, (begin, matmuls) in enumerate({0: (700, 100), 5000: (100, 600)}.items()):
        for rank, matmul in enumerate(matmuls):
            job.write(job.step(matmul=matmul, begin=begin), tmp_path / f"run{run}_rank{rank}", rank)
    report = npu_insight.open(tmp_path).report()
    assert "this is the latest" in report.summary
    assert [(row["Rank"], row["Waits"]) for row in job.table(report, "ranks")] == [("1", 0), ("0", 500_000)]
    assert [row["Profile"][:4] for row in job.table(report, "profiles")] == ["run0", "run0"]
    with pytest.raises(npu_insight.InsightError, match="several runs"):
        npu_insight.diff(tmp_path, tmp_path)


@pytest.mark.parametrize(("begin", "kind"), [(5000, "list"), (20, "ranks")])
def test_one_number_twice_is_a_second_run_unless_they_ran_together(tmp_path, begin, kind):
    job.write(job.step(), tmp_path / "a", 0)
    job.write(job.step(begin=begin), tmp_path / "b", 0)
    assert npu_insight.open(tmp_path).report().kind == kind


def test_collectives_match_by_group_name_and_turn_and_sends_do_not():
    def durations(names, groups):
        rows = pa.table({"name": names, "start": range(len(names)), "duration": range(10, 10 + len(names))})
        return dict(zip(*identities(rows, groups), strict=True))

    ours, theirs = durations(["a", "a", "b", "hcom_send"], "gggg"), durations(["hcom_send", "b", "a", "a"], "ghgg")
    assert sorted((ours[key], theirs[key]) for key in ours.keys() & theirs.keys()) == [(10, 12), (11, 13)]


@given(st.lists(st.dictionaries(st.integers(-4, 4), st.integers(0, 50)), min_size=1, max_size=5))
def test_the_ledger_agrees_with_a_table_of_every_rank(ranks):
    ledger = Ledger()
    for rank in ranks:
        ledger.add(*np.array(sorted(rank.items()), np.int64).reshape(-1, 2).T)
    times = {key: [rank[key] for rank in ranks if key in rank] for rank in ranks for key in rank}
    waiting = ledger.waiting()
    assert [each.waited for each in waiting] == [
        sum(time - min(times[key]) for key, time in rank.items()) for rank in ranks
    ]
    assert [each.shared for each in waiting] == [sum(len(times[key]) > 1 for key in rank) for rank in ranks]
    caused = sum(statistics.mean(sorted(each)[1:]) - min(each) for each in times.values() if each[1:])
    assert sum(each.caused for each in waiting) == pytest.approx(caused, abs=len(ranks) / 2)
