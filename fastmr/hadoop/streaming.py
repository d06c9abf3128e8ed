"""The Python call that runs a Hadoop Streaming job."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, TypedDict, Unpack, cast

from fastmr.core.settings import Settings
from fastmr.errors import JobError, printable
from fastmr.hadoop.child import ChildOptions
from fastmr.hadoop.conf import Commands, JobConf, new_job_id
from fastmr.hadoop.counters import by_group
from fastmr.hadoop.distributed_cache import DistributedCache, named_files
from fastmr.hadoop.job import StreamingJob
from fastmr.hadoop.properties import Properties
from fastmr.options import Path, RunOptions
from fastmr.runners.choose import running
from fastmr.runners.cluster import Cluster
from fastmr.storage.changes import watching
from fastmr.storage.discover import find_sources, make_target
from fastmr.storage.sources import ByteSource
from fastmr.storage.targets import Target


class StreamingOptions(TypedDict, total=False):
    """The run options that a Streaming job takes."""

    overwrite: bool
    workers: int | None
    memory: int | str | None
    temp_dir: Path | None
    client: Any
    shuffle_dir: Path | None
    storage_options: Mapping[str, Any] | None


def streaming(
    input: Path | Sequence[Path],
    output: Path,
    *,
    mapper: str,
    reducer: str | None = None,
    combiner: str | None = None,
    files: str | Sequence[Path] = (),
    num_reduce_tasks: int | None = None,
    partitioner: str | None = None,
    cmdenv: Mapping[str, str] | None = None,
    properties: Mapping[str, object] | None = None,
    **options: Unpack[StreamingOptions],
) -> dict[str, dict[str, int]]:
    """Run a Hadoop Streaming job, and return its counters by group.

    The arguments are Hadoop's flags, with `properties` for `-D`. Of the run options it takes
    `workers`, `memory`, `temp_dir`, `overwrite`, `client`, `shuffle_dir` and `storage_options`.
    """
    known = StreamingOptions.__annotations__.keys()
    for name in options.keys() - known:
        raise JobError(f"streaming() takes no {name}=; its run options are {', '.join(known)}")
    flags = {
        "mapreduce.job.reduces": 0 if reducer == "NONE" else num_reduce_tasks,
        "mapreduce.job.partitioner.class": partitioner,
    }
    settled = Properties(
        {**(properties or {}), **{n: v for n, v in flags.items() if v is not None}}
    )
    run_options = cast(RunOptions, options)
    settings = Settings.of({**run_options, "encoding": "bytes"})
    storage = options.get("storage_options")
    sources = find_sources(_listed(input), storage)
    overwrite = options.get("overwrite", False)
    is_open = hasattr(output, "write")
    target = None if is_open else make_target(output, overwrite, sources, storage, lambda _: True)
    if not isinstance(target, Target):
        raise JobError("a Streaming job writes a folder, so its output cannot be a stream")
    cluster = Cluster.of(run_options, sources, target)
    if cluster is not None:
        _refuse_pipes(sources)
    child_options = ChildOptions(
        {**settled.environment(), **(cmdenv or {})},
        settled.number("mapreduce.task.timeout", 600_000) / 1000,
        settled.flag("stream.non.zero.exit.is.failure", True),
    )
    cache = DistributedCache(named_files(_listed(files)), child_options, settings.temp_dir)
    commands = Commands.of(mapper, combiner, reducer)
    with target:
        with (
            running(settings, cluster) as runner,
            closing(runner),
            cache.here() if cluster is None else cache.shipped(target.staging) as children,
            watching(sources),
        ):
            conf = JobConf(new_job_id(), commands, settled, runner.settings, children)
            job = StreamingJob(conf, runner, _for_aggregates(run_options, settings))
            parts = job.run(sources, target.staging)
        target.commit(parts)
    return by_group(job.counts)


def _for_aggregates(options: RunOptions, settings: Settings) -> RunOptions:
    """The options of the native jobs, which run beside the stored pairs in half the memory."""
    return {**options, "workers": settings.workers, "memory": settings.memory // 2}


def _refuse_pipes(sources: Sequence[ByteSource]) -> None:
    for source in sources:
        if source.is_one_shot:
            raise JobError(
                f"{printable(source.name)} is a pipe or a device, which a cluster's mappers "
                "cannot read: save it to a file"
            )


def _listed(paths: Path | Sequence[Path]) -> list[str]:
    """Hadoop takes lists with commas, which may also stand in a glob's braces."""
    names = [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    split = ([n] if os.path.exists(n) else re.split(r",(?![^{]*\})", n) for n in names)
    return [name for names in split for name in names if name]
