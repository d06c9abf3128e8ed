"""From a table and a target to a committed output."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from fastmr.engine.render import Rendering
from fastmr.engine.table import Table
from fastmr.engine.threads import Threads
from fastmr.engine.writing import (
    InOrder,
    compression_pool,
    encoded,
    staged_files,
    write_all,
    write_task,
)
from fastmr.errors import JobError
from fastmr.io.targets import OpenTarget, Target


def check_output(target: Target | None, partitions: int | None) -> None:
    """Raise now what would stop the output at the end."""
    if (partitions or 1) > 1 and not (target and target.form.is_folder):
        raise JobError(
            "partitions= needs an output that is a folder: a path with no file extension"
        )
    if target and target.form.style == "parquet":
        from fastmr.io.arrow import pyarrow

        pyarrow("Parquet output", "parquet")


def write_table(table: Table, target: Target, partitions: int | None, runner: Threads) -> int:
    """Write and commit, and return the bytes written."""
    rendering = Rendering(table.shape, target.form, partitions or 1)
    if isinstance(target, OpenTarget):
        sizes: list[int] = []
        write_to(
            table, rendering, [lambda data: sizes.append(write_all(target.file, data))], runner
        )
        target.file.flush()
        return sum(sizes)
    names = [f"part-r-{number:05}" for number in range(rendering.parts)]
    staged = runner.write_elsewhere(rendering, table.partitions, target.stage)
    if staged is None:
        with staged_files(target.stage, names) as files:
            write_to(table, rendering, [file.write for file in files], runner)
        staged = {name: file.size for name, file in zip(names, files)}
    target.commit(dict(zip(names, staged)))
    return sum(staged.values())


def write_to(
    table: Table, rendering: Rendering, writes: Sequence[Callable[[Any], object]], runner: Threads
) -> None:
    with compression_pool(rendering.form, runner.width) as pool, ExitStack() as stack:
        writes = [stack.enter_context(encoded(write, rendering, pool)) for write in writes]
        out = InOrder(writes, ahead=2 * runner.width)
        runner.on_cancel.append(out.cancel)
        runner.here(partial(write_task, rendering, out), None, table.partitions)
