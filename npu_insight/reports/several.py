"""The report on a folder of several profiles."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from npu_insight.analysis.collectives import Ledger
from npu_insight.importing.card import Card
from npu_insight.queries.members import Members
from npu_insight.reports.document import Field, Report, Section
from npu_insight.reports.layout import listed, sections
from npu_insight.reports.model.ranks import RankFacts, Reading, read_rank
from npu_insight.reports.model.ranks_report import ranks_report
from npu_insight.reports.model.runs import earlier
from npu_insight.reports.units import counted

OnKernel = Callable[[Card], Awaitable[Report | None]]


class _Entry(NamedTuple):
    label: str
    kernel: str
    duration: int | None
    finding: str


async def report_on_several(members: Members, on_kernel: OnKernel) -> Report:
    """Models are the ranks of one job if each has a rank of its own, or shares collectives. All else is listed.

    `on_kernel` gives a kernel's report, and None for a model.
    """
    entries, facts = await _read(members, on_kernel)
    ranks, is_job = {rank.label for rank in facts.ranks}, facts.numbered or facts.connected
    if old := earlier({rank.label: rank.reading.capture for rank in facts.ranks}):
        ranks -= old
        facts = (await _read(members.among(ranks), on_kernel))[1] if len(ranks) > 1 else RankFacts()
        is_job = facts.connected
    if not is_job:
        summary = f"This folder holds {counted(len(entries), 'separate profile')}. Name one for its report."
        return Report(kind="list", name=members.path.name, duration=None, summary=summary, sections=_list(entries))
    report = ranks_report(members.path.name, facts)
    report.summary = "The folder holds several runs, and this is the latest. " * bool(old) + report.summary
    report.sections += _list([entry for entry in entries if entry.label not in ranks], "Other profiles")
    return report


async def _read(members: Members, on_kernel: OnKernel) -> tuple[list[_Entry], RankFacts]:
    ledger = Ledger()

    async def read(card: Card) -> Report | Reading:
        if report := await on_kernel(card):
            return report
        reading, collectives = await read_rank(card)
        ledger.add(*collectives)
        return reading

    entries: list[_Entry] = []
    readings: dict[str, Reading] = {}
    async for member, answer in members.each(read):
        for warning in answer.warnings if isinstance(answer, Report) else ():
            members.warn(member, warning)
        first = next((finding.title for finding in answer.findings), "")
        entries.append(_Entry(member.label, answer.name if isinstance(answer, Report) else "", answer.duration, first))
        if isinstance(answer, Reading):
            readings[member.label] = answer
    return entries, RankFacts.of(readings, ledger)


def _list(entries: list[_Entry], title: str = "Profiles") -> list[Section]:
    fields = [Field("Profile"), Field("Kernel", minor=True), Field("Duration", "ns"), Field("First finding")]
    rows = [
        entry if entry.duration else entry._replace(finding="Nothing was recorded on the device")
        for entry in sorted(entries, key=lambda entry: -(entry.duration or 0))
    ]
    return sections(("profiles", title, listed(fields, rows, brief=len(rows))))
