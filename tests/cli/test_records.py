import json

import pytest

from tests.inputs.processes import cli
from tests.inputs.raw_capture import RawCapture, tensor


@pytest.fixture
def capture(tmp_path):
    made = RawCapture()
    for at in (10, 20):
        made.node(at, at + 5, "Add\x1b[2J", "Add", tensors=[tensor([2, 3])])
    made.on_device("novel.data", 8, b"")
    return made.write(tmp_path / "PROF_1")


def test_the_listing_counts_each_kind_and_names_unknown_files(capture):
    result = cli("records", capture.parent)
    rows = [line.split() for line in result.stdout.splitlines()[1:]]
    assert rows[0] == ["api", "2", "PROF_1/host/data/aging.api_event.data"]
    assert [row[:2] for row in rows[1:]] == [["node_basic_info", "2"], ["tensor_info", "2"]]
    assert "device_0/data/novel.data.0" in result.stderr


def test_a_kind_is_printed_with_its_names(capture):
    output = cli("records", capture, "tensor_info", "--limit", 1).stdout
    (record,) = map(json.loads, output.splitlines())
    assert (record["name_text"], record["tensors"][0]["shape"][:3]) == ("Add\x1b[2J", [2, 3, 0])
    assert "\x1b" not in output


def test_a_misspelt_kind_is_refused_with_suggestions(capture):
    result = cli("records", capture, "tensor")
    assert (result.returncode, result.stdout) == (2, "")
    assert "tensor_info" in result.stderr
