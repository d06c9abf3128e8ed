"""Hidden folders of files that other machines can name, and that outlast the run that made them."""

from __future__ import annotations

import os
import platform
import shutil
import time
import weakref
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from glob import escape, glob

from fastmr.core import system
from fastmr.storage.discover import Options
from fastmr.storage.remote import Remote
from fastmr.storage.remote_targets import RemoteStagingDir, RemoteTarget
from fastmr.storage.sources import as_name, is_url
from fastmr.storage.staged_file import unique_name
from fastmr.storage.targets import StagingDir

# A lock on a shared file system may be known only to the machine that took it.
PREFIX = f".fastmr-{zlib.crc32(os.fsencode(platform.node())):08x}"


class ScratchDir:
    """It is removed once nothing refers to it, or when its process ends."""

    def __init__(self, files: StagingDir, remove: Callable[[], object]) -> None:
        self.files = files
        self.close = weakref.finalize(self, _call_in, os.getpid(), remove)


def _call_in(process: int, remove: Callable[[], object]) -> None:
    if os.getpid() == process:  # and not in a forked child, whose parent still needs the folder
        remove()


def scratch_in(parent: str, options: Options, mode: int = 0o777) -> ScratchDir:
    """A new folder under a path or a URL."""
    if is_url(name := as_name(parent)):
        return _remote(Remote(name, options))
    return _local(os.path.abspath(name), mode)


def scratch_beside(staging: StagingDir) -> ScratchDir:
    """A new folder where an output's run is known to have access, and as private as its own."""
    if isinstance(staging, RemoteStagingDir):
        return _remote(staging.folder.at(staging.path.rpartition("/")[0]))
    return _local(os.path.dirname(staging.path), os.stat(staging.path).st_mode & 0o777)


def _remote(parent: Remote) -> ScratchDir:
    """It is the staging folder of an output that is never committed."""
    unwritten = parent.at(f"{parent.path.rstrip('/')}/{unique_name('scratch')}")
    cleanup = ExitStack()
    target = cleanup.enter_context(RemoteTarget(unwritten, False, False, []))
    return ScratchDir(target.staging, cleanup.close)


def _local(parent: str, mode: int) -> ScratchDir:
    """Its lock shows that its owner lives, so those of killed processes can be cleared."""
    _clear_abandoned(parent)
    os.mkdir(path := os.path.join(parent, unique_name(PREFIX)), mode)
    cleanup = ExitStack()
    cleanup.callback(os.close, lock := system.open_folder(path))
    cleanup.callback(shutil.rmtree, path, ignore_errors=True)
    while system.try_lock(lock) is False:  # another run is looking at it
        time.sleep(0.001)
    return ScratchDir(StagingDir(path, parent), cleanup.close)


def _clear_abandoned(parent: str) -> None:
    for path in glob(f"{escape(parent)}/{PREFIX}-*"):
        with suppress(OSError), ExitStack() as stack:
            stack.callback(os.close, lock := system.open_folder(path))
            if system.try_lock(lock) and os.listdir(path):  # an empty one may be a new run's
                shutil.rmtree(path)
