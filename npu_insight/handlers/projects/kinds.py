"""How a front end presents each kind of profile. The other handlers ask this table, and name no kind."""

from typing import NamedTuple

from npu_insight.parsers.base import Kind


class Presentation(NamedTuple):
    project_type: int
    pages: str
    """Profiles with the same pages can be compared."""
    binary: bool = False
    """Its pages name no card, so it is always open alone."""
    database: bool = False

    @property
    def of_model(self) -> bool:
        """Whether it has the Memory and Operator pages. The front end calls all else a simulation."""
        return self.pages == "model"


PRESENTATION = {
    Kind.DATABASE: Presentation(0, "model", database=True),
    Kind.TRACE: Presentation(5, "model"),
    Kind.SIMULATION: Presentation(4, "timeline"),
    Kind.OPERATOR: Presentation(1, "kernel", binary=True),
}


def goes_with(first: Kind, second: Kind) -> bool:
    """Whether two profiles can be compared."""
    return PRESENTATION[first].pages == PRESENTATION[second].pages


def opens_with(first: Kind, second: Kind) -> bool:
    """Whether two profiles can be open at once."""
    return not PRESENTATION[first].binary and goes_with(first, second)
