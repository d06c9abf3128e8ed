"""Calls to Dask. A task returns its errors as values, so what Dask raises is Dask's own."""

from __future__ import annotations

import os
from asyncio import CancelledError
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fastmr.errors import FastMRError, WorkerError, printable
from fastmr.runners.serialize import value_of


@contextmanager
def dask_errors() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except (FastMRError, MemoryError):
        raise
    except KilledWorker as died:
        raise WorkerError(f"workers kept dying on one task, perhaps for memory: {died}") from None
    except (Exception, CancelledError) as error:
        raise WorkerError(
            f"the cluster failed or was closed ({type(error).__name__}: {error})"
        ) from error


def submit(client: Any, name: str, call: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """A key of its own keeps Dask from hashing the arguments."""
    key = f"fastmr-{name}-{os.urandom(12).hex()}"
    with dask_errors():
        return client.submit(call, *args, key=key, **options)


def result_of(future: Any) -> Any:
    """Wait for a task whose result is a reply."""
    with dask_errors():
        reply = future.result()
    try:
        return value_of(reply)
    except FileNotFoundError as error:
        advice = "all machines must see the same files, at the same paths or through a URL"
        path = printable(str(error.filename))
        raise WorkerError(f"a worker cannot see {path}: {advice}") from None
