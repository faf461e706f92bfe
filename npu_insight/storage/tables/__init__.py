"""The declarations of all tables, a module per part."""

import importlib
import pkgutil

from npu_insight.storage.table import Table


def all_tables() -> dict[str, Table]:
    """Every declared table, by name."""
    modules = [importlib.import_module(module.name) for module in pkgutil.iter_modules(__path__, f"{__name__}.")]
    return {value.name: value for module in modules for value in vars(module).values() if isinstance(value, Table)}
