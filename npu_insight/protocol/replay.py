"""Plays a recorded session against a server, and says what differs."""

import asyncio
import contextlib
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from npu_insight.errors import InsightError
from npu_insight.protocol.client import IMPORT, RESET, Client
from npu_insight.protocol.recording import Frame

_SHOWN_PER_STEP = 3
_BY_TIMING = {"parse/progress", "parse/fail"}
"""How often these come, and whether a warning comes in one or in the response, depends on the machine's speed."""
_BY_ORDER = {"startTime", "maxTimeStamp", "offset"}
"""These fields of `parse/success` depend on which cards were ready first."""
_NEW_FILES = {"operator/exportDetails": "filePath"}
"""These fields name a file that the command made, anew each time."""


@dataclass
class Outcome:
    """How many answers and events were compared, and a line for each difference."""

    compared: int = 0
    differences: list[str] = field(default_factory=list)

    def note(self, place: str, found: Sequence[str]) -> None:
        self.compared += 1
        self.differences += [f"{place}: {each}" for each in found]


def relocate(value: Any, moves: Mapping[str, str]) -> Any:
    """`value` with each old path in its strings replaced by the new one."""
    if isinstance(value, dict):
        return {key: relocate(item, moves) for key, item in value.items()}
    if isinstance(value, list):
        return [relocate(item, moves) for item in value]
    for old, new in moves.items() if isinstance(value, str) else ():
        value = value.replace(old, new)
    return value


def differences(recorded: Any, actual: Any, path: str = "") -> Iterator[str]:
    """Floats agree to 1e-9. A key that the recording lacks is no difference: later releases may add fields."""
    if isinstance(recorded, dict) and isinstance(actual, dict):
        for key, value in recorded.items():
            yield from (
                differences(value, actual[key], f"{path}/{key}") if key in actual else [f"{path}/{key} is missing"]
            )
    elif isinstance(recorded, list) and isinstance(actual, list):
        if len(recorded) != len(actual):
            yield f"{path} has {len(actual)} items, recorded {len(recorded)}"
        else:
            for index, pair in enumerate(zip(recorded, actual, strict=True)):
                yield from differences(*pair, f"{path}/{index}")
    elif not (math.isclose(recorded, actual) if type(recorded) is type(actual) is float else recorded == actual):
        yield f"{path} is {actual!r:.80}, recorded {recorded!r:.80}"


async def replay(frames: Sequence[Frame], url: str, timeout: float) -> Outcome:
    """Send the requests one at a time, each client's on its own connection, awaiting events where they came."""
    outcome, clients, overtaken = Outcome(), dict[int, Client](), _overtaken(frames)
    responses: defaultdict[tuple[int, Any], list[dict[str, Any]]] = defaultdict(list)
    for frame in frames:
        if frame.answer and frame.answer["type"] == "response":
            responses[frame.client, frame.answer["requestId"]].append(frame.answer)
    async with contextlib.AsyncExitStack() as stack:
        for line, frame in enumerate(frames, 2):
            if frame.client not in clients:
                clients[frame.client] = await stack.enter_async_context(Client.connect(url))
            client, request, answer = clients[frame.client], frame.request, frame.answer
            if _is_request(request):
                recorded = (responses[frame.client, request["id"]] or [{}]).pop(0)
                by_timing = line in overtaken and not recorded.get("result")
                name, step = request.get("command"), _ask(client, request, {} if by_timing else recorded)
            elif answer and answer["type"] == "event" and answer["event"] not in _BY_TIMING and line not in overtaken:
                name, step = answer["event"], _expect(client, answer)
            else:
                continue
            try:
                found = await asyncio.wait_for(step, timeout)
            except (TimeoutError, InsightError) as error:
                found = [str(error) or f"nothing came within {timeout:g} s"]
            outcome.note(f"line {line} {name}", found)
    return outcome


def _is_request(request: Any) -> bool:
    return isinstance(request, dict) and isinstance(request.get("id"), int | str)


def _overtaken(frames: Sequence[Frame]) -> set[int]:
    """The lines of requests and events that overlap an import by their client, which may have cut them short."""
    lines: set[int] = set()
    unanswered: defaultdict[int, dict[Any, int]] = defaultdict(dict)
    imports: defaultdict[int, set[Any]] = defaultdict(set)
    for line, frame in enumerate(frames, 2):
        waiting, importing = unanswered[frame.client], imports[frame.client]
        if _is_request(frame.request) and frame.request.get("command") == IMPORT:
            importing.add(frame.request["id"])
        elif _is_request(frame.request):
            waiting[frame.request["id"]] = line
        elif frame.answer and frame.answer["type"] == "response":
            waiting.pop(frame.answer["requestId"], None)
            importing.discard(frame.answer["requestId"])
        elif frame.answer and importing and frame.answer["event"] != RESET:
            lines.add(line)
        if importing:
            lines.update(waiting.values())
            waiting.clear()
    return lines


async def _ask(client: Client, request: dict[str, Any], recorded: dict[str, Any]) -> list[str]:
    if request.get("command") == IMPORT:
        client.forget_events()
    wanted = {key: recorded[key] for key in ("result", "body") if key in recorded}
    if "body" in wanted and (new_file := _NEW_FILES.get(recorded["command"])):
        wanted["body"] = {key: value for key, value in wanted["body"].items() if key != new_file}
    answer = await client.exchange(request)
    if wanted.get("result") and not answer["result"] and "error" in answer:
        return [f"refused: {answer['error']['message']}"]
    return _first(differences(wanted, answer))


async def _expect(client: Client, event: dict[str, Any]) -> list[str]:
    """Cards finish in any order, so an event is matched with the one for the same card."""
    wanted = {key: value for key, value in event["body"].items() if key not in _BY_ORDER}
    for count in itertools.count(1):
        arrived = await client.wait_for(event["event"], count)
        if _subject(arrived[count - 1]) == _subject(wanted):
            break
    return _first(differences(wanted, arrived.pop(count - 1)))


def _subject(body: dict[str, Any]) -> list[object]:
    ranks = body.get("rankList") or body.get("memoryResult") or []
    return [body.get("dbPath"), body.get("dbId"), *(rank["rankId"] for rank in ranks)]


def _first(found: Iterator[str]) -> list[str]:
    return list(itertools.islice(found, _SHOWN_PER_STEP))
