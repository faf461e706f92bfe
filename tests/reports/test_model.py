import json

import jsonschema
import msgspec
import pytest

import npu_insight
from tests.inputs import job
from tests.inputs.training_run import PYTHON, Run

MB = 1 << 20


def report_on(run, folder):
    return npu_insight.open(job.write(run, folder, 0)).report()


def test_a_step_leads_with_its_communication_and_the_call_that_awaits_it(tmp_path):
    report = report_on(job.step(), tmp_path)
    assert report.duration == 1_000_000
    assert [part.value for part in report.section("time").blocks[0].parts] == [150_000, 700_000, 150_000]
    assert "70% is communication" in report.summary
    gains = [(finding.rule, finding.gain) for finding in report.findings]
    assert gains == [("exposed-communication", 700_000), ("blocking-call", 150_000), ("host-bound", 150_000)]
    assert report.findings[0].evidence[-1].value == 599_000
    assert report.findings[1].title == "The host is blocked in .item() for 700 µs, at train.py:42 in log"
    jsonschema.validate(json.loads(report.to_json()), msgspec.json.schema(npu_insight.Report))


def test_operators_gaps_and_memory(tmp_path):
    report = report_on(job.step(steps=2), tmp_path)
    operators = [(row["Type"], row["Calls"], row["Total"]) for row in job.table(report, "operators", 0)]
    assert operators == [("MatMul", 2, 200_000), ("Add", 2, 100_000)]
    assert job.table(report, "gaps")[0] == {"Idle": 150_000, "At": 100_000, "The host was in": "aten::add"}
    assert [row["Computing"] for row in job.table(report, "time")] == [150_000, 150_000]
    assert [metric.value for metric in report.section("memory").blocks[0].metrics] == [140 * MB, 20_000, 200 * MB]
    alive = [(row["Alive at the peak"], row["Size"]) for row in job.table(report, "memory")]
    assert alive == [("(from before the capture)", 100 * MB), ("aten::mm", 30 * MB), ("aten::add", 10 * MB)]


def test_a_wait_is_named_after_the_outermost_call_and_the_users_frame_on_its_own_thread(tmp_path):
    run = Run()
    run.call("aten::elsewhere", 0, 900, tid=1)
    for name, start, duration in (("train.py(7): load", 5, 800), ("torch/x.py(1): move", 8, 700)):
        run.call(name, start, duration, tid=9, cat="python_function")
    run.slice("aten::to", 10, 600, PYTHON, 9, cat="cpu_op")
    run.slice("aten::copy_", 20, 500, PYTHON, 9, cat="cpu_op")
    run.cann("AscendCL@aclrtSynchronizeStream", 30, 400)
    (blocker,) = job.table(report_on(run, tmp_path), "host", 0)
    assert (blocker["Call"], blocker["Python"], blocker["Total"]) == ("aten::to", "train.py:7 in load", 400_000)


def test_a_trace_without_its_table_of_operators_has_them_from_its_lanes(tmp_path):
    run = job.step()
    run.kernels.clear()
    run.task("EVENT_WAIT", 300, 700)
    report = report_on(run, tmp_path)
    assert [row["Type"] for row in job.table(report, "operators")] == ["MatMul", "Add"]
    assert (report.findings[0].rule, report.findings[0].gain) == ("exposed-communication", 700_000)


def test_a_run_with_no_device_work_says_so(tmp_path):
    run = Run()
    run.call("aten::add", 0, 10)
    report = report_on(run, tmp_path)
    assert (report.duration, report.findings) == (None, [])
    assert report.summary.startswith("No operator was recorded")


@pytest.mark.parametrize("name", ["trace_view.json", "kernel_details.csv", "memory_record.csv"])
def test_a_damaged_file_is_named_and_the_rest_still_reported(tmp_path, name):
    job.damage(path := job.write(job.step(), tmp_path), name)
    report = npu_insight.open(path).report()
    assert report.findings[0].gain == 700_000
    assert name in " ".join(report.warnings)


def test_the_profilers_start_and_stop_neither_hide_a_finding_nor_count_in_a_diff(tmp_path):
    run = Run()
    run.kernel("Conv", 9000, 100)
    run.state("Free", 0, 9000)
    run.state("Computing", 9000, 100)
    report = report_on(run, tmp_path)
    assert (report.duration, [finding.rule for finding in report.findings]) == (9_100_000, ["dominant-operator"])
    assert npu_insight.diff(tmp_path, tmp_path).runs[0].duration == 100_000


def test_a_diff_ranks_by_time_and_shows_a_regression_inside_a_win(tmp_path):
    before = job.write(job.step(), tmp_path / "a")
    after = job.write(job.step(matmul=160, meet=800), tmp_path / "b", extra_megabytes=8)
    diff = npu_insight.diff(before, before, after)
    assert diff.percent == -20
    assert [(change.name, change.times) for change in diff.changes] == [
        ("Communication, not overlapped", [700_000, 700_000, 440_000]),
        ("MatMul", [100_000, 100_000, 160_000]),
    ]
    assert [(row["Alive at the peak"], row["Change"]) for row in job.table(diff, "memory")] == [("aten::mm", 8 * MB)]
    assert "Slower, inside the win" in diff.to_text(full=True)
    jsonschema.validate(json.loads(diff.to_json()), msgspec.json.schema(npu_insight.Diff))


def test_runs_of_different_length_are_compared_per_step(tmp_path):
    diff = npu_insight.diff(job.write(job.step(), tmp_path / "a"), job.write(job.step(steps=3), tmp_path / "b"))
    assert (diff.percent, diff.changes) == (0, [])
    assert "per step" in diff.summary


def test_a_narrow_screen_keeps_each_row_on_one_line(tmp_path):
    lines = npu_insight.open(job.write(job.step(), tmp_path)).report().to_text(width=32).splitlines()
    table = lines[lines.index("Top operators") + 1 :][:3]
    assert [line.split()[:2] for line in table] == [["Type", "Calls"], ["MatMul", "1"], ["Add", "1"]]
