"""What a project holds now, on disk."""

from dataclasses import dataclass, field

from npu_insight.errors import InputError
from npu_insight.handlers.projects.cards import listed
from npu_insight.handlers.projects.kinds import opens_with
from npu_insight.parsers.base import FoundProfile
from npu_insight.parsers.discovery import absolute, discover, name_apart
from npu_insight.storage.health import Health
from npu_insight.storage.projects import Listed, Project
from npu_insight.text import encodable


@dataclass
class Contents:
    """The profiles under each of a project's paths."""

    by_path: dict[str, list[FoundProfile]] = field(default_factory=dict)
    health: Health = field(default_factory=Health)

    @property
    def profiles(self) -> list[FoundProfile]:
        return [profile for profiles in self.by_path.values() for profile in profiles]

    def along_with(self, selected: FoundProfile) -> list[FoundProfile]:
        return [each for each in self.profiles if each is selected or opens_with(each.kind, selected.kind)]

    def listing(self) -> dict[str, list[Listed]]:
        return {path: [listed(profile) for profile in profiles] for path, profiles in self.by_path.items()}


def look_up(project: Project, added: list[str]) -> Contents:
    """A path in `added` must hold a profile. A listed one that is gone is skipped, unless nothing else is left."""
    contents, seen = Contents(), set()
    for path in dict.fromkeys([*project.inputs, *added]):
        try:
            found = discover(absolute(path))
        except InputError as error:
            if path in added:
                raise
            contents.health.count("inputs skipped", 1, str(error))
            continue
        contents.health.merge(found.health)
        kept = [each for each in found.profiles if path in added or str(each.path) not in project.removed]
        kept = [each for each in kept if _can_be_sent(each, contents.health)]
        contents.by_path[path] = [each for each in kept if each.identity not in seen]
        seen |= {each.identity for each in kept}
    if not contents.profiles:
        raise InputError("; ".join(contents.health.lines()) or "the project has no profiles left")
    name_apart(contents.profiles)
    return contents


def _can_be_sent(profile: FoundProfile, health: Health) -> bool:
    """Clients name a card by its path, and JSON carries Unicode alone."""
    names = f"{profile.handle}{profile.rank_id}"
    valid = names == encodable(names)
    if not valid:
        health.count("inputs skipped", 1, f"the path {profile.path} is not valid Unicode: rename it")
    return valid
