"""Output files that appear whole or not at all, and never in place of another."""

import contextlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from npu_insight.errors import RequestError


def folders_for(names: Sequence[str], out: Path) -> list[Path]:
    """`out` itself for one profile; for several, a folder in it for each, named after it."""
    if len(names) == 1:
        return [out]
    plain = [re.sub(r"[^\w-]+", "_", name).strip("_")[-100:] or "profile" for name in names]
    unique = len({name.casefold() for name in plain}) == len(plain)
    return [out / (name if unique else f"{place}_{name}") for place, name in enumerate(plain)]


@contextlib.contextmanager
def staged(folder: Path, written: list[Path]) -> Iterator[Path]:
    """A scratch folder, whose files move to `folder` and are added to `written` if all goes well."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=folder) as scratch:
        yield Path(scratch)
        files = sorted(Path(scratch).iterdir())
        if taken := [file.name for file in files if (folder / file.name).exists()]:
            raise RequestError(f"{folder / taken[0]} exists already: choose another folder")
        written += [file.rename(folder / file.name) for file in files]
