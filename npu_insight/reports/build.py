"""From the profiles under a path to their report, and from several paths to their diff."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from npu_insight.errors import RequestError
from npu_insight.importing.card import Card
from npu_insight.importing.importer import Importer
from npu_insight.parsers.base import Kind
from npu_insight.queries.members import Members, rank_number
from npu_insight.reports import units
from npu_insight.reports.changes import Comparison, labels
from npu_insight.reports.document import Diff, Field, Report, Run, Section
from npu_insight.reports.layout import listed, sections
from npu_insight.text import encodable

# The kernel half and the model half are imported where they are used: a command needs only one of them.

_KERNEL_KINDS = (Kind.OPERATOR, Kind.SIMULATION)
_SAME_PERCENT = 0.05


class _Entry(NamedTuple):
    label: str
    kernel: str
    duration: int | None
    finding: str


async def build_report(members: Members) -> Report:
    if members.members[1:]:
        report = await _report_on_several(members)
    else:
        (report,) = [report async for _, report in members.each(_report_on_one)]
    report.path, report.name = encodable(members.path), encodable(report.name)
    report.warnings = list(dict.fromkeys([*members.warnings, *report.warnings]))
    return report


async def _report_on_one(card: Card) -> Report:
    if card.profile.kind in _KERNEL_KINDS:
        from npu_insight.reports.kernel.report import kernel_report

        return await kernel_report(card)
    from npu_insight.reports.model.report import model_report

    return await model_report(card)


async def _report_on_several(members: Members) -> Report:
    """Models are the ranks of one job if each has a rank of its own, or shares collectives. All else is listed."""
    from npu_insight.reports.model.collectives import Ledger
    from npu_insight.reports.model.ranks import RankFacts, Reading, read_rank
    from npu_insight.reports.model.ranks_report import ranks_report

    ledger = Ledger()

    async def read(card: Card) -> Report | Reading:
        if card.profile.kind in _KERNEL_KINDS:
            return await _report_on_one(card)
        reading, collectives = await read_rank(card)
        ledger.add(*collectives)
        return reading

    entries: list[_Entry] = []
    readings: dict[str, Reading] = {}
    numbers: list[str] = []
    async for member, answer in members.each(read):
        for warning in answer.warnings if isinstance(answer, Report) else ():
            members.warn(member, warning)
        first = next((finding.title for finding in answer.findings), "")
        entries.append(_Entry(member.label, answer.name if isinstance(answer, Report) else "", answer.duration, first))
        if isinstance(answer, Reading):
            readings[member.label] = answer
            numbers.append(rank_number(member.profile))
    facts = RankFacts.of(readings, ledger)
    numbered = all(numbers) and len(set(numbers)) == len(numbers)
    if not facts.ranks or not (numbered or all(rank.waiting.shared for rank in facts.ranks)):
        summary = f"This folder holds {units.counted(len(entries), 'separate profile')}. Name one for its report."
        return Report(kind="list", name=members.path.name, duration=None, summary=summary, sections=_list(entries))
    report, ranks = ranks_report(members.path.name, facts), {rank.label for rank in facts.ranks}
    report.sections += _list([entry for entry in entries if entry.label not in ranks], "Other profiles")
    return report


def _list(entries: list[_Entry], title: str = "Profiles") -> list[Section]:
    fields = [Field("Profile"), Field("Kernel", minor=True), Field("Duration", "ns"), Field("First finding")]
    rows = [
        entry if entry.duration else entry._replace(finding="Nothing was recorded on the device")
        for entry in sorted(entries, key=lambda entry: -(entry.duration or 0))
    ]
    return sections(("profiles", title, listed(fields, rows, brief=len(rows))))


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


async def _compare_kernels(runs: Sequence[Members]) -> Comparison:
    from npu_insight.reports.kernel.diff import compare_kernels

    for run in runs:
        if run.members[1:]:
            raise RequestError(f"{run.path} holds {len(run.members)} kernel profiles: name one of them")
        _ = [each async for each in run.each(Card.wait, strict=True)]
    async with contextlib.aclosing(Importer()) as importer:
        return await compare_kernels([Card(run.members[0].profile, importer) for run in runs])


async def _compare_models(runs: Sequence[Members]) -> Comparison:
    from npu_insight.reports.model.diff import Totals, compare_models

    totals = [Totals() for _ in runs]
    for run, total in zip(runs, totals, strict=True):
        _ = [each async for each in run.each(total.add, strict=True)]
    return compare_models(totals)
