"""The registry of findings: small rules from the facts of a profile to something worth trying."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from npu_insight.reports.document import Finding, Metric

Facts = TypeVar("Facts")


class Fired(NamedTuple):
    """What a rule returns when it fires."""

    title: str
    evidence: list[Metric]
    gain: float | None = None
    """An upper bound on the nanoseconds to be saved."""
    remedy: str = ""
    """In place of the rule's usual remedy."""


@dataclass(frozen=True)
class Rule(Generic[Facts]):
    """A check that returns None when all is well, and when its data was not collected."""

    name: str
    when: str
    gain: str
    remedy: str
    check: Callable[[Facts], Fired | None]


class Registry(Generic[Facts]):
    """The rules for one kind of report."""

    def __init__(self) -> None:
        self.rules: dict[str, Rule[Facts]] = {}

    def rule(
        self, name: str, *, when: str, remedy: str, gain: str = ""
    ) -> Callable[[Callable[[Facts], Fired | None]], Callable[[Facts], Fired | None]]:
        """Register a check. The manual shows `when` it fires and the formula of its `gain`, as Markdown."""

        def register(check: Callable[[Facts], Fired | None]) -> Callable[[Facts], Fired | None]:
            if name in self.rules:
                raise ValueError(f"{name} is registered already")
            self.rules[name] = Rule(name, when, gain, remedy, check)
            return check

        return register

    def findings(self, facts: Facts) -> list[Finding]:
        """The largest gain first. Ties, and those with no gain, keep the order in which they were registered."""
        fired = [_finding(rule, found) for rule in self.rules.values() if (found := rule.check(facts))]
        return sorted(fired, key=lambda finding: -(finding.gain or 0))


def _finding(rule: Rule[Facts], found: Fired) -> Finding:
    gain = None if found.gain is None else round(found.gain)
    return Finding(rule.name, found.title, found.evidence, found.remedy or rule.remedy, gain)
