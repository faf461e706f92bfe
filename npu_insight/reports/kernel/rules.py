"""The findings of a kernel."""

import math

from npu_insight.analysis.kernel.counters import CARRIED
from npu_insight.analysis.kernel.summary import AI_CORES, Kernel, PipeUse
from npu_insight.analysis.kernel.trace import TRANSFER_PIPES
from npu_insight.reports.document import Metric
from npu_insight.reports.findings import Fired, Registry
from npu_insight.reports.units import counted, number, percent, size, time

RULES = Registry[Kernel]()

GOOD_TRANSFER_BYTES = 16 << 10
"""From here on, Ascend C's guide to best practice expects a transfer to reach the path's full bandwidth."""

_RELIEF = {
    "Cube": "Use a narrower data type, or pad less, so that the cube does less work.",
    "Vector": "Use fewer or fused vector instructions, a narrower data type, and full masks.",
    "Scalar": "Hoist address and tiling arithmetic out of loops, and replace GetValue and SetValue with vector calls. "
    "In a mixed kernel, first check that it is not just waiting for the other cores.",
    "MTE1": "Use larger base tiles, so that each load from L1 is reused more often.",
    "MTE2": "Read less: keep reused data in L1 or UB, use larger tiles, and align GM addresses to 512 bytes.",
    "MTE3": "Write less: keep intermediate results in UB, and align GM addresses to 512 bytes.",
    "FIXP": "Accumulate in L0C for longer before writing out, and align the output to 512 bytes.",
}


def _part(kernel: Kernel, share: float) -> float | None:
    """This percentage of the duration, in nanoseconds."""
    return kernel.duration and kernel.duration * 10 * min(max(share, 0), 100)


def deciding_pipes(kernel: Kernel) -> list[PipeUse]:
    """The pipes of the cores that decide the duration, the busiest first."""
    uses = [use for use in kernel.pipes if use.kind in kernel.critical_kinds and kernel.counters_fit]
    return sorted(uses, key=lambda use: -use.share)


def place(use: PipeUse) -> str:
    return "AI cores" if use.kind == "aicore" else f"{use.kind} cores"


def _activity(use: PipeUse) -> Metric:
    return Metric(f"{use.pipe} active", use.share, "%", place(use))


@RULES.rule(
    "saturated-pipe",
    when="A pipe is active for 80% of its cores' time or more.",
    gain="duration × min(its share, 1 - the share of the next busiest pipe on those cores)",
    remedy="Give that pipe less to do.",
)
def saturated_pipe(kernel: Kernel) -> Fired | None:
    uses = deciding_pipes(kernel)
    if not uses or (top := uses[0]).share < 80:
        return None
    others = [use for use in uses[1:] if use.kind == top.kind][:1]
    gain = _part(kernel, min(top.share, 100 - others[0].share)) if others else None
    title = f"{top.pipe} is the bottleneck: it is active for {percent(top.share)} of the time on the {place(top)}"
    carried = CARRIED.get((top.kind, top.pipe))
    rates = [Metric("All cores together", use.total, "GB/s", use.path) for use in kernel.paths if use.path == carried]
    return Fired(title, [*map(_activity, [top, *others]), *rates], gain, _RELIEF.get(top.pipe, ""))


@RULES.rule(
    "pipes-take-turns",
    when="The counters show no pipe active for as much as 60% of the time, and there is no trace to say more.",
    gain="duration × (1 - the busiest pipe's share)",
    remedy="Let transfers overlap compute: double-buffer the queues, and drop barriers that no dependency needs.",
)
def pipes_take_turns(kernel: Kernel) -> Fired | None:
    uses = deciding_pipes(kernel)
    if kernel.overlap or len(uses) < 2 or (top := uses[0]).share >= 60:
        return None
    title = f"The pipes wait for one another: even the busiest, {top.pipe}, is active for only {percent(top.share)}"
    return Fired(title, [*map(_activity, uses[:3])], _part(kernel, 100 - top.share))


@RULES.rule(
    "no-overlap",
    when="In a trace, under half of the shorter of transfer and compute time overlaps the other, on the "
    "longest-running core that does both, and the rest is 5% of the duration or more.",
    gain="min(transfer time, compute time) - the time in which both run",
    remedy="Double-buffer the queues, so that the next tile is copied while this one is computed.",
)
def no_overlap(kernel: Kernel) -> Fired | None:
    core = max((core for core in kernel.overlap if core.transfer and core.compute), key=lambda c: c.span, default=None)
    if not core or core.hideable <= core.both or core.hideable < 0.05 * (kernel.duration or 0):
        return None
    times = {"Transfer": core.transfer, "Compute": core.compute, "Both at once": core.both}
    evidence = [Metric(name, round(value * 1000), "ns", core.core) for name, value in times.items()]
    share = percent(100 * core.both / min(core.transfer, core.compute))
    return Fired(f"Transfers and compute take turns: {share} of the possible overlap", evidence, core.hideable * 1000)


@RULES.rule(
    "small-transfers",
    when="MTE2 or MTE3 is active for at least 10% of the time, in 16 or more transfers a core of a mean under 16 KiB.",
    gain="duration × min(that pipe's share, 1 - the share of the busiest other pipe on those cores, Scalar aside)",
    remedy="Copy more at once: use larger tiles, and strided DataCopy parameters in place of a loop of copies.",
)
def small_transfers(kernel: Kernel) -> Fired | None:
    for use in deciding_pipes(kernel):
        count, each = (use.instructions or 0) * kernel.blocks_a_core, use.transfer_bytes or math.inf
        if use.pipe in TRANSFER_PIPES[1:3] and use.share >= 10 and count >= 16 and each < GOOD_TRANSFER_BYTES:
            evidence = [
                Metric(f"{use.pipe} transfers a core", round(count)),
                Metric("Mean transfer", round(each), "bytes"),
                _activity(use),
            ]
            title = f"{use.pipe} makes many small transfers: {number(round(count))} a core, of {size(each)} each"
            others = [o.share for o in kernel.pipes if o.kind == use.kind and o.pipe not in (use.pipe, "Scalar")]
            return Fired(title, evidence, _part(kernel, min(use.share, 100 - max(others, default=0))))
    return None


@RULES.rule(
    "slow-core",
    when="The slowest core takes 10% longer than the mean of its kind, or more, and no core runs several blocks.",
    gain="duration × (slowest - mean) / slowest",
    remedy="Divide the work evenly: spread the tail of the tiling over all cores.",
)
def slow_core(kernel: Kernel) -> Fired | None:
    launch = kernel.launch
    kinds = [cores for cores in kernel.cores if cores.kind in kernel.critical_kinds and kernel.counters_fit]
    if not kinds or (launch and launch[0] > launch[1]):
        return None
    cores = max(kinds, key=lambda cores: cores.slowest[1] / cores.mean)
    name, slowest = cores.slowest
    if slowest < 1.1 * cores.mean:
        return None
    evidence = [
        Metric("Slowest core", round(slowest * 1000), "ns", name),
        Metric("Mean", round(cores.mean * 1000), "ns", counted(len(cores.times), f"{cores.kind} core")),
    ]
    title = f"The cores are unbalanced: {name} takes {percent(100 * (slowest / cores.mean - 1))} longer than the mean"
    return Fired(title, evidence, _part(kernel, 100 * (1 - cores.mean / slowest)))


@RULES.rule(
    "idle-cores",
    when="The blocks leave 10% of the chip's cores idle or more, counted over all rounds of blocks. The number of "
    "cores is known for " + ", ".join(AI_CORES) + ".",
    gain="duration × (1 - blocks / (cores × rounds)), where rounds = ⌈blocks / cores⌉",
    remedy="Launch as many blocks as the chip has cores, or a multiple, and divide the work among them.",
)
def idle_cores(kernel: Kernel) -> Fired | None:
    if not (launch := kernel.launch):
        return None
    blocks, cores = launch
    rounds = math.ceil(blocks / cores)
    idle = cores * rounds - blocks
    if 10 * idle < cores * rounds:
        return None
    when = f" in the last of {rounds} rounds" if rounds > 1 else ""
    evidence = [Metric("Blocks", blocks), Metric("Cores", cores, "", kernel.soc)]
    title = f"{idle} of {cores} cores are idle{when}: the kernel has {counted(blocks, 'block')}"
    return Fired(title, evidence, _part(kernel, 100 * idle / (cores * rounds)))


@RULES.rule(
    "bank-conflicts",
    when="UB bank and bank group conflicts block the vector pipe for 5% of its cores' time or more. In the simulator: "
    "instructions that conflict have 5% of the cost or more.",
    gain="duration × the blocked share; none in the simulator",
    remedy="Pad or offset the buffers in UB, so that one instruction's operands lie in different banks.",
)
def bank_conflicts(kernel: Kernel) -> Fired | None:
    if (share := kernel.conflict_share) is not None:
        if share < 5 or not kernel.counters_fit:
            return None
        title = f"UB bank conflicts block the vector pipe for {percent(share)} of the time"
        return Fired(title, [Metric("Blocked by conflicts", share, "%", "vector cores")], _part(kernel, share))
    spots = kernel.code.conflicts
    if (share := sum(spot.share for spot in spots)) < 5:
        return None
    title = f"UB bank conflicts affect {counted(len(spots), 'instruction')}, with {percent(share)} of the cost"
    return Fired(title, [Metric(spot.text, spot.share, "%", spot.place) for spot in spots[:3]])


@RULES.rule(
    "low-frequency",
    when="The cores ran at 95% of their rated clock or less.",
    gain="duration × (1 - clock / rated clock)",
    remedy="Warm the chip up before measuring (`--warm-up`), and check its power and temperature.",
)
def low_frequency(kernel: Kernel) -> Fired | None:
    actual, rated = kernel.frequency, kernel.rated_frequency
    if not actual or not rated or actual > 0.95 * rated:
        return None
    evidence = [Metric("Clock", actual, "MHz"), Metric("Rated clock", rated, "MHz")]
    return Fired(
        f"The cores ran at {actual} MHz of a rated {rated}", evidence, _part(kernel, 100 - 100 * actual / rated)
    )


@RULES.rule(
    "low-l2-hits",
    when="Under 70% of at least 1,000 L2 reads hit.",
    remedy="Tile so that data is used again while it is still in L2. Data that is read only once always misses.",
)
def low_l2_hits(kernel: Kernel) -> Fired | None:
    cache = kernel.caches.get("L2 read") or kernel.caches.get("L2")
    if not cache or cache.hits + cache.misses < 1000 or cache.hit_rate >= 70:
        return None
    evidence = [Metric("Hit rate", cache.hit_rate, "%", cache.cache), Metric("Misses", cache.misses, "", cache.cache)]
    return Fired(f"Only {percent(cache.hit_rate)} of {cache.cache} requests hit", evidence)


@RULES.rule(
    "unused-cores",
    when="In a mixed kernel, one kind of core finishes within a tenth of the other's time and computes nothing.",
    remedy="Declare the kernel for the one kind of core that it uses, or give the other part of the work.",
)
def unused_cores(kernel: Kernel) -> Fired | None:
    longest = max((cores.slowest[1] for cores in kernel.cores), default=0)
    working = {use.pipe.lower() for use in kernel.pipes}
    for cores in kernel.cores:
        if working and cores.kind not in working and cores.slowest[1] < 0.1 * longest:
            slowest = round(cores.slowest[1] * 1000)
            title = f"The {cores.kind} cores compute nothing: they are done after {time(slowest)}"
            return Fired(title, [Metric("Slowest core", slowest, "ns", cores.slowest[0])])
    return None


@RULES.rule(
    "at-the-roof",
    when="The kernel reaches 80% of a roof or more.",
    remedy="Tuning has little left to give: the kernel must move fewer bytes or do fewer operations.",
)
def at_the_roof(kernel: Kernel) -> Fired | None:
    roof = max(kernel.roofs, key=lambda roof: roof.roof_share, default=None)
    if not roof or roof.roof_share < 80:
        return None
    title = f"The kernel is {roof.bound}-bound, at {percent(roof.roof_share)} of its roof"
    return Fired(title, [Metric("Share of the roof", roof.roof_share, "%", f"{roof.chart}: {roof.path}")])


@RULES.rule(
    "hot-line",
    when="The instructions compiled from one source line have 20% of the cost or more.",
    remedy="Start with this line.",
)
def hot_line(kernel: Kernel) -> Fired | None:
    spots = kernel.code.own_lines
    if len(spots) < 2 or (top := spots[0]).share < 20:
        return None
    title = f"{top.place} has {percent(top.share)} of all {kernel.code.unit}"
    return Fired(title, [Metric(top.text or "Cost", top.cost, kernel.code.unit, top.place)])


@RULES.rule(
    "short-vectors",
    when="Vector instructions use under half of their lanes, weighted by their cost.",
    remedy="Work on whole 256-byte vectors: merge short rows, and use repeats in place of partial masks.",
)
def short_vectors(kernel: Kernel) -> Fired | None:
    if (used := kernel.code.vector_utilization) is None or used >= 50:
        return None
    return Fired(f"Vector instructions use {percent(used)} of their lanes", [Metric("Lanes in use", used, "%")])


@RULES.rule(
    "main-stall",
    when="One named reason accounts for 30% or more of at least 100 stalled samples.",
    remedy="Find the lines that stall for this reason, in the table `line_stalls` or on the Source page.",
)
def main_stall(kernel: Kernel) -> Fired | None:
    total = sum(kernel.stalls.values())
    reason, samples = next((item for item in kernel.stalls.items() if item[0] != "Others"), ("", 0))
    if total < 100 or samples < 0.3 * total:
        return None
    return Fired(f"{percent(100 * samples / total)} of stalls are {reason}", [Metric(reason, samples, "samples")])
