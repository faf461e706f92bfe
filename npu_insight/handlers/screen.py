"""What a client has on its screen, as far as its requests tell. Two answers of the Memory page depend on it."""

import weakref
from collections.abc import Hashable
from dataclasses import dataclass

from npu_insight.importing.workspace import Workspace


@dataclass
class Screen:
    curve: Hashable = None
    """The memory curve that it asked for last."""
    timeline: bool = False
    """Whether it has drawn any of the timeline."""


_SCREENS: weakref.WeakKeyDictionary[Workspace, Screen] = weakref.WeakKeyDictionary()


def screen_of(workspace: Workspace) -> Screen:
    return _SCREENS.setdefault(workspace, Screen())
