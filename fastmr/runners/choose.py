"""The runner for one run."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from fastmr.core._allocator import BlockCache
from fastmr.core.settings import Settings
from fastmr.errors import Message, Option, OutOfMemoryError
from fastmr.execution.runner import Runner
from fastmr.runners.cluster import Cluster
from fastmr.runners.processes import LocalRunner

log = logging.getLogger("fastmr")


@contextmanager
def running(settings: Settings, cluster: Cluster | None) -> Iterator[Runner]:
    runner = LocalRunner(settings) if cluster is None else _on_cluster(settings, cluster)
    log.debug("running with %d workers and %s", runner.parallelism, runner.settings.budget)
    with supervised(runner):
        yield runner


def _on_cluster(settings: Settings, cluster: Cluster) -> Runner:
    from fastmr.runners.dask.runner import DaskRunner  # as optional as Dask is

    return DaskRunner(settings, cluster)


@contextmanager
def supervised(runner: Runner) -> Iterator[None]:
    """Close a runner when the block ends, and its stores too unless that ends well."""
    try:
        with BlockCache() if runner.settings.budget.has_spare_memory else nullcontext():
            yield
    except BaseException as error:
        runner.close(keeps_stores=False)
        if type(error) is MemoryError:
            advice = "the system refused memory: pass a lower {}, or fewer {} ({})"
            message = Message(advice, Option("memory"), Option("workers"), error)
            raise OutOfMemoryError(message) from error
        raise
    runner.close(keeps_stores=True)
