"""The findings about one rank of a model."""

import statistics

from npu_insight.reports.document import Metric
from npu_insight.reports.findings import Fired, Registry
from npu_insight.reports.model.device import Operator
from npu_insight.reports.model.facts import AI_CPU, API, DISPATCH, FUSION, OPTIMIZER, Advised, ModelFacts
from npu_insight.reports.units import counted, rough, share, size, whole_percent

RULES = Registry[ModelFacts]()

EXPOSED_RULE, EXPOSED_PERCENT = "exposed-communication", 10
_CONVERSIONS = ("TransData", "Transpose", "TransposeD", "Cast")
_GIBIBYTE = 1 << 30
_RELIEF = {
    "Scalar": "replace scalar loops with vector or cube instructions",
    "Vector": "use narrower types or fewer operations",
    "Cube": "use narrower types or smaller shapes",
}


def _of_run(facts: ModelFacts, time: float) -> str:
    whole = "the time from the first operator to the last" if facts.edges else "the run"
    return f"{rough(time)}, {whole_percent(share(time, facts.run))} of {whole}"


def _times(operators: list[Operator]) -> list[Metric]:
    return [Metric(counted(each.calls, "call"), each.total, "ns", each.name) for each in operators[:3]]


def _matches(advice: list[Advised]) -> list[Metric]:
    return [Metric("matches", each.matches, place=" ".join(each.rule.steps)) for each in advice[:3]]


def _replacements(advice: list[Advised]) -> str:
    return ", ".join(list(dict.fromkeys(each.rule.replacement for each in advice))[:3])


@RULES.rule(
    EXPOSED_RULE,
    when=f"Communication that no computing overlaps takes {EXPOSED_PERCENT}% of the run or more.",
    gain="that time",
    remedy="Overlap it with computing (smaller gradient buckets, asynchronous collectives), or send less.",
)
def exposed_communication(facts: ModelFacts) -> Fired | None:
    exposed = facts.time.exposed_communication
    if share(exposed, facts.run) < EXPOSED_PERCENT:
        return None
    evidence, remedy = [Metric("not overlapped", exposed, "ns")], ""
    for longest in facts.collectives[:1]:
        evidence.append(Metric("longest", longest.duration, "ns", longest.name))
        if longest.peer_wait and 2 * longest.peer_wait >= longest.duration:
            evidence.append(Metric("waiting for a peer", longest.peer_wait, "ns"))
            remedy = (
                "Look for a late rank first, with a report on the folder of all ranks. Overlap the rest with computing."
            )
    return Fired(f"Communication that nothing overlaps takes {_of_run(facts, exposed)}", evidence, exposed, remedy)


@RULES.rule(
    "blocking-call",
    when="The calls from one place that wait for the device (`.item()`, a blocking copy, a synchronisation) take 5% of"
    " the run or more, and the gaps between operators 1% or more.",
    gain="min(time blocked, gaps between operators): a host that is not blocked can queue work ahead, and fill gaps",
    remedy="Meanwhile it queues no work. Keep values on the device, wait less often, or copy with non_blocking=True.",
)
def blocking_call(facts: ModelFacts) -> Fired | None:
    if not facts.blockers or share(facts.gap_time, facts.run) < 1:
        return None
    worst = facts.blockers[0]
    if share(worst.total, facts.run) < 5:
        return None
    call = f".{worst.call.removeprefix('aten::')}()" if worst.call.startswith("aten::") else worst.call
    one = share(worst.longest, worst.total) >= 90
    blocked = rough(worst.longest) if one else f"{rough(worst.total)} in all"
    title = f"The host is blocked in {call} for {blocked}" + (f", at {worst.place}" if worst.place else "")
    evidence = [
        Metric(f"{counted(worst.calls, 'call')} of {worst.call}", worst.total, "ns", worst.place),
        Metric("longest", worst.longest, "ns"),
    ]
    return Fired(title, evidence, min(worst.total, facts.gap_time))


@RULES.rule(
    "host-bound",
    when="The gaps between operators take 10% of the run or more. Time before the first or after the last is no gap.",
    gain="the gaps' time",
    remedy="The host launches work more slowly than the device runs it. Use larger batches, fusion or graph mode.",
)
def host_bound(facts: ModelFacts) -> Fired | None:
    if share(facts.gap_time, facts.run) < 10:
        return None
    evidence = [Metric("gaps", facts.gap_count), Metric("mean", facts.gap_time // facts.gap_count, "ns")]
    evidence += [Metric("longest", gap.duration, "ns", gap.call or gap.place) for gap in facts.gaps[:1]]
    remedy = ""
    if facts.gaps and 2 * facts.gaps[0].duration > facts.gap_time:
        remedy = (
            "One gap is most of it: see what the host does there. If it compiles or loads, warm up before profiling."
        )
    title = f"The device idles between operators for {_of_run(facts, facts.gap_time)}"
    return Fired(title, evidence, facts.gap_time, remedy)


@RULES.rule(
    "jit-compile",
    when="The dispatch advisor finds 20 or more calls of `aclopCompileAndExecute`.",
    gain="min(time in those calls, gaps between operators)",
    remedy="Use prebuilt kernels: torch_npu.npu.set_compile_mode(jit_compile=False).",
)
def jit_compile(facts: ModelFacts) -> Fired | None:
    for calls in facts.advised(DISPATCH):
        title = f"{calls.matches:,} operators are launched through the compiler, in {rough(calls.total)} of host time"
        evidence = [Metric(counted(calls.matches, "call"), calls.total, "ns", calls.name)]
        return Fired(title, evidence, min(calls.total, facts.gap_time) if facts.run else None)
    return None


@RULES.rule(
    "ai-cpu",
    when="Operators on AI CPU take 1% of the run or more, or the AI CPU advisor names one.",
    gain="their time",
    remedy="Use a data type that the AI Cores support, or an equivalent operator.",
)
def ai_cpu(facts: ModelFacts) -> Fired | None:
    total = min(sum(each.total for each in facts.ai_cpu), facts.time.computing)
    if not total or (share(total, facts.run) < 1 and not facts.advised(AI_CPU)):
        return None
    return Fired(f"Operators on the slow AI CPU take {_of_run(facts, total)}", _times(facts.ai_cpu), total)


@RULES.rule(
    "dominant-operator",
    when="One type of operator on the AI Cores takes 25% of the run or more.",
    gain="its time",
    remedy="Tune this kernel first: profile it with `msprof op`, and run the report on that.",
)
def dominant_operator(facts: ModelFacts) -> Fired | None:
    elsewhere = {(each.name, each.core) for each in facts.ai_cpu}
    top = next((each for each in facts.types if (each.name, each.core) not in elsewhere), None)
    if not top or share(time := min(top.total, facts.time.computing), facts.run) < 25:
        return None
    evidence, remedy = _times([top]), ""
    if top.pipe:
        evidence.append(Metric("busiest pipe", top.pipe_share, "%", top.pipe))
    if (top.pipe_share or 0) >= 80:
        work = _RELIEF.get(top.pipe, "move less data, by fusion or narrower types")
        remedy = f"Its {top.pipe} pipe is nearly always busy: {work}. A profile from `msprof op` says more."
    return Fired(f"{top.name} alone takes {_of_run(facts, time)}", evidence, time, remedy)


@RULES.rule(
    "conversions",
    when="`TransData`, `Transpose` and `Cast` take 10% of the computing time and 1% of the run, or more.",
    gain="their time",
    remedy="Keep tensors in one layout and data type from one operator to the next.",
)
def conversions(facts: ModelFacts) -> Fired | None:
    found = [each for each in facts.types if each.name in _CONVERSIONS]
    total = min(sum(each.total for each in found), facts.time.computing)
    if (part := share(total, facts.time.computing)) < 10 or share(total, facts.run) < 1:
        return None
    return Fired(f"Converting layouts and types takes {rough(total)}, {part:.0f}% of computing", _times(found), total)


@RULES.rule(
    "slow-step",
    when="Of three or more steps, some take 1.5 times the median or more.",
    gain="the sum over those steps of (step - median)",
    remedy="Look for work that only some steps do: warming up, compiling a new shape, loading data, logging, saving.",
)
def slow_step(facts: ModelFacts) -> Fired | None:
    if len(facts.steps) < 3 or not (median := statistics.median(step.duration for step in facts.steps)):
        return None
    if not (slow := [step for step in facts.steps if step.duration >= 1.5 * median]):
        return None
    worst = max(slow, key=lambda step: step.duration)
    title = f"{len(slow)} of {len(facts.steps)} steps ran long, up to {worst.duration / median:.1f} times the median"
    evidence = [Metric("slowest", worst.duration, "ns", worst.name), Metric("median", round(median), "ns")]
    return Fired(title, evidence, sum(step.duration - median for step in slow))


@RULES.rule(
    "throttled-clock",
    when="The AI Cores' clock falls more than 5% under its highest.",
    gain="computing time × (1 - lowest / highest)",
    remedy="An idle device lowers its clock. If it drops under load, check temperature and power with npu-smi.",
)
def throttled_clock(facts: ModelFacts) -> Fired | None:
    if not (clock := facts.frequency) or not clock.throttled or not facts.time.computing:
        return None
    evidence = [Metric("lowest", clock.lowest, "MHz"), Metric("highest", clock.highest, "MHz")]
    gain = facts.time.computing * (1 - clock.lowest / clock.highest)
    return Fired(f"The AI Cores' clock drops by {clock.drop}%", evidence, gain)


@RULES.rule(
    "fused-optimizer",
    when="The optimizer advisor finds a step of an optimizer that has a fused version.",
    gain="min(host time in those steps, the run)",
    remedy="Use the fused optimizer that it names.",
)
def fused_optimizer(facts: ModelFacts) -> Fired | None:
    if not (advice := facts.advised(OPTIMIZER)):
        return None
    total = sum(each.total for each in advice)
    evidence = [Metric(counted(each.matches, "call"), each.total, "ns", each.name) for each in advice]
    title = f"The optimizer is not fused, and takes {rough(total)} of host time"
    return Fired(title, evidence, min(total, facts.run) or None, f"Use {_replacements(advice)}.")


@RULES.rule(
    "fusible-operators",
    when="The fusion advisor finds a run of kernels that one operator can replace.",
    remedy="Use the fused operator that it names.",
)
def fusible_operators(facts: ModelFacts) -> Fired | None:
    if not (advice := facts.advised(FUSION)):
        return None
    title = f"{counted(sum(each.matches for each in advice), 'run')} of kernels can be fused"
    return Fired(title, _matches(advice), remedy=f"Use {_replacements(advice)}.")


@RULES.rule(
    "affinity-api",
    when="The affinity advisor finds framework calls that a call made for the NPU can replace.",
    remedy="Use the call that it names.",
)
def affinity_api(facts: ModelFacts) -> Fired | None:
    if not (advice := facts.advised(API)):
        return None
    title = f"{counted(sum(each.matches for each in advice), 'framework call')} could use a version made for the NPU"
    return Fired(title, _matches(advice), remedy=f"Try {_replacements(advice)}.")


@RULES.rule(
    "unused-reserve",
    when="The allocator's peak reserve is at least 1.5 times its peak use, and at least 1 GiB more.",
    remedy="The pool is fragmented, or holds an earlier peak. Try PYTORCH_NPU_ALLOC_CONF=expandable_segments:True.",
)
def unused_reserve(facts: ModelFacts) -> Fired | None:
    used, reserved = facts.memory.allocated, facts.memory.reserved
    if not used or not reserved or reserved < max(1.5 * used, used + _GIBIBYTE):
        return None
    evidence = [Metric("peak reserved", reserved, "bytes"), Metric("peak allocated", used, "bytes")]
    return Fired(f"{size(reserved - used)} of reserved memory is never in use", evidence)
