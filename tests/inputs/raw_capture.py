"""Builds raw captures, packing each record with `struct`. Times are µs after `EPOCH`, on either clock."""

import json
import struct
import zlib
from collections import defaultdict

EPOCH = 1_767_225_600_000_000_000
NONE = 2**32 - 1
ACL, MODEL, NODE, HCCL, RUNTIME = 20000, 15000, 10000, 5500, 5000
MONOTONIC, HOST_TICK, DEVICE_TICK, HOST_MHZ, DEVICE_MHZ, CORE_MHZ = 5 * 10**12, 5 * 10**11, 25 * 10**10, 100, 50, 1000
TASK_TYPES = {
    "KERNEL_AICORE": 0,
    "KERNEL_AICPU": 1,
    "EVENT_RECORD": 2,
    "MEMCPY_ASYNC": 5,
    "MAINTENANCE": 6,
    "NOTIFY_WAIT": 14,
    "NOTIFY_RECORD": 15,
    "FFTS_PLUS": 52,
    "KERNEL_AIVEC": 66,
    "FLIP_TASK": 98,
    "KERNEL_MIX_AIC": 108,
}
CORES = {"AI_CORE": 0, "AI_CPU": 1, "AI_VECTOR_CORE": 2, "MIX_AIC": 4, "MIX_AIV": 5, "HCCL": 9}
PIPES, PIPES_950 = "0x8,0xa,0x9,0xb,0xc,0xd,0x54,0x55", "0x501,0x301,0x1,0x701,0x202,0x203,0x34,0x35,0x714"
_CALL_TYPES = {ACL: 3 << 16, MODEL: 1, NODE: 100, HCCL: 1 << 16, RUNTIME: 1000}


def ns(us):
    return EPOCH + round(us * 1000)


def host_tick(us):
    return HOST_TICK + round(us * HOST_MHZ)


def device_tick(us):
    return DEVICE_TICK + round(us * DEVICE_MHZ)


def tensor(shape, output=False, form=2, data_type=1):
    return struct.pack("<11I", output, form, data_type, *shape, *[0] * (8 - len(shape)))


class RawCapture:
    def __init__(self, chip=5, devices=(0,), level=1, driver=467992, metrics="PipeUtilization", events=None):
        self.chip, self.devices, self.driver = chip, devices, driver
        self.sample = {"prof_level": f"level{level}", "llc_profiling": "read"}
        for core in "ai_core", "aiv":
            self.sample |= {
                f"{core}_profiling": "on",
                f"{core}_profiling_mode": "task-based",
                f"{core}_metrics": metrics,
                f"{core}_profiling_events": events or (PIPES_950 if chip == 15 else PIPES),
            }
        self.streams = defaultdict(bytearray)
        self.hashes = {}
        self.types = {(RUNTIME, name): code for name, code in TASK_TYPES.items()} | {(RUNTIME, "task_track"): 802}
        self.thread, self.device = 11, devices[0]

    def hash(self, text):
        """Too large for a signed number or a float."""
        return self.hashes.setdefault(text, 2**63 + zlib.crc32(text.encode()) * 1001) if text else 0

    def call(self, level, name, begin, end, item=""):
        code = self.types.setdefault((level, name), _CALL_TYPES[level] + len(self.types))
        item = item if isinstance(item, int) else self.hash(item)
        record = struct.pack("<HHIIIQQQ", 0x5A5A, level, code, self.thread, 0, host_tick(begin), host_tick(end), item)
        self.streams["host/data/aging.api_event.data"] += record

    def event(self, level, name, at, item):
        code = self.types.setdefault((level, name), _CALL_TYPES[level] + len(self.types))
        record = struct.pack("<HHIIIQQQ", 0x5A5A, level, code, self.thread, 1, host_tick(at), 2**64 - 1, item)
        self.streams["host/data/aging.api_event.data"] += record

    def host(self, kind, level, code, at, payload, length=0):
        """A record of a file such as `aging.compact.task_track`."""
        size = {"compact": 64, "additional": 256, "variable": 0}[kind.split(".")[1]]
        header = struct.pack("<HHIIIQ", 0x5A5A, level, code, self.thread, length or len(payload), host_tick(at))
        self.streams[f"host/data/{kind}"] += (header + payload).ljust(size, b"\0")

    def on_device(self, kind, size, record):
        self.streams[f"device_{self.device}/data/{kind}.{self.device}"] += record.ljust(size, b"\0")

    def launch(self, at, stream, task, kind="KERNEL_AICORE", kernel="", device=None):
        device = self.device if device is None else device
        self.call(RUNTIME, "KernelLaunch", at - 0.1, at + 0.1)
        payload = struct.pack("<HHIQQ", device, stream, task, TASK_TYPES[kind], self.hash(kernel))
        self.host("aging.compact.task_track", RUNTIME, 802, at, payload)

    def node(self, begin, end, name, kind="", core="AI_CORE", blocks=1, tensors=(), contexts=()):
        self.call(NODE, "launch", begin, end, name)
        if kind:
            payload = struct.pack("<QIQII", self.hash(name), CORES[core], self.hash(kind), blocks, 0)
            self.host("aging.compact.node_basic_info", NODE, 0, end - 0.05, payload)
        for first in range(0, len(tensors), 5):
            some = tensors[first : first + 5]
            payload = struct.pack("<QI", self.hash(name), len(some)) + b"".join(some)
            self.host("aging.additional.tensor_info", NODE, 1, end - 0.05, payload)
        if contexts:
            self.contexts(NODE, end - 0.05, name, contexts)

    def contexts(self, level, at, name, contexts):
        payload = struct.pack(f"<QI{len(contexts)}I", self.hash(name), len(contexts), *contexts)
        self.host("aging.additional.context_id_info", level, 4, at, payload)

    def _ids(self, stream, task):
        return (task & 0xFFFF, task >> 16) if self.chip == 15 else (stream, task)

    def ran(self, begin, end, stream, task, entry=0):
        """An `end` of None leaves the start without one."""
        for func, at in enumerate([begin] if end is None else [begin, end]):
            if self.chip in (1, 4):
                self.on_device("hwts.data", 64, struct.pack("<BBIHQI", func, entry, 0, task, device_tick(at), stream))
            else:
                record = struct.pack("<4HQ", entry << 10 | func, 0x6BD3, *self._ids(stream, task), device_tick(at))
                self.on_device("stars_soc.data", 32 if self.chip == 15 else 64, record)

    def subtask(self, begin, end, stream, task, context, kind):
        for func, at in (34, begin), (35, end):
            record = struct.pack("<4HQ4H", func, 0x6BD3, stream, task, device_tick(at), kind, context, 4 << 13, 0)
            self.on_device("stars_soc.data", 64, record)

    def pmu(self, begin, end, stream, task, cycles, counters, vector=False, context=None, block=False, flags=0):
        """With a `context`, the record of a mixed kernel whose main side is the cube."""
        span = struct.pack("<QQ", device_tick(begin), device_tick(end))
        counters = struct.pack(f"<{len(counters)}Q", *counters)
        if self.chip in (1, 4):
            record = struct.pack("<6xH8xQ8x", task, cycles) + counters.ljust(64, b"\0") + struct.pack("<I", stream)
            return self.on_device("aicore.data", 128, record)
        if self.chip == 15:
            head = struct.pack(
                "<4HQBB2xB11x", 42 - block, 0x6BD3, *self._ids(stream, task), cycles, 0, flags or 1, vector
            )
        else:
            kind, subtask = (int(vector), 0) if context is None else (4, 6)
            ids = (41 if block else 40, 0x6BD3, stream, task)
            head = struct.pack(
                "<4H8xBBHH10xQ8x", *ids, subtask, flags, context or 0, kind << 13 | block & vector, cycles
            )
        return self.on_device("ffts_profile.data", 128, (head + counters).ljust(112, b"\0") + span)

    def operator(self, name, at, begin, end, stream=2, task=1, kind="Add", launched="KERNEL_AICORE", **about):
        """A kernel that is launched in a node call at `at`, and runs from `begin` to `end`."""
        self.launch(at + 1, stream, task, launched, f"{name}_kernel")
        self.node(at, at + 2, name, kind, **about)
        self.ran(begin, end, stream, task)

    def flip(self, at, on_device, stream, task, number):
        payload = struct.pack("<HHHHQ", self.device, stream, task, number, 98)
        self.call(RUNTIME, "Flip", at - 0.1, at + 0.1)
        self.host("aging.compact.task_track", RUNTIME, 802, at, payload)
        self.track(14, on_device, struct.pack("<4H", stream, number, 98, task))

    def track(self, tag, at, payload):
        self.on_device("ts_track.data", 40, struct.pack("<BBHIQ", 1, tag, 40, 0, device_tick(at)) + payload)

    def step(self, at, marker, model=1, index=0, stream=3, task=0):
        self.track(10, at, struct.pack("<QQ3H", index, model, stream, task, marker))

    def transfer(self, at, name, group, plane=0, size=0, context=NONE, rdma=255):
        ids = struct.pack("<3Q6IQ2I", self.hash(name), 0, self.hash(group), 0, 1, 8, 1, plane, context, 7, 0, 0)
        self.host(
            "aging.additional.hccl_info", HCCL, 1, at, ids + struct.pack("<d3Q5I", 1.5, 0, 0, size, 0, 4, 1, 0, rdma)
        )

    def collective(self, begin, end, name, group):
        self.node(begin, end, name, name, "HCCL")
        payload = struct.pack("<BBQQQ", 0, 4, self.hash("RING"), 256, self.hash(group))
        self.host("aging.compact.hccl_op_info", NODE, 10, end - 0.05, payload)

    def ai_cpu_group(self, group, stream, streams):
        """A group whose operators run on `stream` of the AI CPU, and send their tasks to `streams`."""
        payload = struct.pack(f"<Q5I{len(streams)}I", self.hash(group), 8, 0, 0, stream, len(streams), *streams)
        self.host("unaging.additional.mc2_comm_info", NODE, 12, 1, payload)

    def report(self, kind, at, payload):
        """A record that the AI CPU wrote."""
        self.on_device("aicpu.data", 256, struct.pack("<HHIIIQ", 0x5A5A, 6000, kind, 1, 0, device_tick(at)) + payload)

    def sent(self, at, name, group, stream, task, size=0):
        """The report of one task that the AI CPU sent; the record's second entry is empty."""
        ids = struct.pack("<3Q4I2Q", self.hash(name), 0, self.hash(group), 0, 1, 8, 0, 7, device_tick(at))
        self.report(13, at, ids + struct.pack("<d3Q2I2H5B", 1.5, 0, 0, size, task, 0, stream, 0, 0, 4, 1, 0, 255))

    def expanded(self, at, group, stream, task):
        """The report that a task of the AI CPU is expanding one of the host's collectives."""
        self.report(10, at, struct.pack("<BBQQQIHI", 2, 4, self.hash("RING"), 256, self.hash(group), 8, stream, task))

    def main_task(self, at, kernel, task, is_last):
        """`kernel` and `task` are each a stream and a task id."""
        self.report(12, at, struct.pack("<5H", *self._ids(*kernel), *self._ids(*task), is_last))

    def mark(self, begin, end, message, mark=None, segment=0):
        head = struct.pack("<HHIHH4Ii", mark is not None, segment, 0, 0, 0, 4321, self.thread, 0, 2, 0)
        times = struct.pack("<5Qi", 0, host_tick(begin), host_tick(end), mark or 0, self.hash("default"), 0)
        self.host("aging.additional.msproftx", 20500, 0, end, head + times + message)

    def write(self, folder, slice_bytes=1 << 20):
        dictionaries = {
            "hash_dic": [f"{key}:{text}\n" for text, key in self.hashes.items()],
            "type_info_dic": [f"{level}_{code}:{name}\n" for (level, name), code in self.types.items()],
        }
        files = {f"host/data/unaging.additional.{k}.slice_0": "".join(v).encode() for k, v in dictionaries.items()}
        for stream, data in self.streams.items():
            for number, first in enumerate(range(0, len(data), slice_bytes)):
                files[f"{stream}.slice_{number}"] = data[first : first + slice_bytes]
        for device in None, *self.devices:
            name, suffix = ("host", "") if device is None else (f"device_{device}", f".{device}")
            (folder / name / "data").mkdir(parents=True)
            for file, text in self._metadata(device).items():
                files[f"{name}/{file}{'' if file == 'sample.json' else suffix}"] = text.encode()
        for name, data in files.items():
            (folder / name).write_bytes(data)
        return folder

    def _metadata(self, device):
        cores = {"hwts_frequency": str(DEVICE_MHZ), "aic_frequency": str(CORE_MHZ), "ai_core_num": 4, "aiv_num": 8}
        named = {"devices": "" if device is None else str(device)}
        info = named | {
            "version": "1.0",
            "platform_version": str(self.chip),
            "drvVersion": self.driver,
            "pid": "4321",
            "pid_name": "train",
            "jobInfo": "NA",
            "CPU": [{"Frequency": f"{HOST_MHZ}.000000"}],
            "DeviceInfo": [] if device is None else [cores],
        }
        files = {
            "info.json": json.dumps(info),
            "sample.json": json.dumps(
                self.sample | dict.fromkeys(["devices", "job_id"], str(64 if device is None else device))
            ),
            "start_info": json.dumps({"collectionTimeBegin": str(EPOCH // 1000), "clockMonotonicRaw": str(MONOTONIC)}),
            "end_info": json.dumps({"collectionTimeEnd": str(EPOCH // 1000 + 10**5), "clockMonotonicRaw": "0"}),
            "host_start.log": f"[{'Host' if device is None else f'Device{device}'}]\n"
            f"clock_monotonic_raw: {MONOTONIC}\ncntvct: {HOST_TICK}\ncntvct_diff: 0\n",
        }
        return files | ({} if device is None else {"dev_start.log": f"clock_monotonic_raw: 9\ncntvct: {DEVICE_TICK}\n"})


def fused_collectives(made):
    """Two kernels that compute while the AI CPU communicates for them, on a main stream 20 and a further stream 21."""
    made.ai_cpu_group("tp", 9, [20, 21])
    for nth, at in enumerate((200, 300)):
        kernel, first = 40 + nth, 1000 + 10 * nth
        made.operator("MatmulAllReduce", 40 + 10 * nth, at + 10, at + 30, task=50 + nth, kind="MatmulAllReduce")
        about = {"kind": "MatmulAllReduceMc2AicpuKernel", "launched": "KERNEL_AICPU", "core": "AI_CPU"}
        made.operator("MatmulAllReduceMc2AicpuKernel", 45 + 10 * nth, at, at + 60, 9, kernel, **about)
        tasks = [("Notify_Wait", 20, 5, 20, 20), ("Memcpy", 21, 22, 32, 11), ("Notify_Record", 20, 40, 50, 6)]
        for task, (name, stream, begin, end, entry) in enumerate(tasks, first):
            made.ran(at + begin, at + end, stream, task, entry)
            made.sent(at + 2, name, "tp", stream, task, size=20_000 * (name == "Memcpy"))
    return made


def expanded_collective(made):
    """A collective that the host leaves to the AI CPU, which runs it on a main stream 30 and a further stream 31."""
    made.ai_cpu_group("dp", 10, [30, 31])
    for at, task, kind, end in (71, 61, "NOTIFY_RECORD", 402), (77, 62, "NOTIFY_WAIT", 470):
        made.launch(at, 7, task, kind)
        made.transfer(at + 0.2, kind.title(), "dp")
        made.call(HCCL, "master", at - 0.5, at + 0.5, "hcom_allGather_")
        made.ran(400 + 3 * (task - 61), end, 7, task, entry=7)
    about = {"kind": "allgatherAicpuKernel", "launched": "KERNEL_AICPU", "core": "AI_CPU"}
    made.operator("allgatherAicpuKernel", 73, 405, 420, 10, 60, **about)
    made.collective(70, 79, "hcom_allGather_", "dp")
    made.expanded(406, "dp", 10, 60)
    made.main_task(407, (10, 60), (30, 2000), False)
    made.main_task(419, (10, 60), (30, 2003), True)
    tasks = [
        ("Notify_Wait", 30, 408, 410),
        ("Memcpy", 31, 425, 445),
        ("Memcpy", 30, 430, 440),
        ("Notify", 30, 450, 460),
    ]
    for task, (name, stream, begin, end) in enumerate(tasks, 2000):
        made.ran(begin, end, stream, task, entry=11)
        made.sent(410, name, "dp", stream, task, size=20_000 * (name == "Memcpy"))
    return made


def training(**options):
    """Two kernels, a collective that overlaps the first, and memory of each kind."""
    made = RawCapture(**options)
    made.operator("matmul", 10, 100, 120, kind="MatMul", blocks=4, tensors=[tensor([8, 16]), tensor([8], output=True)])
    made.call(ACL, "aclnnMatmul", 10, 13)
    made.pmu(101, 119, 2, 1, 40_000, [0, 10_000, 400, 0, 20_000, 0, 100, 1])
    made.operator("add", 20, 150, 160, task=2, core="AI_VECTOR_CORE", launched="KERNEL_AIVEC")
    made.launch(32, 7, 1, "MEMCPY_ASYNC")
    made.transfer(32.5, "Memcpy", "world", plane=1, size=40_000)
    made.call(HCCL, "master", 31, 33, "hcom_allReduce_")
    made.collective(30, 34, "hcom_allReduce_", "world")
    made.ran(110, 130, 7, 1, entry=11)
    for at, name, size, total in (9, "matmul", 2048, 2048), (19, "add", 512, 2560), (25, "matmul", -2048, 512):
        request = struct.pack("<QqQQQII", len(name), size, made.hash(name), total, 8192, 0, 0)
        made.host("aging.additional.task_memory_info", NODE, 6, at, request)
    made.host("unaging.additional.static_op_mem", NODE, 11, 1, struct.pack("<q5QI", 1536, 0, 0, NONE - 1, 0, 0, 1))
    made.on_device("npu_module_mem.data", 24, struct.pack("<IIQQ", 3, 0, host_tick(40), 4096))
    made.on_device("npu_mem.data", 32, struct.pack("<IIQQQ", 50, 1, 0, 1024, 2048))
    return made
