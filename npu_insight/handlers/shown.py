"""What a client has on its screen, as far as its requests tell. Two answers of the Memory page depend on it."""

import weakref
from collections.abc import Hashable
from dataclasses import dataclass

from npu_insight.importing.workspace import Workspace


@dataclass
class Shown:
    curve: Hashable = None
    """The memory curve that it asked for last."""
    timeline: bool = False
    """Whether it has drawn any of the timeline."""


_SHOWN: weakref.WeakKeyDictionary[Workspace, Shown] = weakref.WeakKeyDictionary()


def shown_in(workspace: Workspace) -> Shown:
    return _SHOWN.setdefault(workspace, Shown())
