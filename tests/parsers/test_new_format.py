"""A format that is added as CONTRIBUTING.md says."""

import pytest

import npu_insight
from npu_insight.parsers.base import FoundProfile, Job, Kind
from npu_insight.parsers.discovery import FORMATS
from npu_insight.storage.table import Part


def find(listing):
    files = tuple(listing.folder / name for name in listing.files if name.endswith(".ops"))
    job = Job("tests.inputs.parsers:bare_kernels", (Part.KERNELS,), files)
    return [FoundProfile(Kind.TRACE, listing.folder, files[0], rank_id="0", jobs=(job,))] if files else []


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS, "operator list", find)
    (tmp_path / "run.ops").touch()
    return tmp_path


def test_names_and_times_are_enough_for_a_report(folder):
    report = npu_insight.open(folder).report()
    assert report.duration == 10_000
    assert [part.value for part in report.section("time").blocks[0].parts] == [7000, 0, 3000]


async def test_names_and_times_are_enough_for_the_pages(folder, client):
    await client.open(folder)
    assert [row["name"] for row in (await client.call("unit/kernelDetails"))["kernelDetails"]] == ["a", "b"]
    assert (await client.call("advisor/operator_fusion"))["count"] == 0
