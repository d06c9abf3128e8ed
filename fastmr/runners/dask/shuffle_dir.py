"""The folder through which a cluster's large shuffles pass. Every machine sees it."""

from __future__ import annotations

import os
from typing import Any

from fastmr.core import system
from fastmr.runners.cluster import Cluster
from fastmr.runners.dask.client import dask_errors
from fastmr.storage.scratch import ScratchDir, scratch_beside, scratch_in


def open_shuffle_dir(cluster: Cluster, temp_dir: str | None) -> ScratchDir | None:
    """It is where the user says, or in a temporary folder that workers see, or by the output."""
    if cluster.shuffle_dir is not None:
        return scratch_in(os.fspath(cluster.shuffle_dir), cluster.storage_options)
    temporary = scratch_in(temp_dir or system.temp_folder(), None, 0o700)
    if _is_shared(temporary.files.path, cluster.client):
        return temporary
    temporary.close()
    return scratch_beside(cluster.staging) if cluster.staging else None


def _is_shared(path: str, client: Any) -> bool:
    with dask_errors():
        return all(client.run(os.access, path, os.W_OK).values())
