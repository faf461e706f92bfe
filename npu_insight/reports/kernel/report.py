"""Where one kernel's time goes, and what to try first."""

from npu_insight.analysis.kernel.summary import Kernel
from npu_insight.importing.card import Card
from npu_insight.reports.document import Metric, Report
from npu_insight.reports.kernel.facts import read_kernel
from npu_insight.reports.kernel.rules import RULES, deciding_pipes, place
from npu_insight.reports.kernel.sections import kernel_sections, nanoseconds
from npu_insight.reports.units import percent, time


async def kernel_report(card: Card) -> Report:
    kernel, path = await read_kernel(card), card.profile.path
    return Report(
        kind="kernel",
        name=kernel.name or (path if path.is_dir() else path.parent).name,
        duration=nanoseconds(kernel.duration),
        summary=_summary(kernel),
        facts=_facts(kernel),
        findings=RULES.findings(kernel),
        sections=kernel_sections(kernel),
        warnings=_warnings(kernel),
    )


def _summary(kernel: Kernel) -> str:
    sentences = [f"The kernel took {time(kernel.duration * 1000)}."] if kernel.duration else []
    if uses := deciding_pipes(kernel):
        peers = [f"{use.pipe} for {percent(use.share)}" for use in uses if use.kind == uses[0].kind][1:3]
        top = f"{uses[0].pipe} is active for {percent(uses[0].share)} of the time"
        sentences.append(f"On the {place(uses[0])}, {', '.join([top, *peers])}.")
    elif spots := kernel.code.lines:
        sentences.append(
            f"Its hottest line, {spots[0].place}, has {percent(spots[0].share)} of all {kernel.code.unit}."
        )
    if sentences:
        return " ".join(sentences)
    if kernel_sections(kernel):
        return "The profile does not say how long the kernel took."
    return (
        "This run recorded nothing: no duration, no counters and no executed code. "
        "Check that the program launched the kernel, and that --kernel-name matches it."
    )


def _facts(kernel: Kernel) -> list[Metric]:
    facts = [
        Metric("Chip", kernel.soc),
        Metric("Type", kernel.type if kernel.name else None),
        Metric("Blocks", kernel.block_dim),
        Metric("Clock", kernel.frequency, "MHz"),
        Metric("Traced cores", len(kernel.overlap)),
    ]
    return [fact for fact in facts if fact.value]


def _warnings(kernel: Kernel) -> list[str]:
    if kernel.counters_fit:
        return []
    slowest = time(1000 * max(cores.slowest[1] for cores in kernel.cores))
    return [
        f"The counters span {slowest}, far more than the kernel's duration. Times and shares are shown as recorded, "
        "but cannot be trusted, and no finding rests on them."
    ]
