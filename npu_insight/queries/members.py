"""The profiles under a path, read one at a time so that memory does not grow with their number."""

import contextlib
import dataclasses
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from npu_insight.errors import InputError, RequestError
from npu_insight.importing.card import Card
from npu_insight.importing.importer import Importer
from npu_insight.importing.progress import reporting
from npu_insight.parsers.base import FoundProfile, Job
from npu_insight.parsers.discovery import discover
from npu_insight.storage.table import Part

T = TypeVar("T")
OnProgress = Callable[[float], None]
_State = tuple[int, int, int] | None


class Member(NamedTuple):
    """A profile, with a label that tells it from the others under its path: its rank, where that does."""

    label: str
    profile: FoundProfile


def rank_number(profile: FoundProfile) -> str:
    """Its rank, without the suffix that tells it from another of that rank; empty if it has none."""
    return match[1] if (match := re.fullmatch(r"([0-9]+)(_[0-9]+)?", profile.name or profile.rank_id)) else ""


@dataclass
class Members:
    """The profiles under a path, and what went wrong in finding and reading them."""

    path: Path
    members: list[Member]
    warnings: list[str] = field(default_factory=list)
    on_progress: OnProgress | None = None
    states: dict[Path, _State] = field(default_factory=dict)
    """Their files and the folders above those, as they were when found."""

    @classmethod
    def find(cls, path: Path, on_progress: OnProgress | None = None) -> "Members":
        found = discover(path)
        members = list(map(Member, _labels(found.profiles, path), found.profiles))
        files = {file for profile in found.profiles for job in profile.jobs for file in job.files}
        folders = {folder for parent in {file.parent for file in files} for folder in (parent, *parent.parents)}
        states = {each: _state(each) for each in files | {each for each in folders if each.is_relative_to(path)}}
        return cls(path, members, found.health.lines(warnings_only=True), on_progress, states)

    @property
    def changed(self) -> bool:
        """Whether a search might now find something else."""
        return any(_state(path) != state for path, state in self.states.items())

    def among(self, labels: Collection[str]) -> "Members":
        """These alone, labelled afresh."""
        profiles = [member.profile for member in self.members if member.label in labels]
        return dataclasses.replace(self, members=list(map(Member, _labels(profiles, self.path), profiles)), warnings=[])

    def only(self, label: str) -> "Members":
        for member in self.members:
            if member.label == label:
                return Members(member.profile.run_path, [member], on_progress=self.on_progress)
        known = ", ".join(member.label for member in self.members[:16]) + (", ..." if self.members[16:] else "")
        raise RequestError(f"{self.path} has no rank {label}; it has {known}")

    def warn(self, member: Member, text: str) -> None:
        line = f"{'rank ' * member.label.isdecimal()}{member.label}: {text}" if self.members[1:] else text
        if line not in self.warnings:
            self.warnings.append(line)

    async def each(
        self, ask: Callable[[Card], Awaitable[T]], parts: Collection[Part] = (), *, strict: bool = False
    ) -> AsyncIterator[tuple[Member, T]]:
        """Each member with its answer. With `parts`, nothing else is imported, and all of them are needed.

        A member or a part that cannot be read becomes a warning, unless `strict` is set or nothing can be read.
        """
        failures: list[InputError] = []
        async with contextlib.aclosing(Importer()) as importer:
            cards = [_card(member.profile, _jobs(member.profile, parts), importer) for member in self.members]
            for place, (member, card) in enumerate(zip(self.members, cards, strict=True)):
                try:
                    with contextlib.closing(card):
                        await self._load(cards, place)
                        with contextlib.closing(_readable(card, importer, strict or bool(parts))) as readable:
                            answer = await ask(readable)
                        for line in card.health().lines(warnings_only=True):
                            self.warn(member, line)
                except InputError as error:
                    failures.append(error)
                    if strict or len(failures) == len(cards):
                        raise failures[0] from None
                    self.warn(member, f"left out: {error}")
                else:
                    yield member, answer

    async def _load(self, cards: list[Card], place: int) -> None:
        cards[place].start()
        for following in cards[place + 1 : place + 2]:
            with contextlib.suppress(InputError):  # raised again in its turn
                following.start()
        report = self.on_progress or (lambda fraction: None)
        await reporting(cards[place].wait(), lambda: report((place + cards[place].progress) / len(cards)))


def _state(path: Path) -> _State:
    try:
        state = path.stat()
    except OSError:
        return None
    return state.st_size, state.st_mtime_ns, state.st_ctime_ns


def _jobs(profile: FoundProfile, parts: Collection[Part]) -> list[Job]:
    return [job for job in profile.jobs if not parts or any(part in parts for part in job.parts)]


def _card(profile: FoundProfile, jobs: Sequence[Job], importer: Importer) -> Card:
    return Card(dataclasses.replace(profile, jobs=tuple(jobs)), importer)


def _readable(card: Card, importer: Importer, strict: bool) -> Card:
    """The same card without the parts that failed."""
    failures = [load.failure for load in card.loads if load.failure]
    if failures and (strict or all(load.failure for load in card.loads if not load.job.deferred)):
        raise failures[0]
    return _card(card.profile, [load.job for load in card.loads if load.ready], importer)


def _labels(profiles: list[FoundProfile], root: Path) -> list[str]:
    def folder(profile: FoundProfile) -> str:
        relative = os.path.relpath(path := profile.run_path, root)
        return path.name if relative.startswith(os.pardir) or relative == os.curdir else Path(relative).as_posix()

    for label in (rank_number, folder, lambda profile: f"{folder(profile)}:{profile.device_id}"):
        labels = list(map(label, profiles))
        if all(labels) and len(set(labels)) == len(labels):
            return labels
    return [f"{folder(profile)}#{place}" for place, profile in enumerate(profiles)]
