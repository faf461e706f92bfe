"""What a front end asks before it has a project."""

import asyncio
import os
import string

from npu_insight.importing.workspace import Workspace
from npu_insight.protocol.registry import command
from npu_insight.protocol.types.common import Empty, NoParams
from npu_insight.protocol.types.projects import FileEntry, FolderBody, FolderEntry, ModuleConfigs, PathParams
from npu_insight.text import encodable


@command("heartCheck")
async def heart_check(workspace: Workspace, params: NoParams) -> Empty:
    """Shows that the server is alive."""
    return Empty()


@command("moduleConfig/get")
async def module_configs(workspace: Workspace, params: NoParams) -> ModuleConfigs:
    """The pages that plug-ins add. This server loads no plug-ins."""
    return ModuleConfigs([])


@command("files/get")
async def browse(workspace: Workspace, params: PathParams) -> FolderBody:
    """The files and folders in a folder; with no path, the roots of the file system."""
    return await asyncio.to_thread(_folder, params.path)


def _folder(path: str) -> FolderBody:
    if not path:
        roots = [f"{letter}:\\" for letter in string.ascii_uppercase] if os.name == "nt" else ["/"]
        return FolderBody(path, False, children_folders=[FolderEntry(r, r) for r in roots if os.path.exists(r)])
    body = FolderBody(path, os.path.exists(path))
    try:
        names = sorted(os.listdir(path), key=str.lower)
    except (OSError, ValueError):  # a file, or a folder that is not ours to read
        return body
    # A name that is not valid in the system's encoding could not come back in a request.
    for name in (name for name in names if name == encodable(name)):
        if os.path.isdir(child := os.path.join(path, name)):
            body.children_folders.append(FolderEntry(name, child))
        else:
            body.children_files.append(FileEntry(name, child))
    return body
