"""From the profiles under a path to their report, and from several paths to their diff."""

import contextlib
from collections.abc import Sequence

from npu_insight.errors import RequestError
from npu_insight.importing.card import Card
from npu_insight.importing.importer import Importer
from npu_insight.parsers.base import Kind
from npu_insight.queries.members import Members
from npu_insight.reports import units
from npu_insight.reports.changes import Differences, labels
from npu_insight.reports.document import Diff, Report, Run
from npu_insight.text import encodable

# The kernel half and the model half are imported where they are used: a command needs only one of them.

_KERNEL_KINDS = (Kind.OPERATOR, Kind.SIMULATION)
_SAME_PERCENT = 0.05


async def build_report(members: Members) -> Report:
    if members.members[1:]:
        from npu_insight.reports.several import report_on_several

        report = await report_on_several(members, _report_on_kernel)
    else:
        (report,) = [report async for _, report in members.each(_report_on_one)]
    report.path, report.name = encodable(members.path), encodable(report.name)
    report.warnings = list(dict.fromkeys([*members.warnings, *report.warnings]))
    return report


async def _report_on_kernel(card: Card) -> Report | None:
    if card.profile.kind not in _KERNEL_KINDS:
        return None
    from npu_insight.reports.kernel.report import kernel_report

    return await kernel_report(card)


async def _report_on_one(card: Card) -> Report:
    if report := await _report_on_kernel(card):
        return report
    from npu_insight.reports.model.report import model_report

    return await model_report(card)


async def build_diff(runs: Sequence[Members]) -> Diff:
    """A run that cannot be read whole is an error here, since a verdict on a part of it would mislead."""
    kinds = {member.profile.kind in _KERNEL_KINDS for run in runs for member in run.members}
    if len(kinds) > 1:
        raise RequestError("a kernel profile cannot be compared with a model's")
    (kernels,) = kinds
    found = await (_compare_kernels if kernels else _compare_models)(runs)
    names, first, last = labels(len(runs)), found.durations[0], found.durations[-1]
    percent = 100 * (last - first) / first if first and last else None
    return Diff(
        kind="kernel" if kernels else "ranks" if any(run.members[1:] for run in runs) else "model",
        runs=list(map(Run, map(encodable, names), (encodable(run.path) for run in runs), found.durations)),
        percent=percent,
        summary=f"{_headline(names, found.durations, percent, kernels)} {found.cause}".strip(),
        changes=sorted(
            (each for each in found.changes if len(set(each.times)) > 1), key=lambda each: -abs(each.change)
        ),
        sections=found.sections,
        warnings=[f"{name}: {line}" for name, run in zip(names, runs, strict=True) for line in run.warnings],
    )


def _headline(names: list[str], durations: list[int | None], percent: float | None, kernels: bool) -> str:
    if percent is None:
        return f"{names[-1 if durations[0] else 0]} recorded no duration."
    before, after = (units.show(durations[place], "ns", fine=kernels) for place in (0, -1))
    if abs(percent) < _SAME_PERCENT:
        return f"{before} → {after}: {names[-1]} takes as long as {names[0]}."
    more = "more" if percent > 0 else "less"
    return f"{before} → {after}: {names[-1]} takes {abs(percent):,.1f}% {more} time than {names[0]}."


async def _compare_kernels(runs: Sequence[Members]) -> Differences:
    from npu_insight.reports.kernel.diff import compare_kernels

    for run in runs:
        if run.members[1:]:
            raise RequestError(f"{run.path} holds {len(run.members)} kernel profiles: name one of them")
        _ = [each async for each in run.each(Card.wait, strict=True)]
    async with contextlib.aclosing(Importer()) as importer:
        return await compare_kernels([Card(run.members[0].profile, importer) for run in runs])


async def _compare_models(runs: Sequence[Members]) -> Differences:
    from npu_insight.reports.model.diff import Totals, compare_models
    from npu_insight.reports.model.runs import earlier

    totals = [Totals() for _ in runs]
    for run, total in zip(runs, totals, strict=True):
        if old := earlier({member.label: capture async for member, capture in run.each(total.add, strict=True)}):
            raise RequestError(f"{run.path} holds several runs ({min(old)} is an earlier one): name one run")
    return compare_models(totals)
