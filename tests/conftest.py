import contextlib
import functools

import hypothesis
import jsonschema
import msgspec
import pytest

from npu_insight.importing.opening import opened
from npu_insight.protocol.client import Client
from npu_insight.protocol.registry import COMMANDS, EVENTS
from npu_insight.service import private_server

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test has a home, a cache and a project list of its own."""
    folder = tmp_path_factory.mktemp("home")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in ("TOKEN", "ALLOW_ORIGIN", "TRUST_PROXY", "CACHE_GB"):
        monkeypatch.delenv(f"NPU_INSIGHT_{name}", raising=False)
    for name in ("XDG_CONFIG_HOME", "XDG_DOWNLOAD_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NPU_INSIGHT_CACHE", str(folder / "cache"))
    monkeypatch.setenv("NPU_INSIGHT_DATA", str(folder / "data"))
    return folder


@pytest.fixture
async def open_card():
    """`card = await open_card(path)`: the first profile under a path."""
    async with contextlib.AsyncExitStack() as stack:

        async def open_first(path):
            return (await stack.enter_async_context(opened(path)))[0]

        yield open_first


@pytest.fixture
async def url():
    """A real server, in this process."""
    async with private_server() as address:
        yield address


@functools.cache
def validator(kind):
    return jsonschema.Draft202012Validator(msgspec.json.schema(kind))


class CheckedClient(Client):
    """Holds every body to its command's schema."""

    async def exchange(self, frame):
        answer = await super().exchange(frame)
        if "body" in answer:
            validator(COMMANDS[frame["command"]].body).validate(answer["body"])
        return answer


@pytest.fixture
async def client(url):
    """`await client.open(path)`, then `await client.call(command, wireName=value)`."""
    async with CheckedClient.connect(url) as connected:
        yield connected
    for kind in EVENTS.values():
        for body in connected.events[kind.name]:
            validator(kind.body).validate(body)
