"""What a run tells the runner of a cluster. A run on one machine imports no more of that."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fastmr.execution.result_set import ResultSet
from fastmr.options import Path, RunOptions
from fastmr.storage.sources import ByteSource, TableSource
from fastmr.storage.targets import StagingDir, Target

COMPRESSION_RATIO = 4  # that is usual for text


class Cluster(NamedTuple):
    client: Any
    input_size: int  # an estimate, as streams count for nothing
    shuffle_dir: Path | None
    storage_options: Mapping[str, Any] | None
    staging: StagingDir | None  # the output's, beside which the workers can write

    @classmethod
    def of(
        cls, options: RunOptions, inputs: Sequence[ByteSource], target: object = None
    ) -> Cluster | None:
        """None if the run is on this machine."""
        if (client := options.get("client")) is None:
            return None
        staging = target.staging if isinstance(target, Target) else None
        folder, storage = options.get("shuffle_dir"), options.get("storage_options")
        return cls(client, sum(map(_size, inputs)), folder, storage, staging)


def _size(source: ByteSource) -> int:
    if isinstance(source, TableSource) and isinstance(source.table, ResultSet):
        return sum(partition.size for partition in source.table.partitions)
    return (source.size or 0) * (COMPRESSION_RATIO if source.codec else 1)
