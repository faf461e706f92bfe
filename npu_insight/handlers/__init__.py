"""The commands, a module or package per page."""

import importlib
import pkgutil


def load() -> None:
    """Import every handler, which registers its commands."""
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        importlib.import_module(module.name)
