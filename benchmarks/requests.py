"""A seeded request for every command, drawn from what a server has shown of a profile."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
PIXELS = 1111


def units(unit: Json) -> Iterator[Json]:
    yield unit
    for child in unit.get("children", []):
        yield from units(child)


@dataclass
class Scene:
    """An open profile. `slices` fills as lanes are drawn, each with its lane."""

    path: str
    body: Json
    card: Json
    rng: random.Random = field(default_factory=random.Random)
    slices: list[tuple[Json, Json]] = field(default_factory=list)

    @property
    def who(self) -> Json:
        name = self.card["unit"]["metadata"]["cardId"]
        return {"rankId": name, "cardId": name, "dbPath": self.card["dbPath"]}

    def lanes(self, kind: str) -> list[Json]:
        return [unit["metadata"] for unit in units(self.card["unit"]) if unit["type"] == kind]

    def window(self, *shares: float) -> Json:
        end = self.card["maxTimeStamp"]
        width = max(1, int(end * self.rng.choice(shares or (1, 0.3, 0.01))))
        start = self.rng.randrange(max(1, end - width + 1))
        return {"startTime": start, "endTime": start + width, "timePerPx": width / PIXELS}

    def page(self, *columns: str) -> Json:
        number = self.rng.choice([1, 1, 2])
        order = {"orderBy": self.rng.choice(columns), "order": self.rng.choice(["ascend", "descend"])}
        return {"current": number, "currentPage": number, "pageSize": 20} | order

    def table(self, *columns: str) -> Json:
        whole = {"startTime": 0, "endTime": 0}
        return self.page(*columns) | self.rng.choice([whole, self.window(0.5)]) | {"filterCondition": []}

    def slice(self) -> Json:
        """A slice that was drawn, in every spelling that a command wants."""
        lane, drawn = self.rng.choice(self.slices)
        place = {"pid": lane["processId"], "tid": lane["threadId"], "metaType": lane["metaType"]}
        return place | {key: drawn[key] for key in ("id", "name", "startTime", "endTime", "duration", "depth")}

    def search(self) -> Json:
        name, exact = self.slice()["name"], self.rng.random() < 0.3
        text = name if exact else name[-4:].lower()
        return {"searchContent": text, "isMatchCase": False, "isMatchExact": exact, "metadataList": []}

    def pick(self, key: str) -> str:
        return str(self.rng.choice(self.body[key]))


def _lane(scene: Scene) -> Json:
    lane = scene.rng.choice(scene.lanes("thread"))
    return {key: lane[key] for key in ("processId", "threadId", "metaType")} | scene.window()


def _process(scene: Scene) -> Json:
    process = scene.rng.choice([unit for unit in scene.card["unit"]["children"] if unit["type"] == "process"])
    return (
        {key: process["metadata"][key] for key in ("processId", "metaType")} | {"unitType": "process"} | scene.window()
    )


def _counter(scene: Scene) -> Json:
    lane = scene.rng.choice(scene.lanes("counter"))
    return (
        {"pid": lane["processId"]} | {key: lane[key] for key in ("threadId", "threadName", "metaType")} | scene.window()
    )


def _events(scene: Scene) -> Json:
    lane, _ = scene.rng.choice(scene.slices)
    names = {"processName": lane["processId"], "threadName": lane["threadName"], "metaType": lane["metaType"]}
    place = {"pid": lane["processId"], "tid": lane["threadId"], "threadIdList": [lane["threadId"]]}
    return scene.table("duration", "start") | place | names


def _repeats(scene: Scene) -> Json:
    one = scene.slice()
    lanes = {"processes": [{"pid": one["pid"], "tidList": [one["tid"]]}], "metaTypeList": [one["metaType"]]}
    return scene.page("duration", "timestamp") | scene.window(1) | lanes | {"name": one["name"]}


def _curve(scene: Scene) -> Json:
    one = scene.slice()
    return {"fileId": scene.who["rankId"], "pid": one["pid"], "tid": one["tid"], "x": one["name"], "type": "1"}


def _alignment(scene: Scene) -> Json:
    one = scene.slice()
    start = str(int(scene.card["startTime"]) + one["startTime"])
    return one | {"sliceName": one["name"], "fileId": scene.who["dbPath"], "startTime": start, "alignType": "LEFT"}


def _layer(*columns: str) -> Callable[[Scene], Json]:
    layers = ["Python", "CANN", "Ascend Hardware"]
    return lambda s: s.table(*columns) | {"layer": s.rng.choice(layers), "isQueryTotal": True, "searchName": ""}


def _operators(groups: list[str], *columns: str) -> Callable[[Scene], Json]:
    return lambda s: s.page(*columns) | {"group": s.rng.choice(groups), "topK": s.rng.choice([15, -1])}


def _each(
    prefix: str, names: str, make: Callable[[Scene], Json] = lambda scene: {}
) -> dict[str, Callable[[Scene], Json]]:
    return {prefix + name: make for name in names.split()}


_GROUPS = ["Operator Type", "Input Shape"]
_ADVISORS = "aclnn_operator affinity_api affinity_optimizer aicpu_operator operatorDispatch operator_fusion"

TIMELINE: dict[str, Callable[[Scene], Json]] = {
    "unit/threadTraces": _lane,
    "unit/threadTracesSummary": _process,
    "unit/threads": lambda s: s.window(0.3, 0.01) | {"metadataList": [s.slice()]},
    "unit/threadDetail": Scene.slice,
    "unit/flows": lambda s: s.slice() | {"isSimulation": s.body["isSimulation"]},
    "unit/counter": _counter,
    "unit/eventView": _events,
    "search/count": Scene.search,
    "search/slice": lambda s: s.search() | {"index": 1},
    "search/all/slices": lambda s: s.search() | s.page("duration", "timestamp"),
    "query/all/same/operators/duration": _repeats,
    "flow/categoryList": lambda s: {},
    "create/curve": _curve,
    "timeline/rankOffset": _alignment,
}
KERNEL: dict[str, Callable[[Scene], Json]] = {
    **_each("source/", "code/file api/line api/line/dynamic api/instructions api/instructions/dynamic",
            lambda s: {"sourceName": s.pick("sourceList"), "coreName": s.pick("coreList")}),
    **_each("source/details/", "baseInfo computeworkload interCoreLoadAnalysis roofline memoryGraph memoryTable",
            lambda s: {"blockId": str(s.rng.randrange(2)), "isCompared": False}),
    **_each("source/", "cache/cachelineRecords queryTopWarpStallReason"),
}  # fmt: skip
MODEL: dict[str, Callable[[Scene], Json]] = {
    "flow/categoryEvents": lambda s: s.window() | {"category": s.rng.choice(["async_npu", "HostToDevice"])},
    "unit/systemView": _layer("totalTime", "numberCalls"),
    "unit/systemViewTrace": _layer("startTime", "duration"),
    "unit/kernelDetails": lambda s: s.table("duration", "startTime", "name"),
    "unit/kernelDetail": lambda s: {"name": s.slice()["name"]},
    "unit/one/kernelDetail": lambda s: (one := s.slice()) | {"timestamp": one["startTime"]},
    "unit/kernelE2ETime": lambda s: s.table("") | {"pathType": "all", "sortField": "endToEndTime", "sortOrder": "desc"},
    "kernel/total/list": lambda s: s.table("totalTime") | {"group": "Operator Type", "topK": 0},
    "systemView/overall": lambda s: s.table(""),
    "systemView/overall/more/details": lambda s: s.table("duration") | {"categoryList": ["Computing Time", "Conv"]},
    "systemView/systemViewFtraceStat": lambda s: s.table(""),
    "memcpy/total/list": lambda s: s.table(""),
    "memcpy/detail/list": lambda s: s.table("duration") | {"categoryList": ["2"]},
    **_each("", "expertAnalysis/AICoreFreq tableData/nameList tableData/detail"),
    **_each("Memory/view/", "type resourceType operatorSize", lambda s: {"type": "Overall"}),
    "Memory/view/memoryUsage": lambda s: {"type": s.rng.choice(["Overall", "Stream", "Component"])},
    "Memory/view/operator": lambda s: s.page("size", "allocationTime", "name") | {"type": "Overall"},
    "Memory/view/component": lambda s: s.page("totalReserved"),
    **_each("Memory/view/staticOpMemory", "Graph List Size", lambda s: s.page("size") | {"graphId": "0"}),
    "Memory/find/slice": lambda s: {"id": str(s.rng.randrange(1, 20)), "name": "aten::empty"},
    **_each("operator/", "category compute_unit statistic exportDetails", _operators(_GROUPS, "totalTime", "count")),
    "operator/details": _operators(["Operator"], "duration", "name"),
    "operator/more_info": lambda s: (
        _operators(_GROUPS[:1], "duration")(s) | {"opType": "Cast", "accCore": "AI_VECTOR_CORE"}
    ),
    **_each("advisor/", _ADVISORS, lambda s: s.table("duration")),
}
PROJECT: dict[str, Callable[[Scene], Json]] = {
    **_each("", "heartCheck moduleConfig/get files/getProjectExplorer global/cancelBaseline"),
    "files/get": lambda s: {"path": s.path},
    "files/checkProjectValid": lambda s: {"projectName": s.path, "dataPath": [s.path]},
    "unit/setCardAlias": lambda s: {"cardAlias": f"card {s.rng.randrange(99)}"},
    "parse/cards": lambda s: {"cards": [], "dbPaths": []},
}
ONCE: dict[str, Callable[[Scene], Json]] = {
    "global/setBaseline": lambda s: {
        "projectName": s.path,
        "filePath": s.body["children"][0]["children"][0]["filePath"],
    },
    "files/updateProjectExplorer": lambda s: {"oldProjectName": s.path, "newProjectName": "renamed"},
    "remote/delete": lambda s: {"rankId": []},
    "remote/reset": lambda s: {},
    "files/deleteProjectExplorer": lambda s: {"projectName": "absent", "dataPath": []},
    "files/clearProjectExplorer": lambda s: {"projectNameList": ["absent"]},
}
"""These change what is open, so they are sent once, last, and in this order."""

COVERED = {"import/action", *TIMELINE, *KERNEL, *MODEL, *PROJECT, *ONCE}
