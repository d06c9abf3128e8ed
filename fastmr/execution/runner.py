"""What the engine asks of whatever runs its tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from fastmr.core.settings import Settings
from fastmr.exchange.shuffle import Partition, ShuffleIndex, ShuffleWriter
from fastmr.exchange.store import Store
from fastmr.execution.task import Task, TaskContext, TaskResult
from fastmr.formats.base import OutputRate, SplitStream
from fastmr.storage.targets import OutputFile, StagingDir

T = TypeVar("T")
OnDone: TypeAlias = Callable[[int], None] | None  # is told the stored size of each finished split
Call: TypeAlias = tuple[Task[T], Sequence[Partition]]  # a task, and all that it reads


class Work(NamedTuple):
    """The splits for one stage's tasks."""

    streams: Iterable[SplitStream[Any]]
    size: int | None  # in bytes, if that is known
    most_tasks: int | None = None  # that are worth starting
    on_done: OnDone = None
    partitions: Sequence[Partition] | None = None  # if the splits are an exchange's
    is_last_read: bool = False  # of that exchange, all of whose buckets they are
    may_end_early: bool = False  # at a limit, which the first split often reaches
    consumes_in_caller: bool = False  # its results go to an object of the user's
    after_turn: Callable[[], None] | None = None  # what is left of consuming, for any worker
    is_translated: bool = False  # any Python that its tasks call, they call for few rows
    output_rate: OutputRate | None = None  # which sizes the splits that are still to come

    @classmethod
    def of(cls, splits: Sequence[Any], size: int | None = None) -> Work:
        return cls([SplitStream(partial(iter, splits))], size, len(splits))

    @classmethod
    def over(cls, partitions: Sequence[Partition], is_last_read: bool = False) -> Work:
        work = cls.of(partitions, sum(partition.size for partition in partitions))
        return work._replace(partitions=partitions, is_last_read=is_last_read)


class Staged(NamedTuple):
    """An output that is written, and not yet committed."""

    files: Sequence[OutputFile]
    result: TaskResult[None]


class Runner(Protocol):
    @property
    def settings(self) -> Settings: ...

    @property
    def parallelism(self) -> int:
        """How many tasks can run at once."""

    @property
    def stores(self) -> Sequence[Store]:
        """This process's storage. A result needs it for as long as it lives."""

    @property
    def threads(self) -> Runner:
        """Runs tasks in this process, for work on its memory."""

    def run(self, task: Task[T], work: Work, *, calls_python: bool = False) -> list[TaskResult[T]]:
        """Run one or more tasks until the work is done, or all that precedes a failure is."""

    def run_each(self, calls: Sequence[Call[T]]) -> list[TaskResult[T]]:
        """Run each task once, over its own partitions. The results are in the order of `calls`."""

    def run_in_order(
        self,
        task: Task[T],
        work: Work,
        consume: Callable[[Any, TaskResult[T]], bool],
        *,
        calls_python: bool = False,
    ) -> None:
        """Give `consume` each split and each of its results in input order, until it says false."""

    def write(self, context: TaskContext, work: Work, staging: StagingDir) -> Staged:
        """Run a stage that ends in `WriteRows`, and put its parts in a staging folder."""

    def exchange(self, outputs: Sequence[ShuffleWriter]) -> ShuffleIndex:
        """Make what tasks wrote for one exchange ready to be read."""

    def release(self, index: ShuffleIndex) -> None:
        """Free an exchange that will not be read again."""

    def cancel(self) -> None:
        """Make every task end soon. Any thread may call it."""

    def close(self, keeps_stores: bool = False) -> None: ...
