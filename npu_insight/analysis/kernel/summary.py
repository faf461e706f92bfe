"""What is known of a kernel's run. Times are in µs, shares in percent, and what was not collected is None or empty."""

import msgspec

AI_CORES = {"Ascend910B2": 24, "Ascend910B3": 20, "Ascend910B4": 20, "Ascend910B4-1": 20, "Ascend310P3": 8}


class CoreTimes(msgspec.Struct):
    """How long each core of one kind (`cube`, `vector` or `aicore`) ran."""

    kind: str
    times: dict[str, float]

    @property
    def mean(self) -> float:
        return sum(self.times.values()) / len(self.times)

    @property
    def slowest(self) -> tuple[str, float]:
        return max(self.times.items(), key=lambda item: item[1])


class PipeUse(msgspec.Struct):
    """One pipe, as the mean over the cores of one kind."""

    kind: str
    pipe: str
    share: float
    """Of the cores' own time."""
    busy: float | None = None
    instructions: float | None = None
    transfer_bytes: float | None = None
    """The mean size of a transfer."""


class PathUse(msgspec.Struct):
    """One path between memories, as the mean over the cores that have it."""

    path: str
    bandwidth: float
    """In GB/s."""
    peak_share: float | None
    bytes: float | None
    total: float
    """The bandwidth of all cores together."""


class CacheUse(msgspec.Struct):
    """One cache, over all blocks."""

    cache: str
    hits: int
    misses: int

    @property
    def hit_rate(self) -> float:
        return 100 * self.hits / (self.hits + self.misses)


class RoofPoint(msgspec.Struct):
    """A row of the table of rooflines."""

    chart: str
    path: str
    bandwidth: float
    peak: float
    intensity: float
    performance: float

    @property
    def roof_share(self) -> float:
        return 100 * self.performance / min(self.peak, self.bandwidth * self.intensity)

    @property
    def bound(self) -> str:
        return "memory" if self.bandwidth * self.intensity < self.peak else "compute"


class CoreOverlap(msgspec.Struct):
    """For how long one core of a trace transferred, computed, and did both."""

    core: str
    span: float
    transfer: float
    compute: float
    both: float

    @property
    def hideable(self) -> float:
        """The time that perfect overlap would save."""
        return min(self.transfer, self.compute) - self.both


class Spot(msgspec.Struct):
    """A source line or an instruction, with its cost over all cores."""

    file: str
    line: int
    text: str
    cost: int
    share: float
    address: int | None = None
    pipe: str = ""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file else f"{self.address or 0:#x}"


class Code(msgspec.Struct):
    """The cost of the kernel's code, dearest first."""

    unit: str = ""
    """`cycles`, `samples` or `executions`: the best measure of cost that was collected."""
    lines: list[Spot] = []
    """A line includes the code that is inlined into it."""
    own_lines: list[Spot] = []
    """A line has only the instructions that were compiled from it."""
    instructions: list[Spot] = []
    conflicts: list[Spot] = []
    """The instructions that had UB bank conflicts."""
    vector_utilization: float | None = None
    sources: dict[str, list[str]] = {}


class Kernel(msgspec.Struct):
    """One run."""

    name: str = ""
    soc: str = ""
    type: str = ""
    duration: float | None = None
    block_dim: int | None = None
    mix_block_dim: int | None = None
    frequency: int | None = None
    rated_frequency: int | None = None
    cores: list[CoreTimes] = []
    pipes: list[PipeUse] = []
    paths: list[PathUse] = []
    caches: dict[str, CacheUse] = {}
    conflict_share: float | None = None
    """The share of the vector cores' time lost to UB bank conflicts."""
    roofs: list[RoofPoint] = []
    stalls: dict[str, int] = {}
    overlap: list[CoreOverlap] = []
    code: Code = msgspec.field(default_factory=Code)

    def times(self, kind: str) -> CoreTimes | None:
        return next((cores for cores in self.cores if cores.kind == kind), None)

    @property
    def launch(self) -> tuple[int, int] | None:
        """The blocks, and the cores that the chip has for them."""
        if not self.block_dim or not (cores := AI_CORES.get(self.soc)):
            return None
        if self.type == "vector":
            return self.block_dim, 2 * cores
        return min(self.block_dim, self.mix_block_dim or self.block_dim), cores

    @property
    def blocks_a_core(self) -> float:
        """How many blocks the mean working core runs, one after another. The counters are for one block."""
        return max(1, self.launch[0] / self.launch[1]) if self.launch else 1

    @property
    def counters_fit(self) -> bool:
        """False if a block ran for far longer than the kernel: they were then measured on runs that differ."""
        return not self.duration or all(cores.slowest[1] <= 1.5 * self.duration for cores in self.cores)

    @property
    def critical_kinds(self) -> list[str]:
        """The kinds of core that run nearly to the end, and so decide the duration."""
        longest = max((cores.slowest[1] for cores in self.cores), default=0)
        kinds = [cores.kind for cores in self.cores if cores.slowest[1] >= 0.8 * longest]
        return kinds or list(dict.fromkeys(use.kind for use in self.pipes))
