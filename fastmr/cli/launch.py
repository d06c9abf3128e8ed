"""Runs a job as the flags that every command shares say."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from typing import Any

import click

from fastmr.cli.paths import STANDARD, inputs_and_output, is_stream
from fastmr.cli.streams import standard_input, standard_output
from fastmr.errors import import_extra
from fastmr.execution.progress import progress_bar


def launch(
    job: Callable[..., object],
    paths: Sequence[str],
    output: str | None = None,
    input: Sequence[str] = (),
    progress: bool | None = None,
    scheduler: str | None = None,
    storage_option: Sequence[tuple[str, object]] = (),
    partition_by: Sequence[str] = (),
    **options: Any,
) -> None:
    """Call `job(sources, output, **options)`."""
    options["storage_options"] = dict(storage_option)
    options["partition_by"] = partition_by or None
    names, output = inputs_and_output(paths, output, options["storage_options"])
    sources = opened([*names, *input])
    with ExitStack() as stack:
        if sys.stderr and (sys.stderr.isatty() if progress is None else progress):
            options["progress"] = stack.enter_context(progress_bar(delay=0 if progress else 1))
        options["client"] = stack.enter_context(connected(scheduler))
        if is_stream(output):  # whose reader may have had enough, as `head` does
            stack.enter_context(suppress(BrokenPipeError))
        job(sources, standard_output() if output == STANDARD else output, **options)


def connected(scheduler: str | None) -> Any:
    """A context that gives the client for `--scheduler`, or None without that flag."""
    if not scheduler:
        return nullcontext()
    return import_extra("distributed", "dask", "--scheduler").Client(scheduler)


def opened(names: list[str]) -> list[object]:
    """The sources that these names stand for."""
    if names.count(STANDARD) > 1:
        raise click.UsageError("standard input can be read only once, but - is repeated")
    return [standard_input() if name == STANDARD else name for name in names]
