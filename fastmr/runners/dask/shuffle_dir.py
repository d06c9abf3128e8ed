"""The folder through which a cluster's large shuffles pass. Every machine sees it."""

from __future__ import annotations

import os
import tempfile
import weakref
from contextlib import ExitStack
from typing import Any

from fastmr.core import system
from fastmr.runners.cluster import Cluster
from fastmr.runners.dask.client import dask_errors
from fastmr.storage.discover import make_target
from fastmr.storage.staged_file import unique_name
from fastmr.storage.targets import StagingDir, Target


class ShuffleDir:
    """It is removed once nothing refers to it, unless it is the output's staging folder."""

    def __init__(self, files: StagingDir, cleanup: ExitStack | None = None) -> None:
        self.files, self.ends_with_run = files, cleanup is None
        self.close = weakref.finalize(self, (cleanup or ExitStack()).close)


def open_shuffle_dir(cluster: Cluster, temp_dir: str | None) -> ShuffleDir | None:
    """The user's choice, or the output's staging folder, or a temporary one that workers see."""
    if cluster.shuffle_dir is not None:
        return _inside(os.fspath(cluster.shuffle_dir), cluster)
    if cluster.staging is not None:
        return ShuffleDir(cluster.staging)
    return _temporary(cluster.client, temp_dir or system.temp_folder())


def _inside(parent: str, cluster: Cluster) -> ShuffleDir:
    """The staging folder of an output that is never committed."""
    path = f"{parent.rstrip('/')}/{unique_name('shuffle')}"
    target = make_target(path, False, [], cluster.storage_options, lambda _: False)
    assert isinstance(target, Target)
    cleanup = ExitStack()
    return ShuffleDir(cleanup.enter_context(target).staging, cleanup)


def _temporary(client: Any, parent: str) -> ShuffleDir | None:
    with ExitStack() as cleanup:
        folder = tempfile.TemporaryDirectory(
            prefix="fastmr-", dir=parent, ignore_cleanup_errors=True
        )
        path = cleanup.enter_context(folder)
        with dask_errors():
            is_shared = all(client.run(os.access, path, os.W_OK).values())
        return ShuffleDir(StagingDir(path, parent), cleanup.pop_all()) if is_shared else None
