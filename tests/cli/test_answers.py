import json
import os
import subprocess
import sys

import pytest

from npu_insight.cli import main
from tests.inputs import job, operator_bin
from tests.inputs.processes import CLI


@pytest.fixture
def run(monkeypatch, capsys):
    """The command line, in this process: gives its status, its output and its errors."""
    monkeypatch.setattr(main, "keep_lean", lambda: None)
    monkeypatch.delenv("NPU_INSIGHT_DEBUG", raising=False)

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["npu-insight", *map(str, words)])
        try:
            status = main.main()
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


def test_a_report_as_text_json_and_html(run, tmp_path):
    ranks = job.write_ranks(tmp_path / "job", [100, 300])
    status, out, err = run("report", ranks, "--rank", 1, "--html", tmp_path / "page.html")
    assert (status, err, "\x1b" in out) == (0, "", False)
    assert "50% is communication" in out
    assert "50% is communication" in (tmp_path / "page.html").read_text("utf-8")
    assert json.loads(run("report", ranks, "--json")[1])["kind"] == "ranks"


def test_a_diff_exits_1_only_for_a_regression(run, tmp_path):
    fast, slow = job.write(job.step(), tmp_path / "a"), job.write(job.step(meet=1100), tmp_path / "b")
    kernel, empty = operator_bin.write(tmp_path / "k", *operator_bin.vector_blocks()), job.Run().write(tmp_path / "e")
    for paths, limit, expected in (
        ((fast, slow), 9.9, 1),
        ((fast, slow), 10, 0),
        ((slow, fast), 0, 0),
        ((fast, slow, fast), 0, 0),
        ((fast, slow), "nan", 2),
        ((fast,), 5, 2),
        ((fast, kernel), 5, 2),
        ((fast, empty), 5, 2),
        ((fast, tmp_path / "absent"), 5, 2),
    ):
        status, _, err = run("diff", *paths, "--fail-above", limit)
        assert (status, err.count("\n")) == (expected, expected > 0), (paths, limit, err)


def test_a_mistake_in_usage_is_one_line(run, tmp_path):
    for words in (
        ["report"],
        ["repot"],
        ["diff", "a", "b", "--bad"],
        ["report", "a", "--html", tmp_path / "no/a.html"],
    ):
        status, out, err = run(*words)
        assert (status, out, err.count("\n")) == (2, "", 1)
    assert run("--help")[0] == run("--version")[0] == 0


@pytest.mark.parametrize(
    ("words", "status"),
    [("sql a --csv", 0), ("diff a b --fail-above 5", 1), ("import a absent", 2)],
)
def test_a_closed_pipe_changes_no_status(tmp_path, words, status):
    job.write(job.step(), tmp_path / "a")
    job.write(job.step(meet=1100), tmp_path / "b")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as closed:
        done = subprocess.run([*CLI, *words.split()], stdout=closed, stderr=subprocess.PIPE, cwd=tmp_path)
    assert (done.returncode, done.stderr.count(b"\n")) == (status, status > 0)


def test_a_pipe_gets_utf8_in_any_locale(tmp_path):
    job.write(job.step(), tmp_path / "矩阵")
    done = subprocess.run(
        [*CLI, "import", tmp_path], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, "矩阵" in done.stdout.decode()) == (0, True)


def test_html_does_not_replace_a_profile_that_was_taken_for_its_file(run, tmp_path):
    kernel = operator_bin.write(tmp_path, *operator_bin.vector_blocks())
    file = next(tmp_path.rglob("*.bin"))
    content = file.read_bytes()
    assert run("diff", "--html", file, kernel, kernel)[0] == 2
    assert file.read_bytes() == content


def test_sql_as_a_table_csv_and_json(run, tmp_path):
    path = job.write(job.step(name="=矩阵\x1b"), tmp_path)
    query = (
        "SELECT name, sum(duration) AS ns, NULL::INT AS gap FROM kernels WHERE NOT communication GROUP BY 1 ORDER BY 2"
    )
    lines = run("sql", path, query)[1].splitlines()
    assert [lines[0], *lines[2:]] == ["name           ns   gap", "Add         50000  NULL", r"=矩阵\x1b  100000  NULL"]
    assert run("sql", path, query, "--csv")[1] == "name,ns,gap\nAdd,50000,\n'=矩阵\x1b,100000,\n"
    assert json.loads(run("sql", path, query, "--json")[1])[1] == {"name": "=矩阵\x1b", "ns": 100_000, "gap": None}
    assert run("sql", path, "FROM kernels WHERE false", "--json")[1] == "[]\n"
    assert "memory_records" in run("sql", path)[1]


def test_a_long_table_says_that_it_was_cut(run, tmp_path):
    path = job.write(job.step(), tmp_path)
    _, out, err = run("sql", path, "FROM range(1001)")
    assert (out.count("\n"), "first 1,000 rows" in err) == (1002, True)
    assert run("sql", path, "FROM range(1000)")[2] == ""
    status, out, err = run("sql", path, "SELEC 1")
    assert (status, out, err.count("\n")) == (2, "", 1)
